"""A plug-in method: the nearest GEI, comparing only the top of the silhouette."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from gaitpipe.features.templates import Templates
from gaitpipe.methods.base import Method


@dataclass(kw_only=True, eq=False)
class UpperBody(Method):
    """Euclidean distance between the top rows of standardised GEIs."""

    share: Annotated[float, Field(gt=0, le=1)] = 0.5
    """The fraction of the silhouette's height that is compared."""

    def learn(self, templates: Templates, subjects: np.ndarray) -> None:
        self.deviation_ = templates.mean("gei").std(axis=0) + 0.1

    def embed(self, templates: Templates) -> np.ndarray:
        geis = templates.mean("gei") / self.deviation_
        return geis[:, : round(self.share * geis.shape[1])]
