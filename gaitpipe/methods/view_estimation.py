"""Estimating the view of a gait energy image."""

from typing import NamedTuple, Self

import numpy as np

from gaitpipe.learning.distances import compute_squared_distances
from gaitpipe.learning.embedding import compute_class_scatters, solve_eigenproblem

_CELLS_PER_SIDE = 16
_RIDGE = 0.3


class ViewEstimator(NamedTuple):
    """Linear discriminant analysis of GEIs, pooled on a coarse grid, with views as classes."""

    projection: np.ndarray
    centres: np.ndarray

    @classmethod
    def from_geis(cls, geis_by_view: list[np.ndarray]) -> Self:
        """Fit on the GEIs (n, height, width) of each view."""
        cells_by_view = [_pool_cells(geis) for geis in geis_by_view]
        views = np.repeat(np.arange(len(geis_by_view)), [len(geis) for geis in geis_by_view])
        between, within = compute_class_scatters(np.concatenate(cells_by_view), views)
        _, projection = solve_eigenproblem(between, within, len(geis_by_view) - 1, _RIDGE)
        means = np.stack([cells.mean(axis=0) for cells in cells_by_view])
        return cls(projection, means @ projection)

    def assign_views(
        self, geis: np.ndarray, labels: np.ndarray, training_views: np.ndarray
    ) -> np.ndarray:
        """Find each label's index in the sorted `training_views`, or estimate it from the GEI."""
        indices = np.searchsorted(training_views, labels)
        if (is_unknown := ~np.isin(labels, training_views)).any():
            points = _pool_cells(geis[is_unknown]) @ self.projection
            indices[is_unknown] = compute_squared_distances(points, self.centres).argmin(axis=1)
        return indices


def _pool_cells(geis: np.ndarray) -> np.ndarray:
    rows, columns = (
        np.eye(_CELLS_PER_SIDE, dtype=geis.dtype)[np.arange(side) * _CELLS_PER_SIDE // side]
        for side in geis.shape[1:]
    )
    return (rows.T @ geis @ columns).reshape(len(geis), -1)
