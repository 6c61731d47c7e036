"""From a mask to the walker's bit-packed crop, by connected components of its runs."""

from typing import NamedTuple

import numpy as np

from gaitpipe.errors import GaitpipeError
from gaitpipe.silhouettes.bits import ONE, compile_helper, compile_kernel, count_bits
from gaitpipe.silhouettes.masks import pack_foreground

# Areas are fractions of the largest component's.
MIN_COMPONENT_AREA = 0.004  # A smaller component is noise wherever it lies.
MIN_LIMB_AREA = 0.025  # From here, a component is as large as a foot or a head.
MAX_LIMB_GAP = 0.25  # A component's distance from the body, as a fraction of their joint height.
MAX_FRAGMENT_GAP = 1.5  # The distance of a component smaller than a limb, in units of √area.
MAX_COMPONENTS = 32  # Only the largest are considered, which bounds the time spent on noise.

# The columns of the run table: a run's row, first x and last x + 1, and the first run of its
# component, which holds the component's area.
Y, START, STOP, ROOT, AREA = range(5)
KEPT = -1  # The AREA of a component that is part of the body.
_ALL_BITS = np.uint64(2**64 - 1)


class Figure(NamedTuple):
    """The measurements of the body in one mask, in pixels. All are 0 in a blank mask."""

    top: int = 0
    left: int = 0
    height: int = 0
    width: int = 0
    area: int = 0
    centre: float = 0.0
    """The x of the centroid of the upper half."""
    other_area: int = 0
    """The area of the largest component that is not part of the body."""


class BodyExtractor:
    """Extracts the body from consecutive masks, and reuses its buffers between them."""

    def __init__(self) -> None:
        self._shape: tuple[int, ...] = ()

    def extract_body(self, pixels: np.ndarray) -> tuple[bytes, Figure]:
        """Crop a mask (height, width) to its largest foreground component and those near it.

        The crop is laid out as `gaitpipe.silhouettes.bits` describes.
        """
        if pixels.shape != self._shape:
            if pixels.ndim != 2:
                raise GaitpipeError(
                    f"A mask must have the shape (height, width); got {pixels.shape}."
                )
            height, width = self._shape = pixels.shape
            self._words = np.empty(height * (width // 64 + 1) + 1, np.uint64)
            self._runs = np.empty((height * (width // 2 + 1), 5), np.int32)
            self._roots = np.empty(MAX_COMPONENTS, np.int64)
        pack_foreground(pixels, self._words)
        word_count, measurements = _extract_body(
            self._words, pixels.size, pixels.shape[1], self._runs, self._roots
        )
        return self._words[:word_count].tobytes(), Figure(*measurements)


@compile_kernel
def _extract_body(
    words: np.ndarray, size: int, width: int, runs: np.ndarray, roots: np.ndarray
) -> tuple[int, tuple[int, int, int, int, int, float, int]]:
    runs = runs[: _find_runs(words, size, width, runs)]
    if len(runs) == 0:
        return 0, (0, 0, 0, 0, 0, 0.0, 0)
    _label_components(runs)
    _mark_body(runs, roots[: _list_largest_components(runs, roots)])
    return _pack_body(runs, words)


@compile_helper
def _find_runs(words: np.ndarray, size: int, width: int, runs: np.ndarray) -> int:
    """Fill in the runs of a mask whose rows are packed end to end, and count them."""
    count = y = 0
    start = -1
    for index in range(size // 64 + 1):
        word = words[index]
        edges = word ^ (word << ONE | np.uint64(start >= 0))
        while edges:
            edge = 64 * index + count_bits(~edges & (edges - ONE))
            edges &= edges - ONE
            if start < 0:
                start = edge
                continue
            while start < edge:  # More than once where a run reaches the end of its row.
                while start >= (y + 1) * width:
                    y += 1
                runs[count, Y], runs[count, START] = y, start - y * width
                start = min(edge, (y + 1) * width)
                runs[count, STOP] = start - y * width
                count += 1
            start = -1
    return count


@compile_helper
def _label_components(runs: np.ndarray) -> None:
    """Join the runs into 8-connected components, by union-find."""
    above = 0
    for run in range(len(runs)):
        y, start, root = runs[run, Y], runs[run, START], run
        runs[run, ROOT], runs[run, AREA] = run, 0
        while runs[above, Y] < y - 1 or (runs[above, Y] < y and runs[above, STOP] < start):
            above += 1
        neighbour = above
        while runs[neighbour, Y] < y and runs[neighbour, START] <= runs[run, STOP]:
            other_root = neighbour
            while runs[other_root, ROOT] != other_root:
                runs[other_root, ROOT] = runs[runs[other_root, ROOT], ROOT]
                other_root = runs[other_root, ROOT]
            runs[max(root, other_root), ROOT] = min(root, other_root)
            root, neighbour = min(root, other_root), neighbour + 1
    for run in range(len(runs)):
        runs[run, ROOT] = runs[runs[run, ROOT], ROOT]
        runs[runs[run, ROOT], AREA] += runs[run, STOP] - runs[run, START]


@compile_helper
def _list_largest_components(runs: np.ndarray, roots: np.ndarray) -> int:
    """Fill `roots` with the largest components that are not noise, largest first; count them."""
    count = 0
    for run in range(len(runs)):
        position = count
        while position and runs[roots[position - 1], AREA] < runs[run, AREA]:
            if position < len(roots):
                roots[position] = roots[position - 1]
            position -= 1
        if runs[run, AREA] and position < len(roots):
            roots[position], count = run, min(count + 1, len(roots))
    while runs[roots[count - 1], AREA] < MIN_COMPONENT_AREA * runs[roots[0], AREA]:
        count -= 1
    return count


@compile_helper
def _mark_body(runs: np.ndarray, roots: np.ndarray) -> None:
    """Mark the largest component as KEPT, and then each that lies near those marked."""
    limb_area = MIN_LIMB_AREA * runs[roots[0], AREA]
    runs[roots[0], AREA] = KEPT
    has_grown = True
    while has_grown:  # A foot may be near only a shin that is itself detached.
        has_grown = False
        for index in range(len(roots)):
            root = roots[index]
            if runs[root, AREA] != KEPT and _is_near_body(runs, root, limb_area):
                runs[root, AREA], has_grown = KEPT, True


@compile_helper
def _is_near_body(runs: np.ndarray, root: int, limb_area: float) -> bool:
    top, bottom, left, right = runs[root, Y], runs[root, Y], runs[root, START], runs[root, STOP]
    run = root
    while run < len(runs) and runs[run, Y] <= bottom + 1:
        if runs[run, ROOT] == root:
            bottom = runs[run, Y]
            left, right = min(left, runs[run, START]), max(right, runs[run, STOP])
        run += 1
    squared_gap, highest, lowest = 1 << 62, top, bottom
    for run in range(len(runs)):
        if runs[runs[run, ROOT], AREA] == KEPT:
            y = runs[run, Y]
            dy = max(max(top - y, y - bottom) - 1, 0)
            # Segmentation cuts limbs horizontally, so a horizontal gap counts double.
            dx = 2 * max(max(left - runs[run, STOP], runs[run, START] - right), 0)
            squared_gap = min(squared_gap, dy * dy + dx * dx)
            highest, lowest = min(highest, y), max(lowest, y)
    max_gap, area = MAX_LIMB_GAP * (lowest - highest), runs[root, AREA]
    is_near_enough = area >= limb_area or squared_gap <= MAX_FRAGMENT_GAP * MAX_FRAGMENT_GAP * area
    return squared_gap <= max_gap * max_gap and is_near_enough


@compile_helper
def _pack_body(
    runs: np.ndarray, words: np.ndarray
) -> tuple[int, tuple[int, int, int, int, int, float, int]]:
    """Write the crop at the start of `words`. Return its word count and the Figure's fields."""
    top = left = 1 << 62
    bottom = right = area = other_area = upper_area = upper_moment = 0
    for run in range(len(runs)):
        if runs[runs[run, ROOT], AREA] == KEPT:
            top, bottom = min(top, runs[run, Y]), runs[run, Y] + 1
            left, right = min(left, runs[run, START]), max(right, runs[run, STOP])
    height, stride = bottom - top, (right - left + 63) // 64
    for index in range(height * stride):
        words[index] = 0
    for run in range(len(runs)):
        if runs[runs[run, ROOT], AREA] != KEPT:
            other_area = max(other_area, runs[run, AREA])
            continue
        y, start, stop = runs[run, Y] - top, runs[run, START] - left, runs[run, STOP] - left
        area += stop - start
        if 2 * y < height:
            upper_area += stop - start
            upper_moment += stop * stop - start * start
        for word in range(start >> 6, (stop + 63) >> 6):
            low, high = max(start - 64 * word, 0), min(stop - 64 * word, 64)
            words[y * stride + word] |= _ALL_BITS >> np.uint64(64 - high + low) << np.uint64(low)
    centre = left + upper_moment / (2 * upper_area)
    return height * stride, (top, left, height, right - left, area, centre, other_area)
