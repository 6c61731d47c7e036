"""The 64 × 40 canvas to which mean silhouettes of any size are resampled before description."""

import numpy as np

HEIGHT, WIDTH = 64, 40


def resample_to_canvas(images: np.ndarray, centres: np.ndarray | None = None) -> np.ndarray:
    """Scale images to the canvas's height, keeping their aspect ratio, and crop or pad the sides.

    Parameters
    ----------
    images : ndarray of shape (..., height, width)
    centres : ndarray of shape (...), optional
        The column of each image that maps to the middle. By default, its middle column.

    Returns
    -------
    ndarray of shape (..., 64, 40)
    """
    height, width = images.shape[-2:]
    step = height / HEIGHT
    column_weights = _make_resampling_matrix(width, WIDTH, step, centres)
    return _make_resampling_matrix(height, HEIGHT, step) @ (images @ column_weights.mT)


def centre_on_canvas(images: np.ndarray) -> np.ndarray:
    """Resample images (..., height, width) to the canvas, centred on their upper half."""
    height, width = images.shape[-2:]
    profiles = images[..., : (height + 1) // 2, :].sum(axis=-2) + 1e-6
    return resample_to_canvas(images, profiles @ np.arange(width) / profiles.sum(axis=-1))


def blur_images(images: np.ndarray) -> np.ndarray:
    """Low-pass filter images (..., 64, 40) by downsampling four times and upsampling again."""
    rows, columns = (_make_resampling_matrix(size, size // 4, 4) for size in (HEIGHT, WIDTH))
    return resample_to_canvas(rows @ images @ columns.T)


def register_frames(tensors: np.ndarray) -> np.ndarray:
    """Compute a robust GEI (64, 40) from precomputed half cycles (k, height, width, frames).

    A shadow or a stray component shifts a frame's alignment, which blurs a plain mean. So each
    frame is centred again, and is weighted down by its distance from the mean at its phase.
    """
    frames = centre_on_canvas(np.moveaxis(tensors, -1, 0))
    errors = ((frames - frames.mean(axis=1, keepdims=True)) ** 2).sum(axis=(2, 3)) + 1e-6
    weights = (1 + (errors / np.median(errors, axis=1, keepdims=True)) ** 2) ** -2
    weights /= weights.sum(axis=1, keepdims=True) * len(frames)
    return np.tensordot(weights, frames, 2)


def _make_resampling_matrix(
    size: int, new_size: int, step: float, centre: np.ndarray | None = None
) -> np.ndarray:
    """Return triangular weights (..., new_size, size), which are antialiased when `step` > 1."""
    centre = np.array((size - 1) / 2) if centre is None else centre
    positions = (np.arange(new_size) - (new_size - 1) / 2) * step + centre[..., None]
    radius = max(step, 1)
    weights = np.maximum(1 - np.abs(np.arange(size) - positions[..., None]) / radius, 0) / radius
    return weights.astype(np.float32)
