"""Median backgrounds, and the correlation paper's segmenter, which subtracts them."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from scipy import ndimage

from gaitpipe.io.video import VideoFrame, find_content_box, read_video_frames
from gaitpipe.silhouettes.video.detections import Detection, crop_detection

SAMPLE_COUNT, SAMPLE_INTERVAL = 25, 6  # A background is the median of about six seconds.
MIN_DIFFERENCE = 0.002  # The difference function of levels 128 and 142.
MIN_HEIGHT = 32  # Pixels.
MAX_CANVAS_DEVIATION = 3  # Levels of 255.


class Background:
    """The per-pixel median of RGB frames. It is computed when it is first read."""

    def __init__(self, samples: Sequence[np.ndarray]) -> None:
        self._samples = samples

    @cached_property
    def pixels(self) -> np.ndarray:
        return compute_median(self._samples)

    @cached_property
    def content_box(self) -> tuple[int, int, int, int]:
        """The top, left, bottom and right of the frame without its letterbox bars."""
        top, left, bottom, right = find_content_box(self.pixels)
        # A small picture on a flat canvas has no edge along most of a row or column.
        green = self.pixels[top:bottom, left:right, 1]
        level = int(green[0, 0])
        is_textured = (green < max(level - MAX_CANVAS_DEVIATION, 0)) | (
            green > min(level + MAX_CANVAS_DEVIATION, 255)
        )
        rows, columns = (np.flatnonzero(is_textured.any(axis)).tolist() for axis in (1, 0))
        if not rows or is_textured[[0, -1]].any() or is_textured[:, [0, -1]].any():
            return top, left, bottom, right
        return top + rows[0], left + columns[0], top + rows[-1] + 1, left + columns[-1] + 1

    def get_bounds(self, detection: Detection, pixels: np.ndarray) -> tuple[int, int, int, int]:
        """Return the box outside which a person detected in the frame `pixels` is invisible."""
        height, width = pixels.shape[:2]
        top, left, bottom, right = self.content_box
        if (bottom - top, right - left) == (height, width):
            return 0, 0, height, width
        # Compression blurs the edge of a bar.
        margin = len(detection.mask) // 30 + 2
        y, x = np.ogrid[detection.slices]
        distance = np.maximum(np.maximum(top - y, y - bottom), np.maximum(left - x, x - right))
        is_outside = detection.mask & (distance > margin)
        frame, background = (image[detection.slices][is_outside] for image in (pixels, self.pixels))
        changes = np.abs(frame - background.astype(int)).max(axis=1, initial=0)
        if np.count_nonzero(changes > 20) > 0.003 * len(detection.mask) ** 2:
            return 0, 0, height, width  # The person is visible in front of it: it is a plain wall.
        return top, left + margin * (left > 0), bottom, right - margin * (right < width)


def segment_by_background(path: Path) -> Iterator[tuple[VideoFrame, list[Detection]]]:
    """Yield each frame of a video with its moving regions. A second reader samples ahead."""
    upcoming = (frame.pixels for frame in read_video_frames(path, every=SAMPLE_INTERVAL))
    samples: deque[np.ndarray] = deque(maxlen=SAMPLE_COUNT)
    for index, frame in enumerate(read_video_frames(path)):
        if index % (SAMPLE_COUNT * SAMPLE_INTERVAL) == 0:
            samples.extend(islice(upcoming, SAMPLE_COUNT))
            background = Background(list(samples) or [frame.pixels])
        # The function is quadratic near 0; its root keeps dim body parts above the threshold.
        change = np.sqrt(compute_difference(frame.pixels, background.pixels))
        threshold = max(compute_otsu_threshold(change), MIN_DIFFERENCE**0.5)
        components = find_components(ndimage.uniform_filter(change, 3) > threshold)
        clipped = (
            crop_detection(
                item.mask, item.top, item.left, background.get_bounds(item, frame.pixels)
            )
            for item in components
            if _is_solid(item.mask)
        )
        yield frame, [detection for detection in clipped if detection]


def _is_solid(mask: np.ndarray) -> bool:
    """Whether a component has the area of a person. Noise along edges is thin or sparse."""
    return bool(np.count_nonzero(mask) > max(0.06 * len(mask) ** 2, 0.15 * mask.size))


def compute_median(images: Sequence[np.ndarray]) -> np.ndarray:
    """Return the upper median of up to 255 uint8 images.

    A binary search over the bits, in strips that fit the processor's cache, is faster than sorting.
    """
    median = np.zeros_like(images[0])
    strip_height = 2**15 // median[0].size + 1
    for top in range(0, len(median), strip_height):
        rows = slice(top, top + strip_height)
        strips = np.stack([image[rows] for image in images])
        for bit in np.uint8([128, 64, 32, 16, 8, 4, 2, 1]):  # type: ignore[arg-type, attr-defined]
            lower_count = (strips < median[rows] + bit).view(np.uint8).sum(0, np.uint8)
            median[rows] += (lower_count <= len(images) // 2) * bit
    return median


def compute_difference(pixels: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Return 1 − 2√((a+1)(b+1)) / (a+b+2) · 2√((256−a)(256−b)) / (512−a−b), averaged over RGB."""
    pairs = pixels.astype(np.uint16) << 8 | background
    return _make_difference_table().take(pairs) @ np.full(3, 1 / 3, np.float32)


@cache
def _make_difference_table() -> np.ndarray:
    a, b = np.ogrid[:256, :256]
    numerator = 4 * np.sqrt((a + 1) * (b + 1) * (256 - a) * (256 - b))
    return (1 - numerator / ((a + b + 2) * (512 - a - b))).astype(np.float32)


def compute_otsu_threshold(values: np.ndarray) -> float:
    """Return the threshold for values from 0 to 1 that maximises the between-class variance."""
    counts = np.bincount((values * 255).astype(np.uint8).ravel(), minlength=256)
    edges = np.arange(257) / 255
    weight, moment = np.cumsum(counts) / values.size, np.cumsum(counts * edges[1:]) / values.size
    variance = (moment[-1] * weight - moment) ** 2 / np.maximum(weight * (1 - weight), 1e-12)
    return float(edges[1 + variance.argmax()])


def find_components(foreground: np.ndarray) -> list[Detection]:
    """Find the regions of a boolean mask that are tall enough to be people, largest first."""
    # Vertically stacked components are one person, split by a collar or a belt.
    joined = ndimage.maximum_filter(foreground, (len(foreground) // 12 + 1, 3))
    labels, _ = ndimage.label(joined)
    bounds = 0, 0, len(foreground), foreground.shape[1]
    detections = []
    for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        mask = foreground[rows, columns] & (labels[rows, columns] == label)
        detection = crop_detection(mask, rows.start, columns.start, bounds)
        if detection and len(detection.mask) >= MIN_HEIGHT:
            detections.append(detection)
    detections.sort(key=lambda detection: -detection.mask.sum())
    return [item for item in detections if item.mask.sum() > 0.15 * detections[0].mask.sum()]
