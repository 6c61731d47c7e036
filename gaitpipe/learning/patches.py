"""Cutting images into rectangular patches, and merging patches into images."""

import numpy as np

type Window = tuple[slice, slice]


def make_windows(
    image_shape: tuple[int, ...], patch_shape: tuple[int, int], overlap: bool
) -> list[Window]:
    """Make windows of one shape that cover an image, with a stride of half a side if `overlap`.

    A window is clipped to the image's size, and one that would cross an edge is moved inward.
    """
    rows, columns = (
        _make_spans(*sides, overlap) for sides in zip(image_shape, patch_shape, strict=True)
    )
    return [(row, column) for row in rows for column in columns]


def cut_patches(images: np.ndarray, windows: list[Window]) -> np.ndarray:
    """Cut `images` (n, height, width) into patches of shape (windows, n, pixels)."""
    patches = np.stack([images[:, *window] for window in windows])
    return patches.reshape(len(windows), len(images), -1)


def merge_patches(patches: np.ndarray, windows: list[Window]) -> np.ndarray:
    """Merge `patches` (windows, n, pixels) into images (n, height, width), averaging overlaps."""
    counts = np.zeros([span.stop for span in windows[-1]], patches.dtype)
    images = np.zeros((patches.shape[1], *counts.shape), patches.dtype)
    for window, patch in zip(windows, patches, strict=True):
        images[:, *window] += patch.reshape(-1, *counts[window].shape)
        counts[window] += 1
    return images / counts


def _make_spans(length: int, side: int, overlap: bool) -> list[slice]:
    side = min(side, length)
    starts = [*range(0, length - side, max(side // 2, 1) if overlap else side), length - side]
    return [slice(start, start + side) for start in starts]
