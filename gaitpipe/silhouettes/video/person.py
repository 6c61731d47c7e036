"""The default segmenter: a pose network on a crop that follows each person."""

import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gaitpipe.io.video import VideoFrame, read_video_frames
from gaitpipe.silhouettes.video.background import Background
from gaitpipe.silhouettes.video.detections import Box, Detection
from gaitpipe.silhouettes.video.motion import Motion, Region, attach_backgrounds
from gaitpipe.silhouettes.video.observation import (
    FrameObserver,
    Observation,
    Request,
    is_duplicate,
    is_same_position,
)
from gaitpipe.silhouettes.video.pose import (
    CropBox,
    PoseNetworks,
)
from gaitpipe.silhouettes.video.weights import fetch_model

MAX_SIDE = 1920  # Pixels. 1080p keeps its resolution, which distant people need.
MAX_PEOPLE = 24  # This leaves room for 20 people and a few false detections.
MAX_REGIONS = 6  # Moving regions that one search tests.
MAX_THREADS = 4
PREFETCH_COUNT = 12
SEARCH_INTERVAL = 0.15  # Seconds between searches for new people.
DETECTOR_INTERVAL = 0.3  # Minimum seconds between runs of the detector.
MAX_RETRY_DELAY = 2.0  # Seconds before a moving region that held no person is tested again.
LOST_TIMEOUT = 0.45  # Seconds for which a crop follows the predicted path of an undetected person.
MAX_PREDICTION_SECONDS = 0.18  # How far ahead of its last detection a crop may be predicted.
STATIC_TIMEOUT = 4.0  # Seconds without motion after which a person is no longer followed.


def segment_people(path: Path) -> Iterator[tuple[VideoFrame, list[Detection]]]:
    """Yield each frame of a video with the people in it."""
    networks = PoseNetworks(fetch_model())
    with ThreadPoolExecutor(min(os.process_cpu_count() or 1, MAX_THREADS)) as pool:
        segmenter = _PersonSegmenter(networks, pool)
        pending: deque[_PendingFrame] = deque()
        frames = _prefetch_frames(read_video_frames(path, max_side=MAX_SIDE))
        for frame, background in attach_backgrounds(frames):
            while len(pending) > segmenter.get_pipeline_depth(frame.time):
                yield segmenter.finish_frame(pending.popleft())
            pending.append(segmenter.start_frame(frame, background))
        yield from map(segmenter.finish_frame, pending)


def _prefetch_frames(frames: Iterator[VideoFrame]) -> Iterator[VideoFrame]:
    """Decode in another thread, up to `PREFETCH_COUNT` frames ahead."""
    with ThreadPoolExecutor(1) as decoder:
        futures = deque(decoder.submit(next, frames, None) for _ in range(PREFETCH_COUNT))
        while frame := futures.popleft().result():
            futures.append(decoder.submit(next, frames, None))
            yield frame


@dataclass(eq=False)
class _Target:
    """An alpha-beta filter of one person's crop. Identities are the tracker's concern."""

    crop_box: CropBox
    time: float
    motion_time: float
    velocity_x: float = 0.0
    velocity_y: float = 0.0
    detection_count: int = 1
    crop_count: int = 1

    def predict_crop(self, time: float) -> CropBox:
        x, y, side = self.crop_box
        elapsed = time - self.time
        return CropBox(x + self.velocity_x * elapsed, y + self.velocity_y * elapsed, side)

    def update(self, observation: Observation, time: float) -> None:
        x, y, side = self.predict_crop(time)
        observed, elapsed = observation.body_box, time - self.time
        # The vertical position and the side are damped: a crop that jumps cuts off the legs.
        min_gain = 1.0 if observation.is_rescaled else 1 / self.detection_count
        gain, side_gain = max(min(elapsed / 0.13, 0.6), min_gain), max(0.3, min_gain)
        self.velocity_x += (observed.x - x) / max(2 * elapsed, 0.15)
        self.velocity_y += (observed.y - y) / max(2 * elapsed, 0.6) * (not observation.is_rescaled)
        self.crop_box = CropBox(
            observed.x, y + gain * (observed.y - y), side + side_gain * (observed.side - side)
        )
        self.time = time
        self.detection_count += 1


class _PendingFrame(NamedTuple):
    frame: VideoFrame
    background: Background
    targets: tuple[_Target, ...]
    jobs: list[Future[list[tuple[int, Observation]]]]
    """Each gives observations with their indices in `targets`."""


class _Rejection(NamedTuple):
    box: Box
    retry_time: float
    delay: float


class _PersonSegmenter:
    """Schedules the network calls for one video. The result is the same for any thread count."""

    def __init__(self, networks: PoseNetworks, pool: ThreadPoolExecutor) -> None:
        self._networks, self._pool = networks, pool
        self._targets: list[_Target] = []
        self._rejections: list[_Rejection] = []
        self._motion: Motion | None = None
        self._search_time = self._detector_time = -np.inf

    def get_pipeline_depth(self, time: float) -> int:
        """Return how many earlier frames may be unfinished when the frame at `time` starts.

        A crop is predictable a few frames ahead, so one person's frames can run in parallel.
        """
        is_predictable = all(
            target.detection_count > 3 and time - target.time < MAX_PREDICTION_SECONDS
            for target in self._targets
        )
        return 2 if is_predictable and len(self._targets) in (1, 2) else 0

    def start_frame(self, frame: VideoFrame, background: Background) -> _PendingFrame:
        requests = []
        for index, target in enumerate(self._targets):
            target.crop_count += 1
            requests.append(Request(index, target.predict_crop(frame.time), target.crop_count))
        if requests:
            _ = background.content_box  # Computed here once, and not in each thread.
        observer = FrameObserver(self._networks, frame, background, len(self._targets))
        jobs = [
            self._pool.submit(observer.observe_group, group) for group in _group_requests(requests)
        ]
        return _PendingFrame(frame, background, tuple(self._targets), jobs)

    def finish_frame(self, pending: _PendingFrame) -> tuple[VideoFrame, list[Detection]]:
        frame, background, targets, jobs = pending
        detections = []
        for index, observation in (result for job in jobs for result in job.result()):
            targets[index].update(observation, frame.time)
            detections.append(observation.detection)
        self._targets = [target for target in self._targets if _is_active(target, frame)]
        if frame.time - self._search_time >= SEARCH_INTERVAL:
            self._search_time = frame.time
            self._search_frame(frame, background, detections)
        return frame, detections

    def _search_frame(
        self, frame: VideoFrame, background: Background, detections: list[Detection]
    ) -> None:
        """Start a target for each new person, and append their detection to `detections`."""
        motion = self._motion = Motion(frame.pixels, background, self._motion)
        if not motion.recent.any():
            return
        for target in self._targets:
            if motion.contains_motion(_get_body_bounds(target.predict_crop(frame.time))):
                target.motion_time = frame.time
        observer = FrameObserver(self._networks, frame, background, len(self._targets))
        regions = [
            region
            for region in motion.find_regions(detections)
            if self._get_rejection(region.box).retry_time <= frame.time
        ][: min(MAX_REGIONS, MAX_PEOPLE - len(self._targets))]
        known = tuple(detections)
        observations = list(
            self._pool.map(lambda item: observer.observe_region(item, known), regions)
        )
        rejected = [
            region
            for region, observation in zip(regions, observations, strict=True)
            if not self._add_target(observation, frame.time, detections)
        ]
        self._record_rejections(rejected, frame.time)
        # A moving camera, a treadmill or a dim scene gives large regions that are not a person.
        min_height = len(frame.pixels) / 4 if self._targets else 0
        is_unexplained = any(region.box.height > min_height for region in rejected)
        if is_unexplained and frame.time - self._detector_time >= DETECTOR_INTERVAL:
            self._detector_time = frame.time
            for crop_box in self._pool.submit(observer.detect_people, tuple(detections)).result():
                if len(self._targets) < MAX_PEOPLE:
                    job = self._pool.submit(observer.observe, crop_box, detections)
                    self._add_target(job.result(), frame.time, detections)

    def _add_target(
        self, observation: Observation | None, time: float, detections: list[Detection]
    ) -> bool:
        if observation is None or is_duplicate(observation.detection, detections):
            return False
        detections.append(observation.detection)
        # It supersedes the crop of a person who was lost at this position.
        self._targets = [
            target
            for target in self._targets
            if target.time == time
            or not is_same_position(target.predict_crop(time), observation.body_box)
        ]
        self._targets.append(_Target(observation.body_box, time, time))
        return True

    def _get_rejection(self, box: Box) -> _Rejection:
        matches = (item for item in reversed(self._rejections) if item.box.compute_iou(box) > 0.5)
        return next(matches, _Rejection(box, -np.inf, SEARCH_INTERVAL / 4))

    def _record_rejections(self, regions: list[Region], time: float) -> None:
        """Back off exponentially from regions such as foliage, which move and hold no person."""
        for region in regions:
            delay = min(2 * self._get_rejection(region.box).delay, MAX_RETRY_DELAY)
            self._rejections.append(_Rejection(region.box, time + delay, delay))
        self._rejections = [item for item in self._rejections if item.retry_time > time - 1]


def _is_active(target: _Target, frame: VideoFrame) -> bool:
    x, y, _ = target.predict_crop(frame.time)
    height, width = frame.pixels.shape[:2]
    timeout = min(LOST_TIMEOUT, 0.06 * target.detection_count)
    return frame.time - target.motion_time < STATIC_TIMEOUT and (
        target.time == frame.time
        or (frame.time - target.time < timeout and 0 < x < width and 0 < y < height)
    )


def _get_body_bounds(crop_box: CropBox) -> Box:
    x, y, side = crop_box
    return Box(y - 0.4 * side, x - 0.2 * side, y + 0.4 * side, x + 0.2 * side)


def _group_requests(requests: list[Request]) -> list[list[Request]]:
    """Group the crops that can show each other's person. Those lowest in the frame come first."""
    groups: list[list[Request]] = []
    for request in requests:
        bounds = _get_body_bounds(request.crop_box).widen(0.7)
        merged, separate = [request], []
        for group in groups:
            others = (_get_body_bounds(other.crop_box).widen(0.7) for other in group)
            if any(map(bounds.compute_intersection, others)):
                merged += group
            else:
                separate.append(group)
        groups = [*separate, merged]
    for group in groups:
        group.sort(key=lambda request: -_get_body_bounds(request.crop_box).bottom)
    return sorted(groups, key=len, reverse=True)
