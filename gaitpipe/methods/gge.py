"""Grassmann graph embedding: sets of GEIs as subspaces, embedded through a kernel and a graph."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from gaitpipe.errors import UnsupportedDataError
from gaitpipe.features.templates import Templates
from gaitpipe.learning import embedding, graphs
from gaitpipe.learning.distances import compute_squared_distances, normalise_rows
from gaitpipe.learning.pca import compute_kernel_axes
from gaitpipe.methods.grassmann_nn import GrassmannMethod
from gaitpipe.methods.kernels import get_kernel_values, select_references

_MAX_NODES = 4096


@dataclass(kw_only=True, eq=False)
class GrassmannGraphEmbedding(GrassmannMethod):
    """Euclidean distance in a linear embedding of each template's kernel with the training set."""

    supervised: bool = True
    """Whether to build a graph within subjects and one between them, or one without labels."""
    graph: Literal["global", "local", "adaptive"] = "global"
    """Join all pairs, nearest neighbours, or the pairs that sparse representation selects."""
    weights: Literal["sm", "hk"] = "sm"
    """The weights of a global or local graph: simple-minded (all 1) or the heat kernel."""
    sparse: Literal["sr1", "sr2", "sm+sr", "hk+sr"] = "sr1"
    """The variant of the supervised adaptive graph."""
    neighbours: PositiveInt = 3
    """The number of neighbours of each template in a local graph."""
    width: PositiveFloat = 1.0
    """The heat kernel's t, as a multiple of the mean squared length of the graph's edges."""
    penalty: Annotated[float, Field(gt=0, lt=1)] = 0.05
    """The weight of the L1 norm in sparse representation, on vectors of unit length."""
    balance: Annotated[float, Field(ge=0, le=1)] = 0.2
    """The weight β of the graph between subjects. The graph within subjects has 1 − β."""
    components: PositiveInt | None = None
    """The maximum dimension of the embedding. By default one fewer than the training subjects but
    at least 30, or 100 without labels."""
    ridge: NonNegativeFloat | None = None
    """Added to each scatter that is inverted, as a fraction of its mean eigenvalue. By default 0.3,
    or 3 without labels."""

    def get_kernel_dimension(self) -> int:
        return self.dimension

    def learn(self, templates: Templates, subjects: np.ndarray) -> None:
        super().learn(templates, subjects)
        self.references_ = select_references(templates)
        axes = compute_kernel_axes(self._get_kernel(self.references_))
        if not axes.size:
            raise UnsupportedDataError("it needs training templates whose subspaces differ")
        labels = subjects if self.supervised else np.zeros(len(subjects))
        nodes = graphs.sample_indices(labels, _MAX_NODES)
        values = self._get_kernel(templates[nodes])
        self.mean_ = values.mean(axis=0, dtype=float)
        points = (values - self.mean_) @ axes
        if self.supervised:
            self.projection_ = axes @ self._solve_supervised(points, subjects[nodes])
        else:
            self.projection_ = axes @ self._solve_unsupervised(points)

    def embed(self, templates: Templates) -> np.ndarray:
        points = (self._get_kernel(templates) - self.mean_) @ self.projection_
        # The projection kernel is small between any two templates, so new ones map near the origin.
        # Unless labels have equalised the norms, the gallery's shortest would match every probe.
        is_angular = self.kernel == "projection" and not self.supervised
        return normalise_rows(points) if is_angular else points

    def _get_kernel(self, templates: Templates) -> np.ndarray:
        return get_kernel_values(templates, self.references_, self.dimension, self.kernel_name_)

    def _solve_unsupervised(self, points: np.ndarray) -> np.ndarray:
        """Minimise XᵀLX against XᵀDX."""
        pairs = graphs.mask_all_pairs(len(points))
        if self.graph == "adaptive":
            weights = self._build_sparse_graph(points, pairs)
        else:
            weights = self._build_fixed_graph(points, pairs, self.weights)
        degree, laplacian = _compute_scatters(points, weights)
        if not degree.any():
            raise UnsupportedDataError(
                f"it needs a graph with edges: lower penalty from {self.penalty}"
            )
        ridge = 3.0 if self.ridge is None else self.ridge
        return embedding.solve_eigenproblem(degree, laplacian, self.components or 100, ridge)[1]

    def _solve_supervised(self, points: np.ndarray, subjects: np.ndarray) -> np.ndarray:
        """Maximise Xᵀ(β·L_b + (1 − β)·W_w)X against XᵀD_wX, then whiten by XᵀL_wX."""
        within, between = self._build_class_graphs(points, *graphs.mask_class_pairs(subjects))
        degree, laplacian = _compute_scatters(points, within)
        gain = self.balance * _compute_scatters(points, between)[1]
        gain += (1 - self.balance) * (degree - laplacian)
        count = self.components or max(len(np.unique(subjects)) - 1, 30)
        ridge = 0.3 if self.ridge is None else self.ridge
        directions = embedding.solve_eigenproblem(gain, degree, count, ridge)[1]
        scatter = embedding.regularise_scatter(laplacian, ridge)
        return embedding.whiten_directions(directions, scatter)

    def _build_class_graphs(
        self, points: np.ndarray, genuine: np.ndarray, impostor: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Weight the pairs within subjects, and the pairs between them."""
        if not impostor.any():
            raise UnsupportedDataError("it needs at least two training subjects")
        if self.graph != "adaptive":
            within = self._build_fixed_graph(points, genuine, self.weights)
            return within, self._build_fixed_graph(points, impostor, self.weights)
        if self.sparse == "sr1":
            weights = self._build_sparse_graph(points, genuine | impostor)
            return weights * genuine, weights * impostor
        if self.sparse == "sr2":
            within = self._build_sparse_graph(points, genuine)
        else:
            within = self._build_fixed_graph(points, genuine, self.sparse.removesuffix("+sr"))
        return within, self._build_sparse_graph(points, impostor)

    def _build_fixed_graph(self, points: np.ndarray, pairs: np.ndarray, weights: str) -> np.ndarray:
        squares = compute_squared_distances(points, points)
        if self.graph == "local":
            pairs = graphs.mask_nearest_pairs(squares, pairs, self.neighbours)
        if weights == "hk":
            return graphs.compute_heat_weights(squares, pairs, self.width)
        return pairs.astype(float)

    def _build_sparse_graph(self, points: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        from gaitpipe.learning.lasso import compute_lasso_codes  # It imports numba.

        atoms = normalise_rows(points)
        return graphs.symmetrise_codes(compute_lasso_codes(atoms @ atoms.T, pairs, self.penalty))


def _compute_scatters(points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Scale the weights to sum to 1 first, so that `balance` means the same for every graph."""
    return embedding.compute_graph_scatters(points, weights / (weights.sum() or 1))
