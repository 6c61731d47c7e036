"""From tracks to passes: stretches in which one person, wholly in view, walks one way."""

from collections import Counter
from collections.abc import Iterable, Iterator
from enum import IntEnum, auto
from itertools import compress, pairwise

import numpy as np

from gaitpipe.silhouettes.video import errors
from gaitpipe.silhouettes.video.detections import Pass, TrackedDetection
from gaitpipe.silhouettes.video.tracks import link_detections

MAX_GAP_SECONDS = 0.35
MIN_PASS_SECONDS = 0.8  # The shortest gait cycle.
WINDOW_SECONDS = 0.4  # Motion is measured over this time on each side, so that a step averages out.
MIN_LATERAL_SPEED = 0.2  # Body heights per second. A slow walk across the frame makes 0.5.
MIN_GROWTH_RATE = 0.05  # Per second. A walker 20 seconds from the camera grows at this rate.
MIN_STRIDE_DEVIATION = 0.07  # The standard deviation of the legs' span on a treadmill, in heights.
MIN_TREADMILL_SECONDS = 2.0  # Turning round also moves the legs, but for less time.


class _Heading(IntEnum):
    STATIONARY = auto()
    TREADMILL = auto()
    LEFT = auto()
    RIGHT = auto()
    TOWARDS = auto()
    AWAY = auto()


def split_passes(frames: Iterable[list[TrackedDetection]], skipped: Counter[str]) -> Iterator[Pass]:
    """Track each frame's detections, and yield the passes of each track when it ends.

    Detections that are in no pass are counted in `skipped`, by reason.
    """
    for track in link_detections(frames, skipped):
        yield from split_track(track, skipped)


def split_track(track: list[TrackedDetection], skipped: Counter[str]) -> Iterator[Pass]:
    """Yield the passes of one track, and count its other detections in `skipped`, by reason."""
    isolated = [item for item in track if not item.crowded]
    whole = _drop_truncated(_select_whole(isolated))
    skipped.update([errors.REASON_CROWDED] * (len(track) - len(isolated)))
    skipped.update([errors.REASON_PARTIAL] * (len(isolated) - len(whole)))
    for run in _split_runs(whole, np.diff([item.time for item in whole]) > MAX_GAP_SECONDS):
        yield from _split_by_heading(run, skipped)


def _select_whole(detections: list[TrackedDetection]) -> list[TrackedDetection]:
    """Keep the whole masks, except isolated ones among partial masks, which are misjudged."""
    is_whole = np.array([item.detection.whole for item in detections])
    fractions = [is_whole[max(index - 7, 0) : index + 8].mean() for index in range(len(is_whole))]
    return list(compress(detections, (np.array(fractions) * is_whole) > 0.4))


def _drop_truncated(detections: list[TrackedDetection]) -> list[TrackedDetection]:
    """Drop masks far shorter than the running median, which show only part of the person."""
    heights = np.array([len(item.detection.mask) for item in detections])
    medians = [np.median(heights[max(index - 12, 0) : index + 13]) for index in range(len(heights))]
    return list(compress(detections, heights > 0.75 * np.array(medians)))


def _split_by_heading(detections: list[TrackedDetection], skipped: Counter[str]) -> Iterator[Pass]:
    if _get_duration(detections) < MIN_PASS_SECONDS:
        skipped[errors.REASON_TOO_SHORT] += len(detections)
        return
    headings, start = _classify_headings(detections), 0
    for run in _split_runs(detections, np.diff(headings) != 0):
        heading, start, duration = headings[start], start + len(run), _get_duration(run)
        is_turning = heading == _Heading.TREADMILL and duration < MIN_TREADMILL_SECONDS
        if heading == _Heading.STATIONARY or is_turning:
            skipped[errors.REASON_STATIONARY] += len(run)
        elif duration < MIN_PASS_SECONDS:
            skipped[errors.REASON_TOO_SHORT] += len(run)
        else:
            yield run


def _classify_headings(detections: list[TrackedDetection]) -> np.ndarray:
    times = np.array([item.time for item in detections])
    x, heights, spans = np.array([_measure_body(item) for item in detections]).T
    # Windows at the ends are moved inwards, so that all have the same length.
    centres = np.minimum(np.maximum(times, times[0] + WINDOW_SECONDS), times[-1] - WINDOW_SECONDS)
    distances = np.abs(times - centres[:, None])
    windows = distances <= WINDOW_SECONDS
    speeds = _fit_slopes(x, times, windows) / heights
    # The height oscillates with each step, so growth needs a longer window.
    growth = _fit_slopes(np.log(heights), times, distances <= 2 * WINDOW_SECONDS)
    if (
        np.median(np.abs(speeds)) < MIN_LATERAL_SPEED
        and np.median(np.abs(growth)) > MIN_GROWTH_RATE
    ):
        axial = np.where(growth > 0, _Heading.TOWARDS, _Heading.AWAY)
        return np.where(np.abs(growth) > MIN_GROWTH_RATE / 2, axial, _Heading.STATIONARY)
    weights = windows / windows.sum(axis=1, keepdims=True)
    is_striding = weights @ spans**2 - (weights @ spans) ** 2 > MIN_STRIDE_DEVIATION**2
    headings = np.select(
        [speeds > MIN_LATERAL_SPEED, speeds < -MIN_LATERAL_SPEED, is_striding],
        [_Heading.RIGHT, _Heading.LEFT, _Heading.TREADMILL],
        _Heading.STATIONARY,
    )
    # A camera that follows a walker cancels their speed at times, but the walk goes on.
    for start, stop in pairwise(np.flatnonzero(np.diff(headings)) + 1):
        before, current, after = headings[[start - 1, start, stop]]
        if current == _Heading.TREADMILL and before == after != _Heading.STATIONARY:
            headings[start:stop] = before
    return headings


def _measure_body(tracked: TrackedDetection) -> tuple[float, int, float]:
    """The torso's x, the height, and the span of the lower legs in heights."""
    mask = tracked.detection.mask
    leg_columns = np.flatnonzero(mask[3 * len(mask) // 4 :].any(axis=0))
    return tracked.detection.locate_torso(), len(mask), np.ptp(leg_columns) / len(mask)


def _fit_slopes(values: np.ndarray, times: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """The least-squares rate of change of `values` within each row of boolean `windows`."""
    offsets = windows * (times - (windows @ times / windows.sum(axis=1))[:, None])
    return offsets @ values / np.maximum((offsets**2).sum(axis=1), 1e-9)


def _split_runs(
    detections: list[TrackedDetection], breaks: np.ndarray
) -> list[list[TrackedDetection]]:
    """Split `detections` after each index at which `breaks` is true."""
    starts = [0, *(np.flatnonzero(breaks) + 1), len(detections)]
    return [detections[start:stop] for start, stop in pairwise(starts) if start < stop]


def _get_duration(detections: list[TrackedDetection]) -> float:
    return detections[-1].time - detections[0].time
