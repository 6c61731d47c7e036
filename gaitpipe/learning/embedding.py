"""Linear graph embedding: directions along which one scatter is large and another is small."""

import numpy as np
from scipy.linalg import eigh

from gaitpipe.learning.pca import fix_signs

# Keeps a singular scatter that was accumulated in float32 positive definite.
_MIN_RIDGE = 1e-5
_EIGENVALUE_TOLERANCE = 1e-3


def solve_eigenproblem(
    gain: np.ndarray, cost: np.ndarray, count: int, ridge: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Find the largest solutions of gain·u = λ·C·u, where C is `regularise_scatter(cost, ridge)`.

    Parameters
    ----------
    gain, cost : ndarray of shape (d, d)
        Symmetric. `gain` may be indefinite and `cost` singular.
    count : int
        The maximum number of solutions.
    ridge : float

    Returns
    -------
    eigenvalues : ndarray of shape (k,)
        In descending order.
    eigenvectors : ndarray of shape (d, k)
        U, with UᵀCU = I and deterministic signs.
    """
    values, vectors = eigh(gain.astype(float), regularise_scatter(cost, ridge))
    return values[::-1][:count], fix_signs(vectors[:, ::-1][:, :count])


def regularise_scatter(scatter: np.ndarray, ridge: float) -> np.ndarray:
    """Add `ridge` times its mean eigenvalue to the diagonal of a semi-definite `scatter` (d, d)."""
    scale = np.trace(scatter) / len(scatter)
    return scatter + np.eye(len(scatter)) * (max(ridge, _MIN_RIDGE) * scale if scale > 0 else 1)


def compute_graph_scatters(
    samples: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Compute the degree scatter XᵀDX and the Laplacian scatter XᵀLX, each of shape (d, d).

    Parameters
    ----------
    samples : ndarray of shape (n, ..., d)
        X. The scatters are summed over any middle axes.
    weights : ndarray of shape (n, n)
        The graph's symmetric edge weights.
    """
    flat, fibres = samples.reshape(len(samples), -1), samples.reshape(-1, samples.shape[-1])
    degree = fibres.T @ (weights.sum(axis=1)[:, None] * flat).reshape(fibres.shape)
    # If adjacent samples coincide, the difference is rounding error, which must not be negative.
    rounding = 100 * np.finfo(degree.dtype).eps * np.diag(degree.diagonal())
    return degree, degree - fibres.T @ (weights @ flat).reshape(fibres.shape) + rounding


def compute_class_scatters(
    samples: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Compute the between-class and within-class scatters (d, d) of `samples` (n, d)."""
    _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    samples = samples - samples.mean(axis=0, dtype=float)
    means = np.zeros((len(sizes), samples.shape[1]))
    np.add.at(means, classes, samples)
    means /= sizes[:, None]
    residuals = samples - means[classes]
    return means.T @ (sizes[:, None] * means), residuals.T @ residuals


def fit_spectral_regression(
    samples: np.ndarray, weights: np.ndarray, count: int, ridge: float
) -> np.ndarray:
    """Regress `compute_graph_responses` on centred `samples` (n, d): directions (d, k)."""
    responses = compute_graph_responses(weights, count)
    gram = regularise_scatter(samples @ samples.T, ridge)
    return samples.T @ np.linalg.solve(gram, responses).astype(samples.dtype)


def compute_graph_responses(weights: np.ndarray, count: int) -> np.ndarray:
    """Compute the leading non-constant solutions of W·y = λ·D·y for a graph's `weights` (n, n).

    Returns
    -------
    ndarray of shape (n, k)
        k exceeds `count` where eigenvalues tie, as they do for the components of a disconnected
        graph, because a choice among their eigenvectors would be arbitrary.
    """
    degrees = weights.sum(axis=1, dtype=float)
    centred = weights - np.outer(degrees, degrees / degrees.sum())
    values, vectors = solve_eigenproblem(centred, np.diag(degrees), len(weights))
    return vectors[:, values >= values[min(count, len(values)) - 1] - _EIGENVALUE_TOLERANCE]


def whiten_directions(directions: np.ndarray, scatter: np.ndarray) -> np.ndarray:
    """Find a basis U of the span of `directions` (d, k) with UᵀSU = I, for a definite scatter S."""
    factor = np.linalg.cholesky(directions.T @ scatter @ directions)
    return np.linalg.solve(factor, directions.T).T
