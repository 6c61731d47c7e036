"""Principal component analysis, without the cost of importing scikit-learn."""

import numpy as np

_MAX_EXACT_SIZE = 1500
_OVERSAMPLING = 64
_POWER_ITERATIONS = 3
# Relative to the largest variance. Anything smaller is float32 rounding error.
_MIN_VARIANCE = 1e-6


def compute_principal_axes(
    samples: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compute at most `count` principal axes of `samples` (n, d).

    If n and d are both large, the axes are found by seeded subspace iteration, and the last few
    are approximate.

    Returns
    -------
    mean : ndarray of shape (d,)
    axes : ndarray of shape (d, k)
        k is `count`, or the rank of the centred samples if that is smaller.
    variances : ndarray of shape (k,)
        In descending order.
    """
    mean = samples.mean(axis=0)
    centred = samples - mean
    if min(centred.shape) > max(_MAX_EXACT_SIZE, 2 * (count + _OVERSAMPLING)):
        span = _estimate_leading_span(centred, count + _OVERSAMPLING)
        axes, squares = _compute_singular_axes(centred @ span, count)
        axes = span @ axes
    else:
        axes, squares = _compute_singular_axes(centred, count)
    return mean, fix_signs(axes), squares / max(len(samples) - 1, 1)


def compute_kernel_axes(kernel: np.ndarray) -> np.ndarray:
    """Compute the matrix (m, k) that maps kernel values to the coordinates of kernel PCA.

    The coordinates have a constant offset until they are centred. Directions in which an
    indefinite `kernel` (m, m) is negative or nearly zero are dropped.
    """
    centred = kernel - kernel.mean(axis=0, dtype=float)
    values, vectors = np.linalg.eigh(centred - centred.mean(axis=1, keepdims=True))
    # A new sample deviates from a definite kernel by about its share of the negative part.
    # Dividing that error by a smaller eigenvalue would dominate its coordinates.
    threshold = max(_MIN_VARIANCE * np.trace(kernel), -values[0] / len(values))
    kept = np.flatnonzero(values > threshold)[::-1]
    return fix_signs(vectors[:, kept]) / np.sqrt(values[kept])


def fix_signs(vectors: np.ndarray) -> np.ndarray:
    """Negate each column of `vectors` (d, k) whose entry of largest magnitude is negative."""
    largest = vectors[abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])]
    return np.where(largest < 0, -vectors, vectors)


def _compute_singular_axes(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Compute right singular vectors and squared singular values from the smaller Gram matrix."""
    is_wide = len(rows) < rows.shape[1]
    squares, vectors = np.linalg.eigh((rows @ rows.T if is_wide else rows.T @ rows).astype(float))
    kept = np.flatnonzero(squares > _MIN_VARIANCE * squares[-1])[::-1][:count]
    squares, vectors = squares[kept], vectors[:, kept]
    if is_wide:
        return rows.T @ (vectors / np.sqrt(squares)).astype(rows.dtype), squares
    return vectors.astype(rows.dtype), squares


def _estimate_leading_span(rows: np.ndarray, size: int) -> np.ndarray:
    span = np.random.default_rng(0).standard_normal((rows.shape[1], size)).astype(rows.dtype)
    for _ in range(_POWER_ITERATIONS):
        span = np.linalg.qr(rows.T @ (rows @ span))[0]
    return span
