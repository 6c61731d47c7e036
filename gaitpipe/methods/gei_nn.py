"""The baseline: the nearest gait energy image."""

from dataclasses import dataclass

import numpy as np

from gaitpipe.features.templates import Templates
from gaitpipe.methods.base import Method


@dataclass(kw_only=True, eq=False)
class GeiNearestNeighbour(Method):
    """Euclidean distance between GEIs. A set's GEI is the mean of its sequences' GEIs."""

    def embed(self, templates: Templates) -> np.ndarray:
        return templates.mean("gei")
