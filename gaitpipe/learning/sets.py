"""Distances between sets of vectors, where the sets differ in size."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from gaitpipe.learning.distances import compute_squared_distances

_MEMBERS_PER_BLOCK = 2048


def make_ragged_array(sets: Iterable[np.ndarray]) -> np.ndarray:
    """Make a one-dimensional object array of arrays, even if their shapes are equal."""
    return np.fromiter(sets, object)


def compute_minimum_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Compute min ‖a − b‖ over a in A and b in B, between ragged arrays of sets: shape (n, m)."""
    return _reduce_distances(first, second, lambda squares: np.sqrt(squares.min(axis=(0, 2))))


def compute_chamfer_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Compute (meanₐ min_b ‖a − b‖ + mean_b minₐ ‖a − b‖) / 2 between ragged arrays: (n, m)."""

    def average_nearest(squares: np.ndarray) -> np.ndarray:
        forward, backward = np.sqrt(squares.min(axis=2)), np.sqrt(squares.min(axis=0))
        return (forward.mean(axis=0) + backward.mean(axis=1)) / 2

    return _reduce_distances(first, second, average_nearest)


def group_by_size(sets: Iterable[np.ndarray], member_count: int) -> Iterator[np.ndarray]:
    """Yield the indices of sets of equal size, in blocks of about `member_count` members."""
    sizes = np.array([len(members) for members in sets])
    for size in np.unique(sizes):
        indices = np.flatnonzero(sizes == size)
        block_count = min(-(-len(indices) * size // member_count), len(indices))
        yield from np.array_split(indices, block_count)


def _reduce_distances(
    first: np.ndarray, second: np.ndarray, reduce: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Apply `reduce` to the squared distances (p, n, q, m) of n sets of size p and m of size q."""
    distances = np.empty((len(first), len(second)), np.float32)
    column_blocks = list(_stack_blocks(second))
    for rows, left in _stack_blocks(first):
        for columns, right in column_blocks:
            shape = len(left) // len(rows), len(rows), -1, len(columns)
            squares = compute_squared_distances(left, right).reshape(shape)
            distances[np.ix_(rows, columns)] = reduce(squares)
    return distances


def _stack_blocks(sets: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield set indices and their members in member-major order, so reductions are contiguous."""
    for indices in group_by_size(sets, _MEMBERS_PER_BLOCK):
        members = np.stack(list(sets[indices]), axis=1)
        yield indices, members.reshape(-1, *members.shape[2:])
