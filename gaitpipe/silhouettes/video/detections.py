"""Detections: the output of a segmenter and the input of the tracker."""

from typing import NamedTuple

import numpy as np

STRIDE_WIDTH = 0.45  # The width of a walker at full stride, in body heights.


class Box(NamedTuple):
    """A rectangle in pixels. `bottom` and `right` are exclusive."""

    top: float
    left: float
    bottom: float
    right: float

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def width(self) -> float:
        return self.right - self.left

    def widen(self, aspect_ratio: float) -> Box:
        """Return the box widened about its centre to at least `aspect_ratio` times its height."""
        margin = max(aspect_ratio * self.height - self.width, 0) / 2
        return self._replace(left=self.left - margin, right=self.right + margin)

    def compute_intersection(self, other: Box) -> float:
        """Return the area that both boxes cover."""
        height = min(self.bottom, other.bottom) - max(self.top, other.top)
        width = min(self.right, other.right) - max(self.left, other.left)
        return max(height, 0) * max(width, 0)

    def compute_iou(self, other: Box) -> float:
        """Return the intersection over the union."""
        area = self.compute_intersection(other)
        return area / (self.height * self.width + other.height * other.width - area)

    def is_near(self, other: Box) -> bool:
        """Return whether two people's boxes overlap when each is widened to a stride."""
        return self.widen(STRIDE_WIDTH).compute_intersection(other.widen(STRIDE_WIDTH)) > 0


class Detection(NamedTuple):
    """One person's boolean mask, cropped to its bounding box at (`top`, `left`) in the frame."""

    top: int
    left: int
    mask: np.ndarray
    whole: bool
    """False if the person is partly outside the frame."""

    @property
    def box(self) -> Box:
        height, width = self.mask.shape
        return Box(self.top, self.left, self.top + height, self.left + width)

    @property
    def slices(self) -> tuple[slice, slice]:
        """The index of the bounding box in the frame."""
        height, width = self.mask.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)

    def locate_torso(self) -> float:
        """Return the x of the centroid of the upper half, which does not swing with the legs."""
        weights = np.count_nonzero(self.mask[: len(self.mask) // 2 + 1], axis=0)
        return float(self.left + 0.5 + weights @ np.arange(len(weights)) / weights.sum())


class TrackedDetection(NamedTuple):
    """One person in one frame."""

    number: int
    """The frame's number after thinning, from 1."""
    time: float
    """The frame's time in seconds."""
    shape: tuple[int, int]
    """The frame's height and width."""
    detection: Detection
    thumbnail: np.ndarray | None = None
    """The RGB pixels of the bounding box, subsampled by a whole factor."""
    track_id: int = 0
    """Identifies the track within its video, counting from 1. It is 0 before tracking."""
    crowded: bool = False
    """True if another person, visible or occluded, is within a stride."""
    source_number: int = 0
    """The frame's number in the source, from 1, before thinning."""

    def pixels(self) -> np.ndarray:
        """Return a uint8 mask of the frame's shape: 255 on this person and 0 elsewhere."""
        pixels = np.zeros(self.shape, np.uint8)
        pixels[self.detection.slices] = self.detection.mask * np.uint8(255)
        return pixels


Pass = list[TrackedDetection]
"""A stretch of one track in which the person is alone, wholly in view and walking one way."""


def crop_detection(
    mask: np.ndarray, top: int, left: int, bounds: tuple[int, int, int, int]
) -> Detection | None:
    """Crop a mask whose corner is at (`top`, `left`) to its bounding box within `bounds`.

    `bounds` is the top, left, bottom and right of the frame's content. An empty mask gives None.
    """
    min_y, min_x, max_y, max_x = bounds
    mask = mask[
        max(min_y - top, 0) : max(max_y - top, 0), max(min_x - left, 0) : max(max_x - left, 0)
    ]
    rows, columns = np.flatnonzero(mask.any(1)).tolist(), np.flatnonzero(mask.any(0)).tolist()
    if not rows:
        return None
    top, left = max(top, min_y) + rows[0], max(left, min_x) + columns[0]
    mask = mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1].copy()
    height, width = mask.shape
    # Hair and soles may touch the top and the bottom, but nothing may touch a side.
    contact_width = max(mask[0].sum() * (top == min_y), mask[-1].sum() * (top + height == max_y))
    # A torso next to a side has a leg outside, even if the mask does not reach the side.
    side_distance = min(left - min_x, max_x - left - width)
    is_inside = side_distance > 0 and side_distance + width / 2 > 0.15 * height
    return Detection(top, left, mask, bool(is_inside and contact_width < 0.25 * height))
