"""A plug-in feature, the active energy image, and a method that matches it."""

from dataclasses import dataclass

import numpy as np

from gaitpipe.features.templates import Templates
from gaitpipe.methods.base import Method
from gaitpipe.silhouettes.sequence import SilhouetteSequence


def compute_active_energy(sequence: SilhouetteSequence, size: tuple[int, int]) -> np.ndarray:
    """Average the absolute differences between consecutive aligned frames: shape `size`.

    Static parts of the silhouette, such as a bag or a coat, mostly cancel.
    """
    frames = sequence.normalised(size)
    return np.abs(np.diff(frames, axis=0)).mean(axis=0)


@dataclass(kw_only=True, eq=False)
class ActiveEnergy(Method):
    """Euclidean distance between active energy images."""

    needs = frozenset({"aei"})

    def embed(self, templates: Templates) -> np.ndarray:
        return templates.mean("aei")
