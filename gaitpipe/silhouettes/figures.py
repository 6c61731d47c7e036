"""Tests on the figures of a sequence: which frames to keep, and whether they show one walk.

`figures` is a structured array of `FIGURE_DTYPE`, with a row for each frame.
"""

import numpy as np

from gaitpipe.silhouettes.components import Figure

# `rows` and `columns` are the frame's size, and 0 if it is unreadable.
FIGURE_DTYPE = np.dtype([(name, float) for name in (*Figure._fields, "rows", "columns")])

MIN_FIGURE_HEIGHT = 16  # Pixels. A smaller figure is noise.
MAX_HEIGHT_RATIO, MAX_BULK_RATIO = 1.2, 1.8  # To the median, in either direction.
MAX_GRAZING_HEIGHT_RATIO = 1.05  # Of a figure that touches an edge, to those that do not.
SIDE_MARGIN = 0.01  # The fraction of the width that some segmenters leave blank at each side.
MEDIAN_RADIUS = 10  # Frames on each side, in a running median.
MIN_REVERSAL = 0.6  # Heights that a figure must travel each way to have turned.
MIN_ABSENCE_FRAMES = 12
MIN_SECOND_FIGURE_FRAMES = 21  # A pass spans at least 0.8 s, so fewer cannot give a second one.
MIN_SECOND_FIGURE_AREA = 0.25  # As a fraction of the first figure's.


def select_frames(figures: np.ndarray, drop_outliers: bool) -> tuple[np.ndarray, dict[str, int]]:
    """Return the indices of the frames to keep, and the number dropped for each reason."""
    tests = {
        "unreadable": lambda figures: figures["rows"] == 0,
        "blank": lambda figures: figures["area"] == 0,
        "too small": lambda figures: figures["height"] < MIN_FIGURE_HEIGHT,
        "partly out of the picture": _is_cut_off,
    }
    if drop_outliers:
        tests["out of shape"] = _is_outlier
    kept, dropped = np.arange(len(figures)), {}
    for reason, test in tests.items():
        if len(kept) and (has_failed := test(figures[kept])).any():
            kept, dropped[reason] = kept[~has_failed], int(has_failed.sum())
    return kept, dropped


def has_common_size(figures: np.ndarray) -> np.ndarray:
    """Return whether each frame has the size of the majority. Without a majority, all count."""
    sizes = figures["rows"] + 1j * figures["columns"]
    is_common = sizes == _compute_median(sizes) if len(sizes) else np.zeros(0, bool)
    return is_common | (2 * is_common.sum() <= len(is_common))


def is_always_on_bottom_edge(figures: np.ndarray) -> bool:
    """Return whether the figure stays on the bottom edge of frames that were not cropped to it."""
    is_touching = figures["top"] + figures["height"] == figures["rows"]
    return bool(is_touching.mean() > 0.9 and (figures["top"] > 0.02 * figures["rows"]).mean() > 0.5)


def has_discontinuity(figures: np.ndarray, times: np.ndarray) -> bool:
    """Return whether the figure reverses, lastingly jumps in size, or is absent for long."""
    if not _has_fixed_camera(figures):
        return False
    heights = _compute_running_median(figures["height"])
    x = _compute_running_median(figures["centre"]) / _compute_median(heights)
    reversal = min((np.maximum.accumulate(x) - x).max(), (x - np.minimum.accumulate(x)).max())
    return bool(
        reversal >= MIN_REVERSAL
        or _is_beyond_ratio(heights[1:], heights[:-1], MAX_HEIGHT_RATIO).any()
        or np.diff(times).max() > MIN_ABSENCE_FRAMES
    )


def has_second_figure(figures: np.ndarray) -> bool:
    """Return whether several frames hold another component that is large enough to be a person."""
    is_large = figures["other_area"] > MIN_SECOND_FIGURE_AREA * figures["area"]
    return is_large.sum() >= MIN_SECOND_FIGURE_FRAMES and _has_fixed_camera(figures)


def _has_fixed_camera(figures: np.ndarray) -> bool:
    """Positions are comparable only between frames of one size, and need a running median."""
    is_long = len(figures) >= 2 * MEDIAN_RADIUS
    return is_long and not (np.ptp(figures["rows"]) or np.ptp(figures["columns"]))


def _is_cut_off(figures: np.ndarray) -> np.ndarray:
    """Return whether each figure crosses an edge of a frame that was not cropped to it."""
    margin = SIDE_MARGIN * figures["columns"]
    is_left = figures["left"] <= margin
    is_right = figures["columns"] - figures["left"] - figures["width"] <= margin
    x = figures["centre"] / figures["columns"]
    is_cut = (is_left & ~is_right & (x < 0.3)) | (is_right & ~is_left & (x > 0.7))
    heights = figures["height"]
    if _compute_median(heights / figures["rows"]) < 0.8:
        for is_touching in figures["top"] == 0, figures["top"] + heights == figures["rows"]:
            # A camera that never shows the feet still shows a walk.
            if 0 < is_touching.mean() < 0.6:
                is_grazing = _has_constant_height(heights, ~is_touching)
                is_cut |= is_touching & has_common_size(figures) & ~is_grazing
    return is_cut


def _has_constant_height(heights: np.ndarray, is_clear: np.ndarray) -> np.ndarray:
    """Return whether each height is that of the clear figures, if those keep their distance."""
    median, high = np.percentile(heights[is_clear], (50, 90))
    ratio = MAX_GRAZING_HEIGHT_RATIO
    return (high <= median * ratio**2) & (heights * ratio >= median) & (heights <= high * ratio)


def _is_outlier(figures: np.ndarray) -> np.ndarray:
    heights = figures["height"]
    bulks = figures["area"] / heights**2
    # Resizing a frame changes only the height in pixels, and padding it only the relative height.
    is_absolute_outlier, is_relative_outlier = (
        _is_beyond_ratio(values, _compute_running_median(values), MAX_HEIGHT_RATIO)
        for values in (heights, heights / figures["rows"])
    )
    is_bulk_outlier = _is_beyond_ratio(bulks, _compute_median(bulks), MAX_BULK_RATIO)
    return (is_absolute_outlier & is_relative_outlier) | is_bulk_outlier


def _is_beyond_ratio(values: np.ndarray, reference: np.ndarray | float, ratio: float) -> np.ndarray:
    return (values > reference * ratio) | (values * ratio < reference)


def _compute_running_median(values: np.ndarray) -> np.ndarray:
    size = min(2 * MEDIAN_RADIUS + 1, len(values))
    starts = (np.arange(len(values)) - size // 2).clip(0, len(values) - size)
    return np.sort(values[starts[:, None] + np.arange(size)])[:, size // 2]


def _compute_median(values: np.ndarray) -> float:
    """Return the lower median, which is one of the values and takes a tenth of np.median's time."""
    return np.sort(values)[(len(values) - 1) // 2]
