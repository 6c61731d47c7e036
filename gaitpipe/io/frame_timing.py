"""Frame indices from timestamps or from the numbers in file names."""

from collections.abc import Sequence

import numpy as np

DEFAULT_FRAME_RATE = 25  # Frames per second, for inputs that record none.


def estimate_frame_interval(intervals: np.ndarray) -> float:
    """Estimate the nominal interval between frames, in the unit of `intervals`.

    Dropped frames and a falling rate only lengthen intervals, so the estimate is the mean of the
    shortest common ones. It is 0 if no interval is positive.
    """
    intervals = np.sort(intervals[intervals > 0])
    if not len(intervals):
        return 0.0
    estimate = intervals[len(intervals) // 8]
    for _ in range(2):  # The second round centres the window, which cancels jitter.
        estimate = intervals[np.abs(intervals - estimate) < 0.4 * estimate].mean()
    return float(estimate)


def compute_frame_indices(numbers: Sequence[int], max_gap: int = 2**31) -> np.ndarray:
    """Convert frame numbers of any stride to increasing indices from 0, of shape (n,).

    Missing frames leave gaps, of at most `max_gap` indices each.
    """
    strides = np.diff(np.array(numbers, float))
    if (strides == 1).all():
        return np.arange(len(numbers))
    strides = np.clip(np.rint(strides / max(estimate_frame_interval(strides), 1)), 1, max_gap)
    return np.append(0, strides.astype(int).cumsum())
