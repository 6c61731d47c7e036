"""Tensor locality preserving projection (TLPP): one small matrix per mode, for any order."""

from collections.abc import Sequence
from math import isclose, prod

import numpy as np

from gaitpipe.learning.embedding import compute_graph_scatters, solve_eigenproblem


def multiply_mode(tensors: np.ndarray, factor: np.ndarray, mode: int) -> np.ndarray:
    """Map one mode of `tensors` (n, I₀, I₁, …) from size I to size l by `factor` (I, l)."""
    leading, trailing = tensors.shape[: mode + 1], tensors.shape[mode + 2 :]
    if not trailing:
        return (tensors.reshape(-1, len(factor)) @ factor).reshape(*leading, -1)
    product = factor.T @ tensors.reshape(prod(leading), len(factor), -1)
    return product.reshape(*leading, -1, *trailing)


def project_tensors(
    tensors: np.ndarray, factors: Sequence[np.ndarray], skipped_mode: int | None = None
) -> np.ndarray:
    """Compute A ×₀ U₀ᵀ ×₁ U₁ᵀ … for each A in `tensors` (n, I₀, I₁, …), except `skipped_mode`."""
    for mode, factor in enumerate(factors):
        if mode != skipped_mode:
            tensors = multiply_mode(tensors, factor, mode)
    return tensors


def fit_tensor_lpp(
    tensors: np.ndarray,
    weights: np.ndarray,
    ranks: Sequence[int],
    ridge: float = 0.0,
    iterations: int = 10,
    tolerance: float = 1e-4,
) -> tuple[list[np.ndarray], np.ndarray]:
    """Minimise (½ Σᵢⱼ wᵢⱼ ‖Bᵢ − Bⱼ‖² + ρ Π‖U‖²) / Σᵢ dᵢ ‖Bᵢ‖² over the factors U.

    The B are the projected tensors. Each iteration solves one generalised eigenproblem per mode,
    with the other factors fixed.

    Parameters
    ----------
    tensors : ndarray of shape (n, I₀, I₁, …)
        Centred.
    weights : ndarray of shape (n, n)
    ranks : sequence of int
        The size of each mode after projection.
    ridge : float
        ρ, relative to the graph's mean cost per tensor entry before projection.
    iterations : int
        The maximum number of iterations.
    tolerance : float
        The relative decrease of the objective below which it stops.

    Returns
    -------
    factors : list of ndarray of shape (I, rank)
    objectives : ndarray
        The objective after each iteration.
    """
    graph = (weights / weights.sum()).astype(tensors.dtype)
    factors = [np.eye(side, dtype=tensors.dtype) for side in tensors.shape[1:]]
    penalty = ridge * np.trace(compute_graph_scatters(tensors, graph)[1]) / tensors[0].size
    objectives: list[float] = []
    for _ in range(iterations):
        for mode, rank in enumerate(ranks):
            projected = np.moveaxis(project_tensors(tensors, factors, mode), mode + 1, -1)
            gain, cost = compute_graph_scatters(np.ascontiguousarray(projected), graph)
            norms = [np.square(fixed).sum() for fixed in factors[:mode] + factors[mode + 1 :]]
            cost = cost + penalty * prod(norms) * np.eye(len(cost))
            factor = solve_eigenproblem(gain, cost, rank)[1]
            if objectives:
                factor = _match_cost_spectrum(factor, factors[mode], cost)
            factors[mode] = factor.astype(tensors.dtype)
        numerator, denominator = (np.trace(factor.T @ scatter @ factor) for scatter in (cost, gain))
        objectives.append(numerator / (denominator or 1))
        if len(objectives) > 1 and isclose(*objectives[-2:], rel_tol=tolerance):
            break
    return factors, np.array(objectives)


def _match_cost_spectrum(vectors: np.ndarray, previous: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """Scale eigenvectors U so that UᵀCU has the spectrum that it had with the `previous` factor.

    Among factors with that spectrum they maximise the denominator, so the objective cannot
    increase. Eigenvectors of a fixed norm do not guarantee this.
    """
    return vectors * np.sqrt(np.linalg.eigvalsh(previous.T @ cost @ previous)[::-1].clip(0))
