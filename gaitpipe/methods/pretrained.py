"""The pretrained model alone, which needs no training set."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from gaitpipe.features.templates import Templates
from gaitpipe.learning.distances import normalise_rows
from gaitpipe.methods.base import Method
from gaitpipe.methods.prior import Prior, load_prior

BLOCK_SIZE = 512


@dataclass(kw_only=True, eq=False)
class Pretrained(Method):
    """Cosine distance under a metric learnt from synthetic walkers. It ignores the training set."""

    accepts_any_size: ClassVar[bool] = True
    requires_fit: ClassVar[bool] = False
    distance: ClassVar[str] = "cosine"

    @property
    def uses_synthetic_prior(self) -> bool:
        return True

    def embed(self, templates: Templates) -> np.ndarray:
        prior = self._get_prior()
        vectors = embed_sets(templates, lambda block: prior.analyse_geis(block.mean("gei"))[0])
        return normalise_rows(vectors)

    def estimate_views(self, templates: Templates) -> np.ndarray:
        """Estimate each template's view (n,), from 0° (front or back) to 90° (side)."""
        prior, blocks = self._get_prior(), templates.split_blocks(BLOCK_SIZE)
        return np.concatenate([prior.analyse_geis(block.mean("gei"))[1] for block in blocks])

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"prior_": self._get_prior()}

    def _get_prior(self) -> Prior:
        """Return the weights that a loaded model was saved with, or else those in the package."""
        return vars(self).get("prior_") or load_prior()


def embed_sets(templates: Templates, embed: Callable[[Templates], np.ndarray]) -> np.ndarray:
    """Average over each template the vectors that `embed` gives for blocks of single sequences."""
    counts = np.array([len(rows) for rows in templates.members])
    sequences = templates[np.repeat(np.arange(len(templates)), counts)]
    sequences = replace(sequences, members=[(row,) for rows in templates.members for row in rows])
    vectors = np.concatenate([embed(block) for block in sequences.split_blocks(BLOCK_SIZE)])
    if len(vectors) == len(templates):
        return vectors
    return np.stack([members.mean(axis=0) for members in np.split(vectors, counts.cumsum()[:-1])])
