"""Score-level fusion: the distance between two sets is that of their closest pair of GEIs."""

from dataclasses import dataclass

import numpy as np

from gaitpipe.features.templates import Templates
from gaitpipe.learning.sets import compute_minimum_distances, make_ragged_array
from gaitpipe.methods.base import Method


@dataclass(kw_only=True, eq=False)
class MinimumFusion(Method):
    """The minimum Euclidean distance between the GEIs of two templates' sequences."""

    def embed(self, templates: Templates) -> np.ndarray:
        return make_ragged_array(templates.sets("gei"))

    def compare(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        return compute_minimum_distances(probes, gallery)
