"""Google's two BlazePose networks, run by LiteRT on square crops of a frame."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.video_errors import require_video_extra
from gaitpipe.silhouettes.video.weights import PoseModel

DETECTOR_SIZE, LANDMARKER_SIZE = 224, 256
LANDMARK_COUNT = 39
NOSE, KNEES, ANKLES, HIP_CENTRE, _CIRCLE_POINT = 0, [25, 26], [27, 28], 33, 34
# The detector predicts offsets from the cell centres of three grids, with several anchors a cell.
_ANCHORS = np.concatenate(
    [
        np.repeat((np.indices((cells, cells))[::-1].reshape(2, -1).T + 0.5) / cells, count, axis=0)
        for cells, count in ((28, 2), (14, 2), (7, 6))
    ]
)
_DETECTOR_OUTPUTS = (len(_ANCHORS), 12), (len(_ANCHORS), 1)
_LANDMARKER_OUTPUTS = (5 * LANDMARK_COUNT,), (1,), (LANDMARKER_SIZE, LANDMARKER_SIZE, 1)
_STDERR_LOCK = threading.Lock()


class CropBox(NamedTuple):
    """A square given by its centre and side, in pixels. It may extend outside the frame."""

    x: float
    y: float
    side: float

    def round_corner(self) -> tuple[int, int, int]:
        """Return the top, the left and the side in whole pixels."""
        top, left = round(self.y - self.side / 2), round(self.x - self.side / 2)
        return top, left, max(round(self.side), 1)

    def crop(self, pixels: np.ndarray, size: int) -> np.ndarray:
        """Return float32 (size, size, 3) from 0 to 1. It is 0 outside the RGB frame `pixels`."""
        top, left, side = self.round_corner()
        if side >= 1.5 * size:
            return _sample_grid(pixels, top, left, side, size)
        inside = pixels[max(top, 0) : max(top + side, 0), max(left, 0) : max(left + side, 0)]
        if not inside.size:
            return np.zeros((size, size, 3), np.float32)
        image = Image.fromarray(inside)
        if image.size != (side, side):
            image = image.crop((min(left, 0), min(top, 0), min(left, 0) + side, min(top, 0) + side))
        kernel = Image.Resampling.BICUBIC if side < size else Image.Resampling.HAMMING
        return np.asarray(image.resize((size, size), kernel)) * np.float32(1 / 255)

    def locate(self, points: np.ndarray) -> np.ndarray:
        """Convert (..., 2) x and y from fractions of the crop to pixels of the frame."""
        top, left, side = self.round_corner()
        return points * side + (left, top)


class Pose(NamedTuple):
    """The landmark network's output for one crop."""

    presence: float
    """The probability that the crop shows a person."""
    logits: np.ndarray
    """(256, 256), positive on the person."""
    landmarks: np.ndarray
    """(39, 2): x and y in pixels of the frame, extrapolated where they are outside it."""
    crop_box: CropBox

    def get_body_box(self) -> CropBox:
        """Return the crop in which the network segments this person best."""
        return _make_body_box(*self.landmarks[[HIP_CENTRE, _CIRCLE_POINT]])

    def render_mask(self) -> tuple[np.ndarray, int, int] | None:
        """Return the mask at the frame's resolution with its top and left, or None if empty."""
        labels, count = ndimage.label(self.logits > 0)
        if not count:
            return None
        # Small components would widen the box, so that it touched an edge or another person.
        areas = np.bincount(labels.ravel())
        is_noise = areas < 0.05 * areas[1:].max()
        logits = np.where(is_noise[labels], -self.logits, self.logits) if count > 1 else self.logits
        top, left, side = self.crop_box.round_corner()
        scale = side / LANDMARKER_SIZE
        # Only the bounding box is upsampled.
        (first_row, last_row), (first_column, last_column) = (
            np.clip(scale * (np.flatnonzero((logits > 0).any(axis))[[0, -1]] + (-1, 3)), 0, side)
            .astype(int)
            .tolist()
            for axis in (1, 0)
        )
        size = last_column - first_column, last_row - first_row
        if min(size) < 1:
            return None
        box = tuple(
            min(edge / scale, LANDMARKER_SIZE)
            for edge in (first_column, first_row, last_column, last_row)
        )
        resized = Image.fromarray(logits).resize(size, Image.Resampling.BILINEAR, box)  # type: ignore[arg-type]
        return np.asarray(resized) > 0, top + first_row, left + first_column


class PoseNetworks:
    """Both networks. Each thread that runs one gets an interpreter of its own."""

    def __init__(self, model: PoseModel) -> None:
        self._model = model
        self._local = threading.local()

    def detect_people(self, crop: np.ndarray, crop_box: CropBox) -> list[CropBox]:
        """Return a body box for each person in a 224×224 crop, best first, with duplicates."""
        offsets, logits = self._run_network("detector", 2 * crop - 1, _DETECTOR_OUTPUTS)
        indices = np.flatnonzero(logits > 0)
        indices = indices[np.argsort(-logits[indices, 0], kind="stable")]
        points = offsets[indices, 4:8].reshape(-1, 2, 2) / DETECTOR_SIZE + _ANCHORS[indices, None]
        return [_make_body_box(*pair) for pair in crop_box.locate(points)]

    def estimate_pose(self, crop: np.ndarray, crop_box: CropBox, mirror: bool = False) -> Pose:
        """Estimate the pose and mask of the person at the centre of a crop, enlarged to 256×256.

        With `mirror`, the network sees the mirror image, and its output is mirrored back.
        """
        if len(crop) != LANDMARKER_SIZE:
            whole = CropBox(len(crop) / 2, len(crop) / 2, len(crop))
            crop = whole.crop((255 * crop + 0.5).astype(np.uint8), LANDMARKER_SIZE)
        step = -1 if mirror else 1
        landmarks, presence, logits = self._run_network(
            "landmarker", crop[:, ::step], _LANDMARKER_OUTPUTS
        )
        landmarks = landmarks.reshape(LANDMARK_COUNT, 5)
        points = crop_box.locate(landmarks[:, :2] / LANDMARKER_SIZE * (step, 1) + (mirror, 0))
        return Pose(float(presence[0]), logits[:, ::step, 0], points, crop_box)

    def _run_network(
        self, name: str, crop: np.ndarray, output_shapes: Iterable[tuple[int, ...]]
    ) -> list[np.ndarray]:
        if name not in vars(self._local):
            try:
                network = _Network(getattr(self._model, name), crop.shape, output_shapes)
            except (KeyError, RuntimeError, ValueError) as error:
                raise GaitpipeError(
                    f"The {name} network in {self._model.directory} is damaged, or lacks "
                    "BlazePose's input and output shapes. Replace the model's files, or remove "
                    "them to download the model."
                ) from error
            setattr(self._local, name, network)
        return getattr(self._local, name)(crop)


class _Network:
    """An interpreter whose tensors are selected by shape: their order varies between releases."""

    def __init__(
        self, content: bytes, input_shape: tuple[int, ...], output_shapes: Iterable[tuple[int, ...]]
    ) -> None:
        with require_video_extra():
            from ai_edge_litert.interpreter import Interpreter

        self._interpreter = Interpreter(model_content=content, num_threads=1)
        with _discard_stderr():
            self._interpreter.allocate_tensors()
        inputs, outputs = (
            {tuple(tensor["shape"][1:]): tensor["index"] for tensor in tensors}
            for tensors in (
                self._interpreter.get_input_details(),
                self._interpreter.get_output_details(),
            )
        )
        self._input = inputs[input_shape]
        self._outputs = [outputs[shape] for shape in output_shapes]

    def __call__(self, crop: np.ndarray) -> list[np.ndarray]:
        self._interpreter.set_tensor(self._input, np.ascontiguousarray(crop[None], np.float32))
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index)[0] for index in self._outputs]


@contextmanager
def _discard_stderr() -> Iterator[None]:
    """Redirect file descriptor 2. LiteRT logs its delegate there, whatever its log level is."""
    with _STDERR_LOCK, open(os.devnull, "wb") as null:  # noqa: PTH123
        original = os.dup(2)
        try:
            os.dup2(null.fileno(), 2)
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)


def _sample_grid(pixels: np.ndarray, top: int, left: int, side: int, size: int) -> np.ndarray:
    """Shrink a crop by averaging 2×2 samples per pixel, in a quarter of the time of a filter."""
    offsets = ((np.arange(2 * size) + 0.5) * side / (2 * size)).astype(int)
    height, width, _ = pixels.shape
    rows, columns = top + offsets, left + offsets
    first, last = columns[[0, -1]].clip(0, width - 1)
    lines = pixels[rows.clip(0, height - 1), first : last + 1].reshape(2 * size, -1)
    lines = np.add(lines[::2], lines[1::2], dtype=np.uint16)
    indices = 3 * (columns.clip(first, last) - first)[:, None] + np.arange(3)
    total = lines.take(indices[::2], axis=1) + lines.take(indices[1::2], axis=1)
    total[(rows[::2] < 0) | (rows[::2] >= height)] = 0
    total[:, (columns[::2] < 0) | (columns[::2] >= width)] = 0
    return total / np.float32(4 * 255)


def _make_body_box(hip_centre: np.ndarray, circle_point: np.ndarray) -> CropBox:
    # The networks were trained on the body's circumscribed circle, enlarged by a quarter.
    radius = float(np.hypot(*(circle_point - hip_centre)))
    return CropBox(float(hip_centre[0]), float(hip_centre[1]), 2.5 * radius)
