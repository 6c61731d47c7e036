"""Sequences that come as precomputed GEIs or half-cycle tensors instead of frames."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gaitpipe.datasets.sequences import Frame
from gaitpipe.silhouettes.records import format_reason


@dataclass(frozen=True, eq=False)
class PrecomputedFeature:
    """The images kept from one sequence, with the person bright."""

    images: np.ndarray
    """Uint8 GEIs (k, height, width) or half cycles (k, height, width, frames)."""
    dropped: dict[str, int]
    notes = ()

    def __len__(self) -> int:
        return len(self.images)

    @property
    def usable(self) -> bool:
        return len(self) > 0

    @property
    def status(self) -> str:
        return "ok" if self.usable else "empty"

    @property
    def reason(self) -> str:
        return format_reason(self.status, self.dropped, self.notes)

    @property
    def cycles(self) -> int:
        return len(self) // 2 if self.images.ndim == 4 else len(self)


def clean_images(frames: Iterable[Frame]) -> PrecomputedFeature:
    """Drop blank and unreadable images; give the others the first's size and a bright figure."""
    images: list[np.ndarray] = []
    dropped: Counter[str] = Counter()
    for _, pixels in frames:
        if pixels is None or not pixels.size:
            dropped["unreadable"] += 1
        elif pixels.min() == pixels.max():
            dropped["blank"] += 1
        else:
            # Above the shoulders, the sides of an aligned figure's image are background.
            is_inverted = pixels[: len(pixels) // 10 + 1, [0, -1]].mean() > 127
            image = ~pixels if is_inverted else pixels
            images.append(resize_images(image[None], (images[0] if images else image).shape)[0])
    stack = np.stack(images) if images else np.zeros((0, 0, 0), np.uint8)
    return PrecomputedFeature(stack, dict(sorted(dropped.items())))


def resize_images(stack: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Resize each entry of a uint8 stack (k, ...) to `shape`, by averaging over areas."""
    if stack.shape[1:] == tuple(shape):
        return stack
    for axis, new_size in enumerate(shape, start=1):
        old_size = stack.shape[axis]
        edges = np.linspace(0, old_size, new_size + 1)[:, None]
        weights = np.diff(np.clip(edges - np.arange(old_size), 0, 1), axis=0) * new_size / old_size
        stack = np.moveaxis(np.moveaxis(stack, axis, -1) @ weights.T, -1, axis)
    return np.rint(stack).astype(np.uint8)
