"""Locality preserving projection of two unpaired sets, with a learned similarity between them.

With samples Φ = X ⊕ Y whose features come in blocks, it minimises

    Tr(PᵀΦᵀLΦP) + γ (‖A‖² + ‖B‖²) / 2 + ρ Σₖ ‖Pₖ‖² / μₖ    subject to PᵀΦᵀD₀ΦP = I.

L is the Laplacian of the graph that has each set's fixed graph on its diagonal and
S = (A + Bᵀ) / 2 between the sets, and D₀ holds that graph's initial degrees. The rows of A and B,
and the block weights μ, lie on the simplex. Each of P, S and μ has an exact minimiser given the
others, so the objective never increases.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csr_array

from gaitpipe.learning.distances import compute_squared_distances
from gaitpipe.learning.embedding import solve_eigenproblem


class SampleGraph(NamedTuple):
    """One set's samples (n, d), and the `compute_graph_scatters` (d, d) of its fixed graph."""

    samples: np.ndarray
    degree_scatter: np.ndarray
    laplacian_scatter: np.ndarray


class Alignment(NamedTuple):
    """The result of `align_sets`."""

    projections: np.ndarray
    """Shape (2, d, k). Each direction is scaled by how well it preserves locality."""
    similarity: csr_array
    """S, of shape (n, m)."""
    weights: np.ndarray
    """μ, of shape (block count,)."""
    objectives: np.ndarray
    """The objective after each iteration."""


def align_sets(
    first: SampleGraph,
    second: SampleGraph,
    distances: np.ndarray,
    *,
    block_count: int,
    dimensions: int,
    neighbour_count: int,
    ridge: float,
    iterations: int,
    learn_similarity: bool = True,
) -> Alignment:
    """Alternate over P, S and μ, starting from the S that approximate `distances` (n, m) give.

    γ is set after the first projection, so that a sample then has about `neighbour_count`
    neighbours in the other set. ρ is such that uniform weights add `ridge` times the mean
    eigenvalue of ΦᵀD₀Φ to ΦᵀLΦ.
    """
    similarity, _ = solve_similarity(distances, estimate_penalty(distances, neighbour_count))
    constraint = block_diag(first.degree_scatter, second.degree_scatter)
    constraint = constraint + _compute_cross_degree_scatter(first, second, similarity)
    shrinkage = ridge * (np.trace(constraint) / len(constraint) or 1) / block_count
    weights, block_size = np.full(block_count, 1 / block_count), len(constraint) // 2 // block_count
    objectives, penalty, regulariser = [], 0.0, 0.0
    laplacian = _compute_laplacian_scatter(first, second, similarity)
    for _ in range(iterations):
        ridges = np.tile(np.repeat(shrinkage / weights, block_size), 2)
        gains, directions = solve_eigenproblem(constraint, laplacian + np.diag(ridges), dimensions)
        is_nonzero = gains > 1e-9 * gains[0]
        directions = directions * is_nonzero
        constrained = directions / np.sqrt(np.where(is_nonzero, gains, 1))
        if learn_similarity:
            left, right = np.split(constrained, 2)
            distances = compute_squared_distances(first.samples @ left, second.samples @ right)
            penalty = penalty or estimate_penalty(distances, neighbour_count)
            similarity, regulariser = solve_similarity(distances, penalty)
            laplacian = _compute_laplacian_scatter(first, second, similarity)
        norms = np.sqrt((constrained.reshape(2, block_count, -1) ** 2).sum(axis=(0, 2))) + 1e-12
        weights = norms / norms.sum()
        locality = np.vdot(constrained, laplacian @ constrained)
        objectives.append(locality + regulariser + shrinkage * norms.sum() ** 2)
    return Alignment(np.stack(np.split(directions, 2)), similarity, weights, np.array(objectives))


def solve_similarity(distances: np.ndarray, penalty: float) -> tuple[csr_array, float]:
    """Find the S = (A + Bᵀ) / 2 that minimises ⟨S, distances⟩ + γ (‖A‖² + ‖B‖²) / 2.

    γ is `penalty`. Each row of A (n, m) and of B (m, n) lies on the simplex.

    Returns
    -------
    similarity : csr_array of shape (n, m)
    regulariser : float
        The second term of the objective.
    """
    scores = distances / (-2 * penalty)
    rows, columns = project_onto_simplex(scores), project_onto_simplex(scores.T).T
    return (rows + columns) / 2, penalty * float((rows.data**2).sum() + (columns.data**2).sum()) / 2


def estimate_penalty(distances: np.ndarray, neighbour_count: int) -> float:
    """Average, over rows and columns, the largest γ that leaves `neighbour_count` entries."""
    gaps = []
    for matrix in (distances, distances.T):
        nearest = np.sort(matrix, axis=1)[:, : neighbour_count + 1]
        gaps.append((nearest[:, -1:] - nearest).sum(axis=1) / 2)
    return float(max(np.concatenate(gaps).mean(), 1e-6 * distances.mean())) or 1.0


def project_onto_simplex(points: np.ndarray) -> csr_array:
    """Project each row of `points` (n, m) onto the probability simplex, by Michelot's method."""
    # No entry of the result exceeds 1, so only entries within 1 of the maximum can be non-zero.
    candidates = np.flatnonzero(points >= points.max(axis=1, keepdims=True) - 1)
    rows, columns = np.divmod(candidates, points.shape[1])
    while True:
        values = points[rows, columns]
        values -= ((np.bincount(rows, values) - 1) / np.bincount(rows))[rows]
        if (kept := values >= 0).all():
            return csr_array((values, (rows, columns)), points.shape)
        rows, columns = rows[kept], columns[kept]


def _compute_cross_degree_scatter(
    first: SampleGraph, second: SampleGraph, similarity: csr_array
) -> np.ndarray:
    sets = (first.samples, similarity.sum(axis=1)), (second.samples, similarity.sum(axis=0))
    return block_diag(*(samples.T @ (degrees[:, None] * samples) for samples, degrees in sets))


def _compute_laplacian_scatter(
    first: SampleGraph, second: SampleGraph, similarity: csr_array
) -> np.ndarray:
    """Compute ΦᵀLΦ."""
    cross = first.samples.T @ (similarity @ second.samples)
    blocks = np.block([[first.laplacian_scatter, -cross], [-cross.T, second.laplacian_scatter]])
    return blocks + _compute_cross_degree_scatter(first, second, similarity)
