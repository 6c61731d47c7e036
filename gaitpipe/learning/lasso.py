"""Sparse self-representation: each sample as a lasso combination of the others.

The samples are so correlated that coordinate descent converges slowly. The homotopy method follows
the exact solution as the penalty decreases, with a linear segment per atom that enters or leaves.
"""

import numpy as np
from numba import njit

_MAX_ATOMS = 256
# An atom is dependent if less than this fraction of its energy lies outside the active span.
_MIN_PIVOT = 1e-9


def compute_lasso_codes(gram: np.ndarray, allowed: np.ndarray, penalty: float) -> np.ndarray:
    """Minimise ½‖xᵢ − Σⱼ sⱼxⱼ‖² + penalty·‖s‖₁ for each sample i.

    Parameters
    ----------
    gram : ndarray of shape (n, n)
        The samples' inner products.
    allowed : ndarray of bool, of shape (n, n)
        Row i marks the samples j that may represent sample i.
    penalty : float

    Returns
    -------
    ndarray of shape (n, n)
        A code per row. One that would need more than 256 atoms is the solution for the larger
        penalty at which it reaches that count.
    """
    gram, codes = np.ascontiguousarray(gram, float), np.zeros(gram.shape)
    for sample, code in enumerate(codes):
        _follow_path(gram, gram[sample].copy(), allowed[sample].copy(), float(penalty), code)
    return codes


@njit(cache=True, nogil=True, error_model="numpy")
def _follow_path(
    gram: np.ndarray,
    correlations: np.ndarray,
    is_inactive: np.ndarray,
    penalty: float,
    code: np.ndarray,
) -> None:
    """Fill `code`. An active atom's correlation with the residual is ±level, and no other's is."""
    active = np.empty(_MAX_ATOMS, np.int64)
    factor = np.empty((_MAX_ATOMS, _MAX_ATOMS))
    direction, slopes = np.empty(_MAX_ATOMS), np.empty(len(gram))
    size, level = 0, penalty
    for atom in range(len(gram)):
        if is_inactive[atom]:
            level = max(level, abs(correlations[atom]))
    # No path has this many segments. The bound only prevents cycling among exact ties.
    for _ in range(16 * _MAX_ATOMS):
        _compute_direction(gram, correlations, active, size, factor, direction, slopes)
        step, entering = _find_entering_atom(
            correlations, slopes, is_inactive, level, level - penalty
        )
        leaving = -1
        for slot in range(size):
            if 0 < -code[active[slot]] / direction[slot] < step:
                step, leaving = -code[active[slot]] / direction[slot], slot
        for slot in range(size):
            code[active[slot]] += step * direction[slot]
        for atom in range(len(gram)):
            correlations[atom] -= step * slopes[atom]
        level -= step
        if leaving >= 0:
            code[active[leaving]], is_inactive[active[leaving]] = 0.0, True
            size -= 1
            for slot in range(leaving, size):
                active[slot] = active[slot + 1]
                _extend_factor(gram, active, slot, factor)
        elif entering < 0 or size == _MAX_ATOMS:
            return
        else:
            active[size], is_inactive[entering] = entering, False
            size += _extend_factor(gram, active, size, factor)


@njit(cache=True, nogil=True, error_model="numpy")
def _compute_direction(
    gram: np.ndarray,
    correlations: np.ndarray,
    active: np.ndarray,
    size: int,
    factor: np.ndarray,
    direction: np.ndarray,
    slopes: np.ndarray,
) -> None:
    """Compute the derivatives of the code and of each correlation as the level decreases."""
    for slot in range(size):
        total = 1.0 if correlations[active[slot]] > 0 else -1.0
        for previous in range(slot):
            total -= factor[slot, previous] * direction[previous]
        direction[slot] = total / factor[slot, slot]
    slopes[:] = 0.0
    for slot in range(size - 1, -1, -1):
        rate, products = direction[slot] / factor[slot, slot], gram[active[slot]]
        direction[slot] = rate
        for previous in range(slot):
            direction[previous] -= factor[slot, previous] * rate
        for atom in range(len(slopes)):
            slopes[atom] += rate * products[atom]


@njit(cache=True, nogil=True, error_model="numpy")
def _find_entering_atom(
    correlations: np.ndarray, slopes: np.ndarray, is_inactive: np.ndarray, level: float, step: float
) -> tuple[float, int]:
    """Find the step and index of the first inactive atom to reach ±level, or `step` and −1."""
    entering = -1
    for atom in range(len(slopes)):
        final_correlation = correlations[atom] - step * slopes[atom]
        if abs(final_correlation) > level - step + 1e-12 and is_inactive[atom]:
            sign = 1.0 if final_correlation > 0 else -1.0
            gap, gap_slope = level - sign * correlations[atom], 1 - sign * slopes[atom]
            step, entering = (gap / gap_slope if gap > 0 else 0.0), atom
    return step, entering


@njit(cache=True, nogil=True, error_model="numpy")
def _extend_factor(gram: np.ndarray, active: np.ndarray, slot: int, factor: np.ndarray) -> bool:
    """Set one row of the active atoms' Cholesky factor. Return False if the atom is dependent."""
    products = gram[active[slot]]
    pivot = products[active[slot]]
    for column in range(slot):
        total = products[active[column]]
        for previous in range(column):
            total -= factor[slot, previous] * factor[column, previous]
        factor[slot, column] = total / factor[column, column]
        pivot -= factor[slot, column] ** 2
    factor[slot, slot] = np.sqrt(max(pivot, 0.0))
    return pivot > _MIN_PIVOT * products[active[slot]]
