"""Random changes to a batch. Every frame of a sequence gets the same change."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

MAX_ROTATION_DEGREES = 10
MAX_CORNER_SHIFT = 10 / 44  # A fraction of the width.
ERASED_AREA_RANGE = 0.05, 0.2
ERASED_ASPECT_RANGE = 0.3, 1 / 0.3


def draw_augmentations(
    shape: tuple[int, ...], probabilities: Mapping[str, float], random: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw the changes for a batch of `shape` (n, frames, height, width).

    Returns
    -------
    homographies : ndarray, shape (n, 3, 3)
        They map an output pixel to its source, with x and y from −1 to 1.
    erased : ndarray of bool, shape (n, 1, height, width)
    """
    count, _, height, width = shape
    homographies = np.tile(np.eye(3, dtype=np.float32), (count, 1, 1))
    erased = np.zeros((count, 1, height, width), bool)

    def select_sequences(name: str) -> np.ndarray:
        return np.flatnonzero(random.random(count) < probabilities.get(name, 0))

    for index in select_sequences("perspective"):
        homographies[index] = _draw_perspective(random)
    homographies[select_sequences("flip"), :, 0] *= -1
    for index in select_sequences("rotate"):
        angle = np.radians(random.uniform(-MAX_ROTATION_DEGREES, MAX_ROTATION_DEGREES))
        cos, sin, aspect = np.cos(angle), np.sin(angle), height / width
        homographies[index] @= [[cos, -sin * aspect, 0], [sin / aspect, cos, 0], [0, 0, 1]]
    for index in select_sequences("erase"):
        erased[index, 0, *_draw_rectangle(height, width, random)] = True
    return homographies, erased


def augment_frames(frames: Tensor, homographies: Tensor, erased: Tensor) -> Tensor:
    """Apply what `draw_augmentations` drew to float frames (n, frames, height, width)."""
    y, x = ((2 * torch.arange(n, device=frames.device) + 1) / n - 1 for n in frames.shape[2:])
    pixels = torch.stack(torch.broadcast_tensors(x, y[:, None], x.new_ones(())), dim=-1)
    sources = pixels @ homographies.mT[:, None]
    warped = functional.grid_sample(
        frames, sources[..., :2] / sources[..., 2:], align_corners=False
    )
    return warped.masked_fill_(erased, 0)


def _draw_perspective(random: Generator) -> np.ndarray:
    """Draw the homography that moves each corner inwards along x."""
    x, y = np.array([[-1, 1, 1, -1], [-1, -1, 1, 1]])
    source_x = x * (1 - 2 * random.uniform(0, MAX_CORNER_SHIFT, 4))
    corners, zeros = np.column_stack([x, y, np.ones(4)]), np.zeros((4, 3))
    equations = np.block(
        [
            [corners, zeros, -source_x[:, None] * corners[:, :2]],
            [zeros, corners, -y[:, None] * corners[:, :2]],
        ]
    )
    return np.append(np.linalg.solve(equations, np.concatenate([source_x, y])), 1).reshape(3, 3)


def _draw_rectangle(height: int, width: int, random: Generator) -> tuple[slice, slice]:
    area = random.uniform(*ERASED_AREA_RANGE) * height * width
    aspect = random.uniform(*ERASED_ASPECT_RANGE)
    rows = min(round((area * aspect) ** 0.5), height)
    columns = min(round((area / aspect) ** 0.5), width)
    top, left = random.integers([height - rows, width - columns], endpoint=True)
    return slice(top, top + rows), slice(left, left + columns)
