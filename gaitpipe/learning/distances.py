"""Distances between the rows of two arrays."""

from collections.abc import Callable
from typing import Literal

import numpy as np


def compute_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Compute ‖a − b‖ for each a in `first` (n, ...) and b in `second` (m, ...): shape (n, m)."""
    return np.sqrt(compute_squared_distances(first, second))


def compute_squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Compute ‖a − b‖² for each a in `first` (n, ...) and b in `second` (m, ...): shape (n, m)."""
    second = second.reshape(len(second), -1)
    # Centring limits float32 cancellation. Using `second` alone keeps the rows independent.
    centre = second.mean(axis=0)
    first, second = first.reshape(len(first), -1) - centre, second - centre
    squares = first @ second.T
    squares *= -2
    squares += np.einsum("ij,ij->i", first, first)[:, None]
    squares += np.einsum("ij,ij->i", second, second)
    return np.maximum(squares, 0, out=squares)


def compute_cosine_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Compute 1 − a·b for unit rows a in `first` (n, d) and b in `second` (m, d): shape (n, m)."""
    return np.maximum(1 - first @ second.T, 0)


def compute_part_distances(
    first: np.ndarray, second: np.ndarray, metric: Literal["euclidean", "cosine"] = "euclidean"
) -> np.ndarray:
    """Compute the mean over parts of the distance between embeddings (n, channels, parts).

    Returns
    -------
    ndarray of shape (len(first), len(second))
    """
    total = np.zeros((len(first), len(second)), np.float32)
    for left, right in zip(np.moveaxis(first, 2, 0), np.moveaxis(second, 2, 0), strict=True):
        if metric == "cosine":
            total += 1 - normalise_rows(left) @ normalise_rows(right).T
        else:
            total += compute_distances(left, right)
    return total / first.shape[2]


def normalise_rows(rows: np.ndarray) -> np.ndarray:
    """Scale rows (..., d) to unit length. Zero rows stay zero."""
    lengths = np.sqrt(np.vecdot(rows, rows))[..., None]
    return rows / np.where(lengths > 0, lengths, 1)


DISTANCE_FUNCTIONS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "euclidean": compute_distances,
    "cosine": compute_cosine_distances,
    "parts": compute_part_distances,
}
