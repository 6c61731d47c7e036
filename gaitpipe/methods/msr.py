"""Multi-view subspace representation: sets of GEIs matched as subspaces, without training."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import PositiveInt

from gaitpipe.features.templates import Templates
from gaitpipe.methods.base import Method
from gaitpipe.methods.kernels import compute_kernel_distances, compute_subspaces


@dataclass(kw_only=True, eq=False)
class MultiViewSubspaces(Method):
    """The weighted subspace distance, which weights each direction by its energy in the set."""

    needs: ClassVar[frozenset[str]] = frozenset({"gei", "cycle_geis"})

    dimension: PositiveInt = 11
    """The maximum dimension of a template's subspace."""

    def embed(self, templates: Templates) -> np.ndarray:
        return compute_subspaces(templates, self.dimension)

    def compare(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        return compute_kernel_distances(probes, gallery, "weighted-projection")
