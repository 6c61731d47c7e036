"""Tensor locality preserving projection of half-cycle tensors."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from gaitpipe.errors import GaitpipeError, UnsupportedDataError
from gaitpipe.features.templates import Templates
from gaitpipe.learning import graphs
from gaitpipe.learning.distances import compute_squared_distances
from gaitpipe.learning.embedding import fit_spectral_regression
from gaitpipe.learning.sets import compute_chamfer_distances, make_ragged_array
from gaitpipe.learning.tensors import fit_tensor_lpp, project_tensors
from gaitpipe.methods.base import Method

_MAX_NODES = 2048
_TEMPLATES_PER_BLOCK = 256


@dataclass(kw_only=True, eq=False)
class TensorLpp(Method):
    """The mean distance from each projected half cycle to the other template's nearest one."""

    needs: ClassVar[frozenset[str]] = frozenset({"tensors"})
    diagnostic_names: ClassVar[tuple[str, ...]] = ("convergence",)

    supervised: bool = True
    """Whether the graph joins only tensors of one subject."""
    solver: Literal["eigen", "spectral-regression"] = "eigen"
    """An eigenproblem per mode, or regression of the graph's eigenvectors on flattened tensors."""
    neighbours: PositiveInt | None = None
    """The number of neighbours of each tensor in the graph. By default all of its subject's
    tensors, since the nearest are all from one view, or 10 without labels."""
    width: PositiveFloat = 1.0
    """The heat kernel's t, as a multiple of the mean squared length of the graph's edges."""
    ranks: tuple[PositiveInt, ...] | None = None
    """The shape of a projected tensor, for `eigen`. By default three eighths of the first two
    modes, and 1 for any other: 12 by 8 by 1 for tensors of 32 by 22 by 10."""
    iterations: PositiveInt = 10
    """The maximum number of iterations over the modes, for `eigen`."""
    ridge: NonNegativeFloat = 0.1
    """The penalty on the factors' norms, as a fraction of the graph's cost, for `eigen`."""
    components: PositiveInt | None = None
    """The dimension of the embedding, for `spectral-regression`. By default one fewer than the
    training subjects or, without labels, one for every `neighbours` tensors."""
    penalty: NonNegativeFloat = 1.0
    """The ridge of `spectral-regression`, as a fraction of the tensors' mean squared norm."""

    def learn(self, templates: Templates, subjects: np.ndarray) -> None:
        labels = subjects if self.supervised else np.zeros(len(subjects))
        tensors, labels = _sample_nodes(templates, labels)
        neighbour_count = self.neighbours or (len(tensors) if self.supervised else 10)
        weights = self._build_graph(tensors, labels, neighbour_count)
        if (tensors == tensors[0]).all():
            raise UnsupportedDataError("it needs training tensors that differ")
        self.mean_ = tensors.mean(axis=0)
        tensors -= self.mean_
        if self.solver == "eigen":
            self.factors_, self.objectives_ = fit_tensor_lpp(
                tensors, weights, self._get_ranks(tensors.shape[1:]), self.ridge, self.iterations
            )
        else:
            flat = tensors.reshape(len(tensors), -1)
            count = len(set(labels)) - 1 if self.supervised else len(flat) // neighbour_count
            count = self.components or max(count, 1)
            self.factors_ = [fit_spectral_regression(flat, weights, count, self.penalty)]

    def embed(self, templates: Templates) -> np.ndarray:
        return make_ragged_array(
            self._project_tensors(tensors)
            for block in templates.split_blocks(_TEMPLATES_PER_BLOCK)
            for tensors in block.sets("tensors")
        )

    def compare(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        return compute_chamfer_distances(probes, gallery)

    def compute_diagnostics(self, probes: Templates, matches: Templates) -> dict[str, np.ndarray]:
        return {"convergence": self.objectives_} if self.solver == "eigen" else {}

    def _project_tensors(self, tensors: np.ndarray) -> np.ndarray:
        if tensors.shape[1:] != self.mean_.shape:
            raise GaitpipeError(
                f"X has tensors of shape {tensors.shape[1:]}, but TensorLpp was fitted on tensors "
                f"of shape {self.mean_.shape}."
            )
        # The single factor of spectral regression treats each tensor as a vector.
        shape = [len(factor) for factor in self.factors_]
        projected = project_tensors((tensors - self.mean_).reshape(-1, *shape), self.factors_)
        return projected.reshape(len(tensors), -1)

    def _build_graph(
        self, tensors: np.ndarray, labels: np.ndarray, neighbour_count: int
    ) -> np.ndarray:
        squares = compute_squared_distances(tensors, tensors)
        allowed = graphs.mask_class_pairs(labels)[0]
        pairs = graphs.mask_nearest_pairs(squares, allowed, neighbour_count)
        if not pairs.any():
            raise UnsupportedDataError("it needs two half cycles of a training subject")
        return graphs.compute_heat_weights(squares, pairs, self.width)

    def _get_ranks(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        if self.ranks is None:
            return tuple(
                max(3 * side // 8, 1) if mode < 2 else 1 for mode, side in enumerate(shape)
            )
        if len(self.ranks) != len(shape):
            raise GaitpipeError(
                f"ranks is {list(self.ranks)}, but tensors of shape {shape} need {len(shape)}."
            )
        return self.ranks


def _sample_nodes(templates: Templates, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Read at most `_MAX_NODES` tensors for the graph, with their labels."""
    template_indices = graphs.sample_indices(labels, _MAX_NODES)
    stacks = templates[template_indices].sets("tensors")
    labels = np.repeat(labels[template_indices], [len(stack) for stack in stacks])
    tensors = [tensor for stack in stacks for tensor in stack]
    indices = graphs.sample_indices(labels, _MAX_NODES)
    return np.stack([tensors[index] for index in indices]), labels[indices]
