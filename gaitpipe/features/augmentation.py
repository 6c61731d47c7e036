"""Random identity-preserving augmentations of mean silhouettes.

Each takes images (n, 64, 40) and draws its parameters per image. Lengths are in pixels.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.ndimage import map_coordinates, maximum_filter, minimum_filter

from gaitpipe.features.canvas import HEIGHT, WIDTH

_Y = np.arange(HEIGHT)[:, None]
_X = np.arange(WIDTH) - (WIDTH - 1) / 2
_LEG_RAMP = np.maximum(_Y / 32 - 1, 0)  # 0 above the hips, and 1 at the feet.


def augment_images(images: np.ndarray) -> np.ndarray:
    """Apply two of `AUGMENTATIONS` to each sample of (n, phases, 64, 40), with a fixed seed."""
    augmented = images.copy()
    ranks = np.random.default_rng(0).random((len(images), len(AUGMENTATIONS))).argsort(axis=1)
    for index, augment in enumerate(AUGMENTATIONS):
        selected = np.flatnonzero(ranks[:, index] < 2)
        for phase in range(images.shape[1]):
            # Reseeding gives every phase of a sample the same parameters.
            rng = np.random.default_rng(index + 1)
            augmented[selected, phase] = augment(augmented[selected, phase], rng)
    return augmented


def apply_shear(images: np.ndarray, rng: Generator) -> np.ndarray:
    """Simulate a centring error and camera roll."""
    shift, shear = rng.normal(0, (0.7, 1), (len(images), 1, 1, 2)).transpose(3, 0, 1, 2)
    return _warp_images(images, _Y, _X + shift + shear * (_Y / 32 - 1))


def apply_perspective(images: np.ndarray, rng: Generator) -> np.ndarray:
    """Simulate an oblique path: the nearer foot is lower, and the width changes."""
    leg_slope, body_slope, stretch = rng.normal(size=(3, len(images), 1, 1))
    rows = _Y + (0.1 * leg_slope * _LEG_RAMP + 0.03 * body_slope) * _X
    return _warp_images(images, rows, _X * (1 + 0.05 * stretch))


def scale_stride(images: np.ndarray, rng: Generator) -> np.ndarray:
    """Simulate longer or shorter steps."""
    stretch = rng.normal(0, 0.12, (len(images), 1, 1))
    return _warp_images(images, _Y, _X * (1 + stretch * np.minimum(2 * _LEG_RAMP, 1)))


def jitter_crop(images: np.ndarray, rng: Generator) -> np.ndarray:
    """Simulate errors in the top and the bottom of the bounding box."""
    top, bottom = rng.normal(size=(2, len(images), 1, 1))
    return _warp_images(images, _Y + 0.4 * top * (1 - _Y / HEIGHT) + bottom * _Y / HEIGHT, _X)


def vary_ground(images: np.ndarray, rng: Generator) -> np.ndarray:
    """Simulate a surface that occludes the feet or is segmented with them."""
    strength, centre = rng.normal(size=(2, len(images), 1, 1))
    level, radius = rng.random((2, len(images), 1, 1))
    strength = np.clip(strength / 2, -1, 1) * _clip_unit((_Y - 56 - 6 * level) / 2)
    patch = np.exp(-(((_X - 8 * centre) / (5 + 10 * radius)) ** 2))
    return np.where(
        strength > 0, _composite_over(images, strength * patch), images * (1 + strength)
    )


def add_shadow(images: np.ndarray, rng: Generator) -> np.ndarray:
    """Simulate a shadow or lost feet, and the change of scale that follows from them."""
    scale, centre = rng.normal(size=(2, len(images), 1, 1))
    height, radius, opacity = rng.random((3, len(images), 1, 1))
    scale = np.exp(0.01 + 0.05 * scale)
    rows = _clip_unit(_Y - (HEIGHT - 1) / np.maximum(scale, 1) + 3 * height)
    columns = _clip_unit((8 + 10 * radius - np.abs(_X - 4 * centre)) / 4)
    return _composite_over(_warp_images(images, _Y * scale, _X * scale), rows * columns * opacity)


def apply_gamma(images: np.ndarray, rng: Generator) -> np.ndarray:
    """Simulate a segmenter with a higher or lower recall on moving limbs."""
    return images ** np.exp(rng.normal(0, 0.25, (len(images), 1, 1)))


def vary_thickness(images: np.ndarray, rng: Generator) -> np.ndarray:
    """Dilate or erode by up to one pixel."""
    radius = rng.normal(0, 0.5, (len(images), 1, 1))
    cross = np.array([[[0, 1, 0], [1, 1, 1], [0, 1, 0]]], bool)
    dilated = maximum_filter(images, footprint=cross)
    eroded = minimum_filter(images, footprint=cross)
    return images + np.minimum(np.abs(radius), 1) * (np.where(radius > 0, dilated, eroded) - images)


def blur_rows(images: np.ndarray, rng: Generator) -> np.ndarray:
    """Simulate horizontal jitter in the alignment of the frames."""
    sigma = 0.2 + np.abs(rng.normal(0, 0.9, (len(images), 1, 1)))
    weights = np.exp(-(((_X - _X[:, None]) / sigma) ** 2) / 2).round(6)
    return images @ (weights / weights.sum(axis=1, keepdims=True))


def add_hole(images: np.ndarray, rng: Generator) -> np.ndarray:
    """Simulate a body region that has the colour of the background."""
    row, column, height, width, depth = rng.random((5, len(images), 1, 1))
    distance = np.hypot(
        (_Y - HEIGHT * row) / (2 + 6 * height), (_X - 14 * column + 7) / (3 + 7 * width)
    )
    return images * (1 - 0.7 * depth * np.exp(-(distance**2)))


def add_bag(images: np.ndarray, rng: Generator) -> np.ndarray:
    """Add an ellipse at the front or the back, between the shoulders and the knees."""
    row, side, height, width, sharpness = rng.random((5, len(images), 1, 1))
    row = (14 + 32 * row).astype(int)
    profile = np.take_along_axis(images, row, axis=1)
    body_width = profile.sum(axis=2, keepdims=True) + 1e-3
    centroid = (profile @ _X)[..., None] / body_width
    column = centroid + np.sign(side - 0.5) * body_width / 2 + 4 * (side - 0.5)
    distance = np.hypot((_Y - row) / (3 + 6 * height), (_X - column) / (2 + 3 * width))
    return _composite_over(images, 0.9 * _clip_unit((1 - distance) * (1.5 + 3.5 * sharpness) + 0.5))


def add_coat(images: np.ndarray, rng: Generator) -> np.ndarray:
    """Pad the front and the back, from a collar to a hem."""
    collar, hem = rng.random((2, len(images), 1, 1))
    rows = _clip_unit((_Y - 7 - 5 * collar) / 3) * _clip_unit((30 + 16 * hem - _Y) / 2)
    padded = images
    for side in (-1, 1):
        padding, flare = rng.random((2, len(images), 1, 1))
        shift = 2.2 * padding * rows * (1 + (flare - 0.5) * (_Y - 25) / 20)
        padded = np.maximum(padded, _warp_images(images, _Y, _X + side * shift))
    return padded


AUGMENTATIONS: tuple[Callable[[np.ndarray, Generator], np.ndarray], ...] = (
    apply_shear,
    apply_perspective,
    scale_stride,
    jitter_crop,
    vary_ground,
    add_shadow,
    apply_gamma,
    vary_thickness,
    blur_rows,
    add_hole,
    add_bag,
    add_coat,
)


def _warp_images(images: np.ndarray, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Sample each image at the rows `y` and the columns `x`, where x = 0 is the middle."""
    grids = np.stack(np.broadcast_arrays(y, x - _X[0], images)[:2], axis=1)
    warped = np.empty_like(images)
    for image, grid, output in zip(images, grids, warped, strict=True):
        map_coordinates(image, grid, output, order=1, mode="grid-constant")
    return warped


def _composite_over(images: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    return images + alpha * (1 - images)


def _clip_unit(values: np.ndarray) -> np.ndarray:
    return np.clip(values, 0, 1)
