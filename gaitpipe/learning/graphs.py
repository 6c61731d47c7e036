"""Graphs over n samples, as dense symmetric matrices (n, n) with a zero diagonal."""

import numpy as np

_MIN_SAMPLES_PER_CLASS = 8


def mask_all_pairs(count: int) -> np.ndarray:
    """Mask every pair of distinct samples."""
    return ~np.eye(count, dtype=bool)


def mask_class_pairs(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mask the pairs within a class, and the pairs between classes."""
    classes = np.unique(labels, return_inverse=True)[1]
    is_same = classes[:, None] == classes
    return is_same & mask_all_pairs(len(labels)), ~is_same


def mask_nearest_pairs(
    distances: np.ndarray, allowed: np.ndarray, neighbour_count: int
) -> np.ndarray:
    """Mask the `allowed` pairs in which either sample is a nearest neighbour of the other.

    Every sample that ties with the last neighbour is included, so sample order does not matter.
    """
    distances = np.where(allowed, distances, np.inf)
    last = min(neighbour_count, len(distances)) - 1
    is_near = allowed & (distances <= np.partition(distances, last, axis=1)[:, last, None])
    return is_near | is_near.T


def compute_heat_weights(
    squared_distances: np.ndarray, pairs: np.ndarray, width: float = 1.0
) -> np.ndarray:
    """Weight `pairs` by exp(−‖a − b‖² / t), where t is `width` times their mean of ‖a − b‖²."""
    weights, squares = np.zeros_like(squared_distances), squared_distances[pairs]
    weights[pairs] = np.exp(-squares / (width * squares.mean())) if squares.any() else 1
    return weights


def symmetrise_codes(codes: np.ndarray) -> np.ndarray:
    """Compute (|S| + |Sᵀ|) / 2 from the signed codes S of each sample over the others."""
    return (abs(codes) + abs(codes.T)) / 2


def sample_indices(labels: np.ndarray, limit: int) -> np.ndarray:
    """Draw at most `limit` sorted indices into `labels` (n,), with a fixed seed.

    If there are very many classes, only some are drawn from, so that each keeps several samples.
    """
    if len(labels) <= limit:
        return np.arange(len(labels))
    generator = np.random.default_rng(0)
    classes = np.unique(labels, return_inverse=True)[1]
    classes = generator.permutation(classes.max() + 1)[classes]
    last_class = max(limit // _MIN_SAMPLES_PER_CLASS - 1, np.sort(classes)[limit - 1])
    return np.sort(generator.choice(np.flatnonzero(classes <= last_class), limit, replace=False))
