"""Subspaces, and kernels that compare them through their principal angles θ₁ ≤ θ₂ ≤ …"""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from gaitpipe.errors import GaitpipeError
from gaitpipe.learning.sets import group_by_size

KERNEL_NAMES = ("projection", "correlation", "weighted-projection")

# Relative to the largest singular value. Anything smaller is rounding error.
_MIN_SINGULAR_VALUE = 1e-5
# Enough basis vectors for the matrix product to run at full speed.
_VECTORS_PER_BLOCK = 2048
# Few enough entries of the per-pair matrices to stay in the processor's cache.
_ENTRIES_PER_BATCH = 1 << 15
_SQUARING_COUNT = 8
_MIN_PURITY = 1 - 1e-4


class Subspace(NamedTuple):
    """The leading directions of a set of vectors."""

    basis: np.ndarray
    """Orthonormal float32 rows, of shape (rank, d)."""
    energies: np.ndarray
    """Each row's fraction of the set's squared norm within the subspace, of shape (rank,)."""


def compute_subspace(vectors: np.ndarray, dimension: int) -> Subspace:
    """Compute at most `dimension` leading directions of `vectors` (k, ...).

    A set of zeros gives one row of zeros, whose kernel with every subspace is 0.
    """
    vectors = vectors.reshape(len(vectors), -1).astype(float)
    squares, coefficients = np.linalg.eigh(vectors @ vectors.T)
    kept = np.flatnonzero(squares > _MIN_SINGULAR_VALUE**2 * squares[-1])[::-1][:dimension]
    if not len(kept):
        return Subspace(np.zeros((1, vectors.shape[1]), np.float32), np.ones(1))
    basis = (coefficients[:, kept] / np.sqrt(squares[kept])).T @ vectors
    return Subspace(basis.astype(np.float32), squares[kept] / squares[kept].sum())


def compute_kernels(
    first: Sequence[Subspace], second: Sequence[Subspace] | None = None
) -> np.ndarray:
    """Compute the kernels between subspaces of any ranks r and r′, or among `first`.

    - projection: Σ cos² θᵢ / √(rr′) = ‖XYᵀ‖² / √(rr′).
    - correlation: cos θ₁, the largest singular value of XYᵀ. It is not positive semi-definite.
    - weighted-projection: Σᵢⱼ √(wᵢw′ⱼ) (xᵢ·yⱼ)², where w are the energies.

    Products are accumulated in float64, because the correlations of real GEIs differ from each
    other only in the third to sixth decimal place.

    Returns
    -------
    ndarray of shape (3, len(first), len(second))
        In the order of `KERNEL_NAMES`. Each kernel is 1 between equal sets.
    """
    is_symmetric, second = second is None, first if second is None else second
    if len(sizes := sorted({basis.shape[1] for basis, _ in (*first, *second)})) > 1:
        raise GaitpipeError(f"Images of {sizes[0]} and {sizes[-1]} pixels cannot be compared.")
    # A quarter or more of the pixels are zero in every GEI, and add nothing to any product.
    pixels = np.flatnonzero(reduce(np.logical_or, (basis.any(axis=0) for basis, _ in second)))
    column_blocks = list(_stack_blocks(second, pixels))
    row_blocks = column_blocks if is_symmetric else _stack_blocks(first, pixels)
    table = np.empty((len(KERNEL_NAMES), len(first), len(second)))
    for index, (rows, left, left_weights) in enumerate(row_blocks):
        left = left.astype(float)
        for columns, right, right_weights in column_blocks[index if is_symmetric else 0 :]:
            products = left @ (left if rows is columns else right.astype(float)).T
            products = products.reshape(*left_weights.shape, *right_weights.shape)
            values = _reduce_products(products.transpose(0, 2, 1, 3), left_weights, right_weights)
            table[:, rows[:, None], columns] = values
            if is_symmetric:
                table[:, columns, rows[:, None]] = values
    return table


def _stack_blocks(
    subspaces: Sequence[Subspace], pixels: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield the indices of k subspaces of one rank r, their rows (r·k, pixels) and √w (r, k)."""
    for indices in group_by_size((basis for basis, _ in subspaces), _VECTORS_PER_BLOCK):
        weights = np.sqrt(np.stack([subspaces[index].energies for index in indices], axis=1))
        rows = np.empty((*weights.shape, len(pixels)), np.float32)
        for slot, index in enumerate(indices):
            rows[:, slot] = subspaces[index].basis.take(pixels, axis=1)
        yield indices, rows.reshape(weights.size, len(pixels)), weights


def _reduce_products(
    products: np.ndarray, left_weights: np.ndarray, right_weights: np.ndarray
) -> np.ndarray:
    """Compute the kernels (3, n, m) from each pair's XYᵀ, laid out as (r, r′, n, m)."""
    left_rank, right_rank, row_count, column_count = products.shape
    values = np.empty((len(KERNEL_NAMES), row_count, column_count))
    step = max(_ENTRIES_PER_BATCH // products[:, :, 0].size, 1)
    for start in range(0, row_count, step):
        rows = slice(start, start + step)
        batch = np.ascontiguousarray(products[:, :, rows])
        partial_sums = np.einsum("ijnm,ijnm,jm->inm", batch, batch, right_weights)
        values[2, rows] = np.einsum("inm,in->nm", partial_sums, left_weights[:, rows])
        batch = batch.reshape(left_rank, right_rank, -1)
        grams = np.einsum(
            "ikp,jkp->ijp" if left_rank <= right_rank else "kip,kjp->ijp", batch, batch
        )
        values[0, rows].flat = np.trace(grams) / np.sqrt(left_rank * right_rank)
        values[1, rows].flat = np.sqrt(_compute_largest_eigenvalues(grams))
    return values


def _compute_largest_eigenvalues(matrices: np.ndarray) -> np.ndarray:
    """Compute the largest eigenvalue of each semi-definite matrix in (r, r, pairs).

    LAPACK takes as long for one small matrix as the Gram product takes for its pair. Repeated
    squaring is vectorised across pairs, and converges to the projector on the leading eigenvector.
    Only the matrices whose two largest eigenvalues nearly tie are passed to LAPACK.
    """
    if len(matrices) == 1:
        return matrices[0, 0]
    tiny = np.finfo(matrices.dtype).tiny
    power = matrices / (np.trace(matrices) + tiny)
    for _ in range(_SQUARING_COUNT):
        power = np.einsum("ikp,jkp->ijp", power, power)
        purity = np.trace(power)
        power *= 1 / (purity + tiny)
    largest = np.einsum("ijp,ijp->p", power, matrices)
    unconverged = purity < _MIN_PURITY
    largest[unconverged] = np.linalg.eigvalsh(matrices[:, :, unconverged].T)[:, -1]
    return largest
