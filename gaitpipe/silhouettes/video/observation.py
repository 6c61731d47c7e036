"""Segmenting people in one frame: preparing each crop, and checking the network's output."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from gaitpipe.io.video import VideoFrame
from gaitpipe.silhouettes.video.background import MIN_HEIGHT, Background
from gaitpipe.silhouettes.video.detections import Box, Detection, crop_detection
from gaitpipe.silhouettes.video.motion import Region
from gaitpipe.silhouettes.video.pose import (
    ANKLES,
    DETECTOR_SIZE,
    HIP_CENTRE,
    KNEES,
    LANDMARKER_SIZE,
    NOSE,
    CropBox,
    Pose,
    PoseNetworks,
)

MIN_PRESENCE = 0.5
CROP_SCALE = 1.35  # A crop's side, in body heights.
FADE_STRENGTH = 0.65  # The weight of grey in the static part of a crop.
# A larger crop is tried at these ages of a target, in frames, moved down by this part of its side.
RESCALE_SHIFTS = {3: 0.3, 5: -0.2, 8: 0.3, 15: 0.0}


class Observation(NamedTuple):
    """A detection, with the crop that would fit it."""

    detection: Detection
    body_box: CropBox
    support: float
    """The fraction of the mask that differs from the background by more than a shadow does."""
    is_rescaled: bool = False


class Request(NamedTuple):
    """A crop to segment."""

    key: int
    """Identifies the request within its frame."""
    crop_box: CropBox
    age: int
    """The number of frames for which the person has been followed."""


class FrameObserver:
    """The network calls on one frame. They change no shared state, so any thread can make them."""

    def __init__(
        self, networks: PoseNetworks, frame: VideoFrame, background: Background, target_count: int
    ) -> None:
        self._networks, self._frame, self._background = networks, frame, background
        self._is_crowd = target_count >= 4

    def observe_group(self, requests: list[Request]) -> list[tuple[int, Observation]]:
        """Segment neighbours from the front to the back, erasing each before the next."""
        results: list[tuple[int, Observation]] = []
        for key, crop_box, age in requests:
            occluders = [observation.detection for _, observation in results]
            observation = self.observe(crop_box, occluders, mirror=age % 2 == 1)
            if observation and len(requests) > 1 and not _is_consistent(observation, crop_box):
                continue
            if observation and len(requests) == 1 and age in RESCALE_SHIFTS:
                observation = self._rescale(observation, crop_box, RESCALE_SHIFTS[age])
            if observation and not is_duplicate(observation.detection, occluders):
                results.append((key, observation))
        return results

    def observe_region(self, region: Region, known: Sequence[Detection]) -> Observation | None:
        """Segment the person in a moving region, unless it is a shadow or holds nobody."""
        box = region.box
        crop_box = CropBox(region.x, (box.top + box.bottom) / 2, CROP_SCALE * box.height)
        observation = self.observe(crop_box, known)
        return observation if observation and observation.support > 0.35 else None

    def detect_people(self, known: Sequence[Detection]) -> list[CropBox]:
        """Run the detector on the whole frame without `known`, and suppress duplicates."""
        height, width = self._frame.pixels.shape[:2]
        crop_box = CropBox(width / 2, height / 2, max(height, width))
        crop, _ = self._crop_frame(crop_box, DETECTOR_SIZE, known)
        crop_boxes: list[CropBox] = []
        for candidate in self._networks.detect_people(crop, crop_box):
            if not any(is_same_position(candidate, other) for other in crop_boxes):
                crop_boxes.append(candidate)
        return crop_boxes

    def observe(
        self, crop_box: CropBox, occluders: Sequence[Detection] = (), mirror: bool = False
    ) -> Observation | None:
        """Segment the person at the centre of `crop_box`, with `occluders` erased."""
        pixels = self._frame.pixels
        if not MIN_HEIGHT / 2 < crop_box.side < 3 * max(pixels.shape):
            return None
        # Fading at half the network's resolution saves a sixth of the time, for a rougher outline.
        is_reduced = self._is_crowd and crop_box.side <= LANDMARKER_SIZE // 2
        size = LANDMARKER_SIZE // 2 if is_reduced else LANDMARKER_SIZE
        crop, background = self._crop_frame(crop_box, size, occluders)
        pose = self._networks.estimate_pose(_fade_background(crop, background), crop_box, mirror)
        rendered = pose.render_mask() if pose.presence > MIN_PRESENCE else None
        detection = rendered and crop_detection(*rendered, (0, 0, len(pixels), pixels.shape[1]))
        if not detection:
            return None
        bounds = self._background.get_bounds(detection, pixels)
        detection = crop_detection(detection.mask, detection.top, detection.left, bounds)
        if not detection or len(detection.mask) < MIN_HEIGHT:
            return None
        # A person who fills the crop may have the head or the feet outside it.
        is_whole = (
            detection.whole
            and len(detection.mask) < 0.9 * crop_box.side
            and _shows_extremities(pose, detection, Box(*bounds))
        )
        step = size // 64
        mask = pose.logits[::4, ::4] > 0
        support = _measure_support(crop[::step, ::step], background[::step, ::step], mask)
        return Observation(detection._replace(whole=is_whole), pose.get_body_box(), support)

    def _rescale(self, observation: Observation, crop_box: CropBox, shift: float) -> Observation:
        """Try a larger crop: half of someone who is entering can pass for a smaller person."""
        x, y, side = crop_box
        larger = self.observe(CropBox(x, y + shift * side, 1.7 * side))
        if (
            larger
            and len(larger.detection.mask) > 1.2 * len(observation.detection.mask)
            and is_duplicate(observation.detection, [larger.detection])
        ):
            return larger._replace(is_rescaled=True)
        return observation

    def _crop_frame(
        self, crop_box: CropBox, size: int, occluders: Sequence[Detection]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Crop the frame and its background. The networks segment only one person of two."""
        crop = crop_box.crop(self._frame.pixels, size)
        background = crop_box.crop(self._background.pixels, size)
        top, left, side = crop_box.round_corner()
        positions = ((np.arange(size) + 0.5) * side / size).astype(int)
        for occluder in occluders:
            if occluder.box.compute_intersection(Box(top, left, top + side, left + side)):
                margin = len(occluder.mask) // 40 + 1
                mask = ndimage.maximum_filter(np.pad(occluder.mask, margin + 1), 2 * margin + 1)
                mask = mask.take(positions + top - occluder.top + margin + 1, 0, mode="clip")
                mask = mask.take(positions + left - occluder.left + margin + 1, 1, mode="clip")
                crop[mask] = background[mask]
        return crop, background


def is_same_position(first: CropBox, second: CropBox) -> bool:
    """Return whether two crops are centred on one person."""
    side = max(first.side, second.side)
    return abs(first.x - second.x) < 0.12 * side and abs(first.y - second.y) < 0.4 * side


def _is_consistent(observation: Observation, crop_box: CropBox) -> bool:
    """Whether the network segmented the expected person, and not a neighbour or a remnant."""
    x, y, side = observation.body_box
    return (
        np.hypot(x - crop_box.x, y - crop_box.y) < 0.2 * crop_box.side
        and 0.7 < side / crop_box.side < 1.4
        and observation.support > 0.15
    )


def is_duplicate(detection: Detection, others: Sequence[Detection]) -> bool:
    """Return whether the masks of `others` cover most of the mask of `detection`."""
    uncovered = detection.mask.copy()
    for other in others:
        if detection.box.compute_intersection(other.box):
            top, left = other.top - detection.top, other.left - detection.left
            mask = other.mask[max(-top, 0) :, max(-left, 0) :]
            region = uncovered[max(top, 0) :, max(left, 0) :][: len(mask), : mask.shape[1]]
            region &= ~mask[: len(region), : region.shape[1]]
    return bool(np.count_nonzero(uncovered) < 0.5 * np.count_nonzero(detection.mask))


def _shows_extremities(pose: Pose, detection: Detection, bounds: Box) -> bool:
    """Whether the nose and both ankles are inside `bounds`."""
    top, _, bottom, _ = bounds
    y, box = pose.landmarks[:, 1], detection.box
    if y[NOSE] <= top or y[ANKLES].max() >= bottom:
        return False
    # The network tends to shorten cut-off legs to fit, but it still locates the hips and knees.
    # In a whole body they are 0.52 and 0.71 of the height below the top of the head.
    hips, knees = (np.array([y[HIP_CENTRE], y[KNEES].mean()]) - box.top) / box.height
    return bool(bottom - box.bottom > 0.03 * box.height or (hips < 0.57 and knees < 0.79))


def _fade_background(crop: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Fade the static pixels of a crop towards grey, which separates dark from dark.

    The crop is unchanged unless the background explains most of it, as with a fixed camera.
    """
    difference = crop - background
    difference *= difference
    change = np.sqrt(difference @ np.ones(3, np.float32))
    inside = np.sort(change[::4, ::4][background[::4, ::4, 1] > 0])
    if not inside.size or (high := inside[int(0.95 * inside.size)]) <= 3 * inside[inside.size // 2]:
        return crop
    if len(crop) == LANDMARKER_SIZE:
        change = ndimage.uniform_filter(change, 3)
    moving = np.minimum(change / (high / 2), 1) ** 2
    grey = np.float32(0.8)
    return grey + np.repeat(1 - FADE_STRENGTH * (1 - moving), 3).reshape(crop.shape) * (crop - grey)


def _measure_support(crop: np.ndarray, background: np.ndarray, mask: np.ndarray) -> float:
    """The fraction of `mask` that is neither the background nor the background in shadow."""
    ratios = (crop[mask] + 0.02) / (background[mask] + 0.02)
    lowest, highest = ratios.min(axis=1), ratios.max(axis=1)
    is_solid = (lowest < 0.6) | (highest > 1.15) | (highest - lowest > 0.15)
    return bool(np.count_nonzero(is_solid) / max(len(is_solid), 1))
