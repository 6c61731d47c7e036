"""Linking detections into tracks. Where a link is ambiguous, a track is split."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import combinations, count, pairwise
from typing import NamedTuple

import numpy as np

from gaitpipe.silhouettes.video.detections import STRIDE_WIDTH, Box, TrackedDetection
from gaitpipe.silhouettes.video.errors import REASON_CROWDED

MAX_SEGMENT_FRAMES = 400  # A longer track is yielded in segments, which bounds memory.
MIN_DETECTIONS, MIN_SECONDS = 5, 0.27  # A shorter track is a false detection.
MIN_PARTIAL_SECONDS = 1.0  # At the edge of the frame, a shadow or a limb can pass for a person.
# Seconds for which a track outlives its last detection.
TIMEOUT = 0.35
COLOUR_TIMEOUT = 1.5  # Its colours can confirm a link, as behind a post.
OCCLUSION_TIMEOUT = 2.0  # It was last detected next to another person.
HISTORY_SECONDS = 0.8  # The velocity is fitted to about one gait cycle.
MAX_COST = 12.0  # The gate on a link's squared standardised residual.
MIN_MARGIN = 2.0  # The cost by which a link must beat the alternative.
# Two tracks that overlap this much keep their numbers only if their speeds differ by this many body
# heights per second, or their colours by this many deviations.
AMBIGUOUS_IOU, MIN_CROSSING_SPEED, MIN_COLOUR_DISTANCE = 0.35, 0.7, 2.0
COLOUR_BANDS, COLOUR_DEVIATION = 4, 16.0  # The deviation is in levels of 255.


class _State(NamedTuple):
    """The measurements of one detection, in pixels and seconds."""

    time: float
    x: float
    top: float
    bottom: float
    area: float
    """In squared body heights."""
    colours: np.ndarray | None
    """(COLOUR_BANDS, 3): the mean RGB of each horizontal band of the mask."""
    whole: bool


class _Track:
    def __init__(self, states: Iterable[_State], detections: list[TrackedDetection]) -> None:
        self.track_id = 0
        self.detections = detections
        """Those that have not been yielded."""
        self.states = deque(states, maxlen=40)
        self.start_time, self.colours = self.states[0].time, self.states[-1].colours
        self.is_crowded = detections[-1].crowded
        self.ambiguous_time: float | None = None
        """The last time at which it may have been exchanged with another track."""
        self._fit_motion()

    def append(self, state: _State, detection: TrackedDetection) -> None:
        self.states.append(state)
        self.detections.append(detection)
        self.is_crowded = detection.crowded
        if self.colours is not None and state.colours is not None:
            rate = max(1 / len(self.states), 0.03 if detection.crowded else 0.15)
            self.colours = self.colours + rate * (state.colours - self.colours)
        self._fit_motion()

    def _fit_motion(self) -> None:
        self.time = self.states[-1].time
        recent = [state[:5] for state in self.states if self.time - state.time <= HISTORY_SECONDS]
        times, x, top, bottom, area = np.array(recent, float).T
        self.height, self.area = float(np.median(bottom - top)), float(area.max())
        self._duration = float(np.ptp(times))
        offsets = times - times.mean()
        # The ridge terms shrink the velocities of a short history, the noisier vertical one more.
        self.velocity_x = float(x @ offsets / (offsets @ offsets + 0.001))
        self._velocity_y = float((top + bottom) / 2 @ offsets / (offsets @ offsets + 0.05))
        self._x = float(x[-3:].mean() + self.velocity_x * (self.time - times[-3:].mean()))
        self._y = float(np.median((top + bottom) / 2 - self._velocity_y * (times - self.time)))

    def predict_box(self, time: float) -> Box:
        x = self._x + self.velocity_x * (time - self.time)
        y = self._y + self._velocity_y * (time - self.time)
        return Box(y - self.height / 2, x, y + self.height / 2, x).widen(STRIDE_WIDTH)

    def compute_cost(self, state: _State) -> float:
        """Return twice the negative log-likelihood of a link, or infinity outside the gate."""
        elapsed, box = state.time - self.time, self.predict_box(state.time)
        # The velocity of a new track is unknown.
        spread = 1 + elapsed * (2.5 if self._duration > 0.25 else 10)
        across = (state.x - (box.left + box.right) / 2) / (0.08 * spread * self.height)
        # A mask that lacks the head or the legs still has one end in the right position.
        down = min(abs(state.top - box.top), abs(state.bottom - box.bottom))
        down /= 0.05 * spread * self.height
        scale = np.log((state.bottom - state.top) / self.height) / 0.25
        cost = across**2 + down**2 + scale**2
        if self.colours is not None and state.colours is not None:
            colour_cost = _compare_colours(self.colours, state.colours) ** 2
            # The colours of a partial mask are unreliable, but only similar ones bridge a gap.
            is_reliable = elapsed > 0.15 or (state.whole and self.states[-1].whole)
            cost += colour_cost if is_reliable else min(colour_cost, 6)
        return float(cost + 4 * np.log(spread)) if cost < MAX_COST else np.inf

    def has_expired(self, time: float) -> bool:
        timeout = TIMEOUT
        if not self.track_id:
            timeout = 0.25 if len(self.states) > 1 else TIMEOUT
        elif self.is_crowded:
            timeout = OCCLUSION_TIMEOUT
        elif self.colours is not None and self.states[-1].whole:
            timeout = COLOUR_TIMEOUT
        return abs(time - self.time) > timeout

    def label_detections(self) -> list[TrackedDetection]:
        return [detection._replace(track_id=self.track_id) for detection in self.detections]


def link_detections(
    frames: Iterable[list[TrackedDetection]], skipped: Counter[str]
) -> Iterator[list[TrackedDetection]]:
    """Link each frame's detections into tracks.

    Parameters
    ----------
    frames : iterable of list of TrackedDetection
        The detections of each frame, in order.
    skipped : Counter
        Counts under `REASON_CROWDED` the detections that could belong to either of two tracks.

    Yields
    ------
    list of TrackedDetection
        A track when it ends, with `track_id` and `crowded` set. A long track comes in consecutive
        segments of `MAX_SEGMENT_FRAMES` detections.
    """
    tracks: list[_Track] = []
    track_ids = count(1)
    for detections in filter(None, frames):
        time = detections[0].time
        ended = [track for track in tracks if track.has_expired(time)]
        tracks = [track for track in tracks if track not in ended]
        skipped.update([REASON_CROWDED] * _extend_tracks(tracks, detections))
        _mark_ambiguous_pairs(tracks, time)
        for index, track in enumerate(tracks):
            if track.time != time:
                continue
            if track.track_id and (successor := _split_off_successor(track)):
                ended.append(track)
                track = tracks[index] = successor
            if not track.track_id and _is_confirmed(track):
                track.track_id = next(track_ids)
                _mark_earlier_occlusion(track, tracks)
            if len(track.detections) >= MAX_SEGMENT_FRAMES:
                yield track.label_detections()
                track.detections = []
        yield from (track.label_detections() for track in ended if _has_output(track))
    yield from (track.label_detections() for track in tracks if _has_output(track))


def _has_output(track: _Track) -> bool:
    return bool(track.track_id and track.detections)


def _is_confirmed(track: _Track) -> bool:
    is_in_view = sum(state.whole for state in track.states) >= 3
    min_seconds = MIN_SECONDS if is_in_view else MIN_PARTIAL_SECONDS
    return len(track.states) >= MIN_DETECTIONS and track.time - track.start_time >= min_seconds


def _extend_tracks(tracks: list[_Track], detections: list[TrackedDetection]) -> int:
    """Add one frame's detections to `tracks`, or start new ones. Return the number left out."""
    time = detections[0].time
    states = [_measure_detection(detection) for detection in detections]
    boxes = [detection.detection.box for detection in detections]
    links = _assign_detections(tracks, states)
    predicted = {track: track.predict_box(time) for track in tracks if track.track_id}
    undetected = [track for track in predicted if track not in links.values()]
    ambiguous_count = 0
    for index, (detection, state, box) in enumerate(zip(detections, states, boxes, strict=True)):
        track = links.get(index)
        occluded = [other for other in undetected if predicted[other].is_near(box)]
        is_merged = track and occluded and state.area > 1.2 * track.area
        if is_merged or (not track and len(occluded) > 1):
            # It shows two people in one mask, or either of two.
            ambiguous_count += 1
            for other in filter(None, [track, *occluded]):
                other.is_crowded = True
            continue
        neighbours = [
            links.get(i) for i, other in enumerate(boxes) if i != index and other.is_near(box)
        ]
        # A lone track that ended before this one started is more probably the same person.
        start = track.start_time if track else time
        neighbours += [other for other in occluded if other.is_crowded or other.time >= start]
        if any(other and other.track_id for other in neighbours):
            detection = detection._replace(crowded=True)
        elif neighbours:
            # An unconfirmed neighbour may be a shadow: the mask is unusable, but nobody is counted.
            detection = detection._replace(detection=detection.detection._replace(whole=False))
        if track:
            track.append(state, detection)
        else:
            tracks.append(_Track([state], [detection]))
    return ambiguous_count


def _assign_detections(tracks: list[_Track], states: list[_State]) -> dict[int, _Track]:
    """Map detection indices to tracks at the least total cost, leaving out ambiguous links."""
    costs = np.array([[track.compute_cost(state) for state in states] for track in tracks])
    rows, columns = np.nonzero(np.isfinite(costs.reshape(len(tracks), len(states))))
    if len(set(rows)) == len(set(columns)) == len(rows):  # No links compete.
        return {int(column): tracks[row] for row, column in zip(rows, columns, strict=True)}
    from scipy.optimize import linear_sum_assignment

    unlinked_cost = MAX_COST + 8
    # A false detection's track must not take a person from a confirmed track.
    costs += [[0 if track.track_id else MIN_MARGIN] for track in tracks]
    costs = np.minimum(costs, unlinked_cost)
    rows, columns = linear_sum_assignment(costs)
    column_of = dict(zip(rows.tolist(), columns.tolist(), strict=True))

    def compute_exchange_cost(row: int, rival: int) -> float:
        column = column_of.get(rival)
        return 0 if column is None else costs[row, column] - costs[rival, column]

    links = {}
    for row, column in column_of.items():
        # The increase in cost if the track exchanged detections with another confirmed track.
        margins = [
            costs[rival, column] - costs[row, column] + compute_exchange_cost(row, rival)
            for rival, track in enumerate(tracks)
            if rival != row and track.track_id and costs[rival, column] < unlinked_cost
        ]
        is_clear = not tracks[row].track_id or min(margins, default=np.inf) > MIN_MARGIN
        if costs[row, column] < unlinked_cost and is_clear:
            links[column] = tracks[row]
    return links


def _mark_ambiguous_pairs(tracks: list[_Track], time: float) -> None:
    """Mark tracks that coincide, if neither their velocities nor their colours tell them apart."""
    boxes = {track: track.predict_box(time) for track in tracks if track.track_id}
    for first, second in combinations(boxes, 2):
        if boxes[first].compute_iou(boxes[second]) < AMBIGUOUS_IOU:
            continue
        is_crossing = abs(first.velocity_x - second.velocity_x) > MIN_CROSSING_SPEED * first.height
        is_distinct = (
            first.colours is not None
            and second.colours is not None
            and _compare_colours(first.colours, second.colours) > MIN_COLOUR_DISTANCE
        )
        if not (is_crossing or is_distinct):
            first.ambiguous_time = second.ambiguous_time = time


def _split_off_successor(track: _Track) -> _Track | None:
    """Move the latest detections to a new track, if they may show another person."""
    states = list(track.states)
    length = max(sum(track.time - state.time < 0.3 for state in states), MIN_DETECTIONS)
    if len(states) < length or len(track.detections) < length:
        return None
    before, after = states[-2 * length : -length], states[-length:]
    has_parted = track.ambiguous_time is not None and after[0].time > track.ambiguous_time
    if has_parted or (len(before) == length and _is_discontinuous(before, after, track.height)):
        track.detections, moved = track.detections[:-length], track.detections[-length:]
        return _Track(after, moved)
    return None


def _is_discontinuous(before: list[_State], after: list[_State], height: float) -> bool:
    """Whether the direction, the height or the colours change faster than one person's can."""
    (velocity_before, heights_before), (velocity_after, heights_after) = (
        (
            (states[-1].x - states[0].x) / (states[-1].time - states[0].time) / height,
            [state.bottom - state.top for state in states],
        )
        for states in (before, after)
    )
    is_whole = before[-1].whole and after[0].whole
    direction = np.sign(velocity_before)
    # At the side of the frame, any reversal may be one person leaving and another entering.
    if min(abs(velocity_before), -direction * velocity_after) > (0.4 if is_whole else 0.1):
        return direction * before[-1].x >= max(direction * state.x for state in after)
    if not all(state.whole for state in before + after):
        return False
    steps = np.abs(np.diff(np.log(heights_before + heights_after)))
    height_step = steps[len(before) - 1]
    if height_step > 0.08 and height_step > 3 * np.sort(steps)[-2]:
        return True
    if before[0].colours is None:
        return False
    colours = [state.colours for state in before + after]
    steps = np.array([_compare_colours(*pair) for pair in pairwise(colours)])  # type: ignore[arg-type]
    colour_step = steps[len(before) - 1]
    return bool(colour_step > 1 and colour_step > 3 * np.sort(steps)[-2])


def _mark_earlier_occlusion(track: _Track, tracks: list[_Track]) -> None:
    """Mark the detections of others that a new track was behind, by extrapolating it backwards."""
    start = track.start_time
    for other in tracks:
        if other is track or not other.track_id or other.time < start:
            continue
        for index in reversed(range(len(other.detections))):
            detection = other.detections[index]
            if track.predict_box(detection.time).is_near(detection.detection.box):
                other.detections[index] = detection._replace(crowded=True)
            elif detection.time < start:
                break
            if detection.time < start - OCCLUSION_TIMEOUT:
                break


def _measure_detection(tracked: TrackedDetection) -> _State:
    detection, colours = tracked.detection, None
    height = len(detection.mask)
    if tracked.thumbnail is not None:
        step = round(height / len(tracked.thumbnail))
        mask = detection.mask[::step, ::step]
        starts = np.arange(COLOUR_BANDS) * len(mask) // COLOUR_BANDS
        sums = np.add.reduceat(
            np.einsum("ij,ijk->ik", mask, tracked.thumbnail, dtype=float), starts
        )
        colours = sums / np.maximum(np.add.reduceat(mask.sum(axis=1), starts), 1)[:, None]
    area = np.count_nonzero(detection.mask) / height**2
    x, top = detection.locate_torso(), detection.top
    return _State(tracked.time, x, top, top + height, area, colours, detection.whole)


def _compare_colours(first: np.ndarray, second: np.ndarray) -> float:
    """The root mean square difference, in units of `COLOUR_DEVIATION`."""
    return float(np.sqrt(np.mean((first - second) ** 2))) / COLOUR_DEVIATION
