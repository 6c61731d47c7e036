"""Orthogonal matching pursuit, for many small signals at once."""

import numpy as np
from numba import njit

# Signals per batch, one per SIMD lane. The loops over a single signal are too short to vectorise.
_LANE_COUNT = 128
# The float32 rounding error, as a fraction of an atom's energy.
_MIN_PIVOT = 1e-5


def compute_omp_codes(
    dictionary: np.ndarray, signals: np.ndarray, sparsity: int, ridge: float = 0.0
) -> np.ndarray:
    """Greedily minimise ‖x − cD‖² + ridge ‖c‖² over codes c with at most `sparsity` atoms.

    Parameters
    ----------
    dictionary : ndarray of shape (..., atoms, length)
        D. Leading axes are independent problems. Atoms may have any norm: they are selected as if
        normalised, and the codes multiply the atoms as given.
    signals : ndarray of shape (..., n, length)
    sparsity : int
    ridge : float

    Returns
    -------
    ndarray of shape (..., n, atoms)
        Float32 codes.
    """
    dictionary, signals = np.asarray(dictionary, np.float32), np.asarray(signals, np.float32)
    atom_count, signal_count = dictionary.shape[-2], signals.shape[-2]
    gram = dictionary @ dictionary.mT + np.float32(ridge) * np.eye(atom_count, dtype=np.float32)
    correlations = dictionary @ signals.mT
    codes = np.zeros((*signals.shape[:-1], atom_count), np.float32)
    if codes.size:
        _pursue_signals(
            gram.reshape(-1, atom_count, atom_count),
            correlations.reshape(-1, atom_count, signal_count),
            min(sparsity, atom_count),
            codes.reshape(-1, signal_count, atom_count),
        )
    return codes


@njit(cache=True, nogil=True, error_model="numpy")
def _pursue_signals(
    grams: np.ndarray, initial_correlations: np.ndarray, sparsity: int, codes: np.ndarray
) -> None:
    """Run Gram–Schmidt on the selected atoms, using inner products alone.

    With q_k the k-th selected atom orthonormalised against the previous ones, `overlaps[k, j]`
    is ⟨q_k, atom j⟩, `weights[k]` is ⟨q_k, signal⟩ and `correlations[j]` is ⟨residual, atom j⟩.
    """
    problem_count, atom_count, signal_count = initial_correlations.shape
    correlations = np.empty((atom_count, _LANE_COUNT), np.float32)
    overlaps = np.empty((sparsity, atom_count, _LANE_COUNT), np.float32)
    factor = np.empty((sparsity, sparsity, _LANE_COUNT), np.float32)
    weights = np.empty((sparsity, _LANE_COUNT), np.float32)
    selected = np.empty((sparsity, _LANE_COUNT), np.uint32)
    for problem in range(problem_count):
        gram = grams[problem]
        for start in range(0, signal_count, _LANE_COUNT):
            lane_count = min(_LANE_COUNT, signal_count - start)
            for atom in range(atom_count):
                source = initial_correlations[problem, atom, start:]
                for lane in range(lane_count):
                    correlations[atom, lane] = source[lane]
            for step in range(sparsity):
                _select_atoms(gram, correlations, selected[step], weights[step], lane_count)
                _extend_factor(
                    gram, correlations, overlaps, factor, weights, selected, step, lane_count
                )
                if step + 1 < sparsity:
                    _deflate_residuals(
                        gram, correlations, overlaps, factor, weights, selected, step, lane_count
                    )
            _back_substitute(factor, weights, selected, codes[problem, start : start + lane_count])


@njit(cache=True, nogil=True, error_model="numpy")
def _select_atoms(
    gram: np.ndarray,
    correlations: np.ndarray,
    selected: np.ndarray,
    best: np.ndarray,
    lane_count: int,
) -> None:
    """Select the atom at the smallest angle to each residual, or the first of those that tie."""
    for lane in range(lane_count):
        best[lane], selected[lane] = 0, 0
    for atom in range(len(gram)):
        if gram[atom, atom] > 0:
            scale = np.float32(1) / np.sqrt(gram[atom, atom])
            for lane in range(lane_count):
                score = abs(correlations[atom, lane]) * scale
                is_better = score > best[lane]
                selected[lane] = np.uint32(atom) if is_better else selected[lane]
                best[lane] = score if is_better else best[lane]


@njit(cache=True, nogil=True, error_model="numpy")
def _extend_factor(
    gram: np.ndarray,
    correlations: np.ndarray,
    overlaps: np.ndarray,
    factor: np.ndarray,
    weights: np.ndarray,
    selected: np.ndarray,
    step: int,
    lane_count: int,
) -> None:
    """Add a row to the Cholesky factor of the selected atoms, with its diagonal inverted."""
    for lane in range(lane_count):
        atom = selected[step, lane]
        pivot = gram[atom, atom]
        for previous in range(step):
            overlap = overlaps[previous, atom, lane]
            factor[step, previous, lane] = overlap
            pivot -= overlap * overlap
        # An atom in the span of the previous ones gets zero weight, which ends the pursuit.
        is_independent = pivot > _MIN_PIVOT * gram[atom, atom]
        inverse = np.float32(1) / np.sqrt(pivot) if is_independent else np.float32(0)
        factor[step, step, lane] = inverse
        weights[step, lane] = correlations[atom, lane] * factor[step, step, lane]


@njit(cache=True, nogil=True, error_model="numpy")
def _deflate_residuals(
    gram: np.ndarray,
    correlations: np.ndarray,
    overlaps: np.ndarray,
    factor: np.ndarray,
    weights: np.ndarray,
    selected: np.ndarray,
    step: int,
    lane_count: int,
) -> None:
    """Subtract the newest direction from each residual."""
    for atom in range(len(gram)):
        overlap = overlaps[step, atom]
        for lane in range(lane_count):
            overlap[lane] = gram[atom, selected[step, lane]]
        for previous in range(step):
            for lane in range(lane_count):
                overlap[lane] -= factor[step, previous, lane] * overlaps[previous, atom, lane]
        for lane in range(lane_count):
            overlap[lane] *= factor[step, step, lane]
            correlations[atom, lane] -= weights[step, lane] * overlap[lane]


@njit(cache=True, nogil=True, error_model="numpy")
def _back_substitute(
    factor: np.ndarray, weights: np.ndarray, selected: np.ndarray, codes: np.ndarray
) -> None:
    """Convert the weights of orthonormal directions to the weights of atoms."""
    for step in range(len(weights) - 1, -1, -1):
        for lane in range(len(codes)):
            weights[step, lane] *= factor[step, step, lane]
            codes[lane, selected[step, lane]] += weights[step, lane]
        for previous in range(step):
            for lane in range(len(codes)):
                weights[previous, lane] -= factor[step, previous, lane] * weights[step, lane]
