"""The descriptor of a mean silhouette: texture, outline and row statistics in horizontal strips.

Saved models and the pretrained weights depend on these values, so they must not change.
"""

from collections.abc import Callable, Iterable
from functools import cache

import numpy as np

from gaitpipe.features.canvas import HEIGHT
from gaitpipe.features.gabor import ORIENTATION_COUNT, WAVELENGTHS, compute_gabor_magnitudes

STRIP_COUNT, COLUMN_COUNT = 16, 5
DIRECTION_COUNT = 10
LEVEL_COUNT = 8
HARMONIC_COUNT = 6
_BLOCK_SIZE = 8  # The filter responses of this many samples fit in the processor's cache.


def compute_descriptors(images: np.ndarray, cues: Iterable[str]) -> np.ndarray:
    """Compute the descriptors of mean silhouettes.

    Parameters
    ----------
    images : ndarray of shape (n, phases, 64, 40)
    cues : collection of str
        Keys of `CUES`.

    Returns
    -------
    float32 ndarray of shape (n, STRIP_COUNT, values)
        From the head down: each cue's mean over the phases and, if there are several phases, its
        standard deviation.
    """
    starts = range(0, len(images), _BLOCK_SIZE)
    return np.concatenate([_describe_block(images[i : i + _BLOCK_SIZE], cues) for i in starts])


def flip_descriptors(descriptors: np.ndarray, cues: Iterable[str]) -> np.ndarray:
    """Permute descriptors (n, ...) into those of the horizontally flipped images."""
    order = np.zeros(0, int)
    for cue in cues:
        order = np.append(order, len(order) + _FLIP_ORDERS[cue])
    groups = descriptors.reshape(len(descriptors), -1, len(order))
    return groups.take(order, axis=-1).reshape(descriptors.shape)


def saturate_residuals(residuals: np.ndarray, limit: float) -> np.ndarray:
    """Soft-clip centred descriptors to (−2 `limit`, `limit`). Bags and coats only add area."""
    limits = np.where(residuals > 0, np.float32(limit), np.float32(2 * limit))
    return limits * np.tanh(residuals / limits)


def compute_texture(images: np.ndarray) -> np.ndarray:
    """Compute the mean square root of each Gabor magnitude in each cell."""
    return _pool_cells(np.sqrt(compute_gabor_magnitudes(images)))


def compute_outline(images: np.ndarray) -> np.ndarray:
    """Compute the square root of each cell's histogram of signed gradient directions."""
    height, width = images.shape[1:]
    gradients = np.stack(
        [
            _make_smoothing_matrix(height) @ images @ _make_derivative_matrix(width).T,
            _make_derivative_matrix(height) @ images @ _make_smoothing_matrix(width).T,
        ]
    )
    angles = np.arange(DIRECTION_COUNT) * 2 * np.pi / DIRECTION_COUNT
    votes = np.tensordot(np.array([np.cos(angles), np.sin(angles)], np.float32).T, gradients, 1)
    # A gradient votes only for the two nearest directions.
    votes -= np.sqrt((gradients**2).sum(axis=0)) * np.float32(np.cos(angles[1]))
    return np.sqrt(_pool_cells(np.maximum(votes, 0, out=votes)))


def compute_widths(images: np.ndarray) -> np.ndarray:
    """Compute the square root of each row's width at each intensity level."""
    levels = np.arange(LEVEL_COUNT, dtype=np.float32)[:, None, None, None]
    coverage = np.clip(images * np.sqrt(images) * LEVEL_COUNT - levels, 0, 1)
    widths = coverage @ np.ones(images.shape[-1], np.float32)
    return np.sqrt(np.moveaxis(widths, 0, -1)).reshape(len(images), STRIP_COUNT, -1)


def compute_spectrum(images: np.ndarray) -> np.ndarray:
    """Compute each row's lowest Fourier magnitudes, which are invariant to shifts and flips."""
    magnitudes = np.abs(np.fft.rfft(images, 48)[..., :HARMONIC_COUNT])
    return magnitudes.reshape(len(images), STRIP_COUNT, -1)


# Each cue's function, and a factor that roughly equalises the cues' variances.
CUES: dict[str, tuple[Callable[[np.ndarray], np.ndarray], float]] = {
    "texture": (compute_texture, 0.7),
    "outline": (compute_outline, 3.0),
    "widths": (compute_widths, 0.09),
    "spectrum": (compute_spectrum, 0.04),
}
_FILTERS = np.arange(len(WAVELENGTHS) * ORIENTATION_COUNT).reshape(-1, ORIENTATION_COUNT, 1)
_FLIPPED_DIRECTIONS = (DIRECTION_COUNT // 2 - np.arange(DIRECTION_COUNT)[:, None]) % DIRECTION_COUNT
_FLIPPED_COLUMNS = np.arange(COLUMN_COUNT)[::-1]
_FLIP_ORDERS = {
    "texture": _FILTERS[:, -np.arange(ORIENTATION_COUNT)] * COLUMN_COUNT + _FLIPPED_COLUMNS,
    "outline": _FLIPPED_DIRECTIONS * COLUMN_COUNT + _FLIPPED_COLUMNS,
    "widths": np.arange(HEIGHT // STRIP_COUNT * LEVEL_COUNT),
    "spectrum": np.arange(HEIGHT // STRIP_COUNT * HARMONIC_COUNT),
}


def _describe_block(images: np.ndarray, cues: Iterable[str]) -> np.ndarray:
    count, phase_count = images.shape[:2]
    images = images.reshape(-1, *images.shape[2:]).astype(np.float32)
    values = np.concatenate(
        [function(images) * factor for function, factor in map(CUES.__getitem__, cues)], axis=-1
    )
    if phase_count == 1:
        return values
    values = values.reshape(count, phase_count, STRIP_COUNT, -1)
    return np.concatenate([values.mean(axis=1), values.std(axis=1)], axis=-1)


def _pool_cells(maps: np.ndarray) -> np.ndarray:
    """Average maps (channels, n, h, w) over overlapping cells: (n, strips, channels × columns)."""
    channel_count, count, height, width = maps.shape
    # Most of the body is in the middle columns, so the cells are narrower there.
    columns = maps.reshape(-1, width) @ _make_cell_weights(width, COLUMN_COUNT, 4).T
    cells = _make_cell_weights(height, STRIP_COUNT, 1e-3) @ columns.reshape(
        -1, height, COLUMN_COUNT
    )
    cells = cells.reshape(channel_count, count, STRIP_COUNT, COLUMN_COUNT)
    return cells.transpose(1, 2, 0, 3).reshape(count, STRIP_COUNT, -1)


@cache
def _make_cell_weights(size: int, count: int, warp: float) -> np.ndarray:
    """Return weights (count, size). A greater `warp` makes the middle cells narrower."""
    positions = np.arcsinh(warp * ((2 * np.arange(size) + 1) / size - 1)) / np.arcsinh(warp)
    offsets = (positions + 1) * count / 2 - np.arange(count)[:, None] - 0.5
    weights = _make_gaussian_weights(offsets / 0.45)
    return weights / weights.sum(axis=1, keepdims=True)


@cache
def _make_smoothing_matrix(size: int) -> np.ndarray:
    return _make_gaussian_weights((np.arange(size) - np.arange(size)[:, None]) / 0.8)


@cache
def _make_derivative_matrix(size: int) -> np.ndarray:
    offsets = np.arange(size) - np.arange(size)[:, None]
    return _make_smoothing_matrix(size) * offsets.astype(np.float32)


def _make_gaussian_weights(offsets: np.ndarray) -> np.ndarray:
    # Truncated at 4σ, since subnormal arithmetic is slow.
    weights = np.exp(-(offsets**2) / 2) * (np.abs(offsets) < 4)
    return (weights / weights.sum(axis=1).max()).astype(np.float32)
