"""Nearest neighbour under a Grassmann kernel: the baseline of the graph embeddings."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from pydantic import PositiveInt

from gaitpipe.features.templates import Templates
from gaitpipe.methods.base import Method
from gaitpipe.methods.kernels import (
    compute_kernel_distances,
    compute_subspaces,
    has_complete_view_sets,
)


@dataclass(kw_only=True, eq=False)
class GrassmannMethod(Method):
    """The base class of methods that compare templates' subspaces by a kernel."""

    needs: ClassVar[frozenset[str]] = frozenset({"gei", "cycle_geis"})

    kernel: Literal["projection", "correlation"] = "correlation"
    """The mean of the principal angles' squared cosines, or the cosine of the smallest angle."""
    dimension: PositiveInt = 11
    """The maximum dimension of a template's subspace."""
    energy_weighting: bool | Literal["auto"] = "auto"
    """Whether the projection kernel weights each direction by its energy in the set. `auto` does
    so unless the training sets span several views and are of about equal size."""

    def learn(self, templates: Templates, subjects: np.ndarray) -> None:
        is_weighted = self.kernel == "projection" and self.energy_weighting
        if is_weighted == "auto":
            is_weighted = not has_complete_view_sets(templates)
        self.kernel_name_ = "weighted-projection" if is_weighted else self.kernel


@dataclass(kw_only=True, eq=False)
class GrassmannNearestNeighbour(GrassmannMethod):
    """The distance √(1 − k) for a kernel k between two templates' subspaces."""

    def embed(self, templates: Templates) -> np.ndarray:
        return compute_subspaces(templates, self.dimension)

    def compare(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        return compute_kernel_distances(probes, gallery, self.kernel_name_)
