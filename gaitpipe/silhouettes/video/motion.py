"""Motion against a running background, which tells the `person` segmenter where to search."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count, islice
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from gaitpipe.io.video import VideoFrame
from gaitpipe.silhouettes.video.background import MIN_HEIGHT, Background
from gaitpipe.silhouettes.video.detections import Box, Detection

SAMPLE_COUNT, SAMPLE_INTERVAL = 15, 10  # A background is the median of every 10th of 150 frames.
UPDATE_INTERVAL = 50  # Frames between backgrounds.
MAX_LOOKAHEAD_FRAMES, MAX_LOOKAHEAD_BYTES = 100, 200_000_000
MAX_GRID_SIDE = 640  # Motion is measured on a grid of at most this many pixels a side.
MIN_CHANGE = 5  # Levels of 255. A sixteenth of the pixel's level is added to it.


class Region(NamedTuple):
    """A connected moving region, in pixels of the frame."""

    box: Box
    x: float
    """The x of its densest column, which is on one person even if the region holds several."""


def attach_backgrounds(frames: Iterable[VideoFrame]) -> Iterator[tuple[VideoFrame, Background]]:
    """Pair each frame with the background of the frames around it, in bounded memory."""
    frames = iter(frames)
    lookahead = deque(islice(frames, 1))
    if not lookahead:
        return
    length = min(MAX_LOOKAHEAD_FRAMES, MAX_LOOKAHEAD_BYTES // lookahead[0].pixels.nbytes)
    lookahead.extend(islice(frames, length))
    indices = np.linspace(0, len(lookahead) - 1, SAMPLE_COUNT).astype(int).tolist()
    samples = deque((lookahead[index].pixels for index in indices), SAMPLE_COUNT)
    is_outdated = True
    for index in count():
        if not lookahead:
            return
        if is_outdated and index % UPDATE_INTERVAL == 0:
            background, is_outdated = Background(list(samples)), False
        yield lookahead.popleft(), background
        for frame in islice(frames, 1):
            lookahead.append(frame)
            if index % SAMPLE_INTERVAL == SAMPLE_INTERVAL - 1:
                samples.append(frame.pixels)
                is_outdated = True


class Motion:
    """The changes in one frame, on a subsampled grid. Each is computed when it is first read."""

    def __init__(self, pixels: np.ndarray, background: Background, previous: Motion | None) -> None:
        self._pixels, self._background = pixels, background
        self._step = -(-max(pixels.shape) // MAX_GRID_SIDE)
        self._green = self._subsample(pixels, 1)
        self._previous_green = previous._green if previous else None

    @cached_property
    def recent(self) -> np.ndarray:
        """Where the frame differs from the previous one. It needs no background."""
        if self._previous_green is None:
            return np.ones(self._green.shape, bool)
        return _threshold_change(_subtract(self._green, self._previous_green), self._green)

    @cached_property
    def foreground(self) -> np.ndarray:
        """Where the frame differs from the background."""
        frame, background = self._pixels, self._background.pixels
        red, green, blue = (
            _subtract(self._subsample(frame, channel), self._subsample(background, channel))
            for channel in range(3)
        )
        return _threshold_change(np.maximum(np.maximum(red, green), blue), self._green)

    def contains_motion(self, box: Box) -> bool:
        """Return whether part of `box` has changed since the previous frame."""
        region = self.recent[self._to_slices(box)]
        return bool(np.count_nonzero(region) > 0.01 * region.size)

    def find_regions(self, detections: Sequence[Detection]) -> list[Region]:
        """Find the moving regions of a person's height outside `detections`, largest first."""
        foreground = self.foreground.copy()
        for detection in detections:
            top, left, bottom, right = detection.box
            margin = 0.06 * detection.box.height
            box = Box(top - margin, left - margin, bottom + margin, right + margin)
            foreground[self._to_slices(box)] = False
        if np.count_nonzero(foreground) * self._step**2 < 2 * MIN_HEIGHT:
            return []
        # Clothes of the background's colour split a person into vertically stacked components.
        joined = ndimage.maximum_filter1d(foreground, len(foreground) // 40 + 1, axis=0)
        labels, _ = ndimage.label(joined)
        regions = []
        for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
            if (rows.stop - rows.start) * self._step < MIN_HEIGHT:
                continue
            mask = foreground[rows, columns] & (labels[rows, columns] == label)
            region = self._make_region(mask, rows.start, columns.start)
            area = np.count_nonzero(mask) * self._step**2
            height = region.box.height
            if (
                height >= MIN_HEIGHT
                and area > 0.04 * height**2
                and self.contains_motion(region.box)
            ):
                regions.append((area, region))
        return [region for _, region in sorted(regions, reverse=True)]

    def _make_region(self, mask: np.ndarray, top: int, left: int) -> Region:
        """Describe the densest vertical strip of `mask` that is as wide as a person."""
        half_width = len(mask) // 8 + 1
        density = ndimage.gaussian_filter1d(
            mask.sum(0, np.float32), half_width / 2, mode="constant"
        )
        peak = int(density.argmax())
        start, stop = max(peak - half_width, 0), min(peak + half_width + 1, mask.shape[1])
        rows = np.flatnonzero(mask[:, start:stop].any(axis=1)).tolist() or [0]
        edges = top + rows[0], left + start, top + rows[-1] + 1, left + stop
        return Region(Box(*(self._step * edge for edge in edges)), self._step * (left + peak + 0.5))

    def _subsample(self, pixels: np.ndarray, channel: int) -> np.ndarray:
        return np.ascontiguousarray(pixels[:: self._step, :: self._step, channel])

    def _to_slices(self, box: Box) -> tuple[slice, slice]:
        top, left, bottom, right = (max(round(edge / self._step), 0) for edge in box)
        return slice(top, bottom), slice(left, right)


def _subtract(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The absolute difference of two uint8 arrays."""
    return np.maximum(first, second) - np.minimum(first, second)


def _threshold_change(change: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Mark the 2×2 blocks whose changes all exceed the noise, which the median estimates."""
    counts = np.bincount(change[::8, ::8].ravel()).cumsum()
    noise = min(3 * int(counts.searchsorted(counts[-1] / 2)), 128)
    exceeds = change > levels // 16 + max(MIN_CHANGE, noise)
    exceeds[:-1] &= exceeds[1:].copy()
    exceeds[:, :-1] &= exceeds[:, 1:].copy()
    return exceeds
