"""K-SVD dictionary learning, with the rank-one update of Rubinstein, Zibulevsky and Elad."""

import numpy as np
from numba import njit

from gaitpipe.learning.omp import compute_omp_codes

# An atom is a duplicate if its cosine with a previous atom exceeds this.
_MAX_COSINE = 0.99
# A residual with less than this fraction of its signal's energy is rounding error.
_MIN_RESIDUAL = 1e-8


def fit_dictionary(
    signals: np.ndarray, atom_count: int, sparsity: int, iterations: int = 10
) -> np.ndarray:
    """Learn a dictionary D that reduces ‖X − CD‖², with at most `sparsity` atoms per row of C.

    Parameters
    ----------
    signals : ndarray of shape (..., n, length)
        X. Leading axes are independent problems.
    atom_count, sparsity, iterations : int

    Returns
    -------
    ndarray of shape (..., atom_count, length)
        Float32 atoms of norm 1, or 0 if no residual is left for them to represent.
    """
    problems = np.ascontiguousarray(signals, np.float32).reshape(-1, *signals.shape[-2:])
    dictionaries = np.zeros((len(problems), atom_count, problems.shape[2]), np.float32)
    # A small batch of problems stays in the processor's cache through all its iterations.
    batch_size = max(1, 2**17 // problems[0].size)
    for start in range(0, len(problems), batch_size):
        batch, dictionary = (
            problems[start : start + batch_size],
            dictionaries[start : start + batch_size],
        )
        _initialise_atoms(batch, dictionary)
        for remaining in reversed(range(iterations)):
            codes = compute_omp_codes(dictionary, batch, sparsity)
            residuals = _update_atoms(batch, dictionary, codes)
            if remaining:
                _replace_redundant_atoms(dictionary, codes, batch, residuals)
    return dictionaries.reshape(*signals.shape[:-2], atom_count, -1)


def _initialise_atoms(signals: np.ndarray, dictionary: np.ndarray) -> None:
    """Initialise the atoms with evenly spaced signals."""
    count = min(signals.shape[1], dictionary.shape[1])
    atoms = signals[:, np.arange(count) * signals.shape[1] // count]
    norms = np.linalg.norm(atoms, axis=2, keepdims=True)
    np.divide(atoms, norms, out=dictionary[:, :count], where=norms > 0)


def _replace_redundant_atoms(
    dictionaries: np.ndarray, codes: np.ndarray, signals: np.ndarray, residuals: np.ndarray
) -> None:
    """Replace each unused or duplicate atom with one of the largest residuals."""
    is_duplicate = np.tril(abs(dictionaries @ dictionaries.mT) > _MAX_COSINE, -1).any(axis=2)
    is_redundant = is_duplicate | ~codes.any(axis=1)
    for problem in np.flatnonzero(is_redundant.any(axis=1)):
        errors = np.vecdot(residuals[problem], residuals[problem])
        errors[errors <= _MIN_RESIDUAL * np.vecdot(signals[problem], signals[problem])] = 0
        largest_rows = np.argsort(-errors, kind="stable")[: np.count_nonzero(errors)]
        for atom, row in zip(np.flatnonzero(is_redundant[problem]), largest_rows, strict=False):
            dictionaries[problem, atom] = residuals[problem, row] / np.sqrt(errors[row])


# No fastmath: it rounds differently once loaded from the cache, and K-SVD amplifies that.
@njit(cache=True, nogil=True, error_model="numpy")
def _update_atoms(signals: np.ndarray, dictionaries: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Refit each atom in turn by one power iteration, and return the residuals."""
    problem_count, count, _ = signals.shape
    atom_count = dictionaries.shape[1]
    residuals = signals.copy()
    supports = np.empty((atom_count, count + 1), np.uint32)
    support_sizes = np.empty(atom_count, np.int64)
    for problem in range(problem_count):
        dictionary, code, residual = dictionaries[problem], codes[problem], residuals[problem]
        for atom in range(atom_count):
            used_count = 0
            for row in range(count):
                supports[atom, used_count] = row
                used_count += code[row, atom] != 0
            support_sizes[atom] = used_count
            for row in supports[atom, :used_count]:
                _add_scaled(residual[row], -code[row, atom], dictionary[atom])
        for atom in range(atom_count):
            if support_sizes[atom]:
                _refit_atom(
                    dictionary[atom], code[:, atom], supports[atom, : support_sizes[atom]], residual
                )
    return residuals


@njit(cache=True, nogil=True, error_model="numpy")
def _refit_atom(
    atom: np.ndarray, weights: np.ndarray, support: np.ndarray, residuals: np.ndarray
) -> None:
    previous = atom.copy()
    atom[:] = 0
    for row in support:
        weight = weights[row]
        for column in range(len(atom)):
            residuals[row, column] += weight * previous[column]
            atom[column] += weight * residuals[row, column]
    _normalise_vector(atom)
    for row in support:
        _add_scaled(residuals[row], -np.dot(residuals[row], atom), atom)


@njit(cache=True, nogil=True, error_model="numpy")
def _normalise_vector(vector: np.ndarray) -> None:
    energy = np.dot(vector, vector)
    scale = np.float32(1 / np.sqrt(energy) if energy > 1e-30 else 0)
    for index in range(len(vector)):
        vector[index] *= scale


@njit(cache=True, nogil=True)
def _add_scaled(target: np.ndarray, weight: np.float32, vector: np.ndarray) -> None:
    for index in range(len(target)):
        target[index] += weight * vector[index]
