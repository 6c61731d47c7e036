"""A model of background subtraction: blur the contrast image, add noise and apply a threshold.

It gives ragged edges, holes where a surface has little contrast, and partial shadows.
"""

from functools import cache

import numpy as np
from numba import njit
from numpy import ndarray

from gaitpipe.datasets.synthetic.traits import make_rng

THRESHOLD = 0.42
_NOISE_FIELD_SIZE = 768
_VERTEX_COUNT = 20  # Of the polygon that approximates a solid's outline.
_ANGLES = 2 * np.pi * (np.arange(_VERTEX_COUNT + 1) % _VERTEX_COUNT) / _VERTEX_COUNT
_COS, _SIN = np.cos(_ANGLES), np.sin(_ANGLES)


def render_masks(
    ellipses: ndarray, contrasts: ndarray, gains: ndarray, noise: float, rng: np.random.Generator
) -> ndarray:
    """Rasterise and segment projected solids.

    Parameters
    ----------
    ellipses : ndarray of shape (frames, solids, 2, 4)
        The two ends of each solid, in pixels.
    contrasts : ndarray of shape (solids,)
        Each solid's contrast against the background.
    gains : float32 ndarray of shape (height, width)
        The background's factor on the contrast at each pixel.
    noise : float
        The standard deviation of the additive noise.
    rng : Generator

    Returns
    -------
    uint8 ndarray of shape (frames, height, width), with values 0 and 255.
    """
    height, width = gains.shape
    masks = np.zeros((len(ellipses), height, width), np.uint8)
    canvas = np.zeros((height + 2, width + 2), np.float32)
    spans = np.empty((2, height + 2))
    starts = (ellipses[..., :2] - ellipses[..., 2:]).min(axis=(1, 2)) - 2
    stops = (ellipses[..., :2] + ellipses[..., 2:]).max(axis=(1, 2)) + 3
    boxes = np.hstack([starts, stops]).clip(0, [width, height] * 2).astype(np.int64)
    offsets = rng.integers(_NOISE_FIELD_SIZE - max(gains.shape), size=(len(masks), 2))
    field = _get_noise_field()
    _fill_masks(ellipses, contrasts, boxes, gains, field, offsets, noise, canvas, spans, masks)
    return masks


def add_speckles(masks: ndarray, rng: np.random.Generator) -> None:
    """Set small false-positive patches in place, on average one in eight frames."""
    frame_count = len(masks)
    patches = rng.integers((0, 0, 0, 1, 1), (*masks.shape, 4, 4), (rng.poisson(frame_count / 8), 5))
    for frame, row, column, height, width in patches:
        masks[frame, row : row + height, column : column + width] = 255


def draw_smooth_field(
    rng: np.random.Generator, shape: tuple[int, int], sigmas: tuple[float, float]
) -> ndarray:
    """Draw Gaussian noise of variance 1, blurred by `sigmas` (vertical, horizontal) pixels."""
    vertical, horizontal = np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1])
    gain = np.exp(-2 * np.pi**2 * ((sigmas[0] * vertical) ** 2 + (sigmas[1] * horizontal) ** 2))
    field = np.fft.irfft2(gain * np.fft.rfft2(rng.standard_normal(shape)), shape)
    return (field / field.std()).astype(np.float32)


@cache
def _get_noise_field() -> ndarray:
    """Each frame reads a random window of this field, which is faster than drawing new noise."""
    return draw_smooth_field(make_rng("noise"), (_NOISE_FIELD_SIZE, _NOISE_FIELD_SIZE), (1.2, 1.2))


@njit(cache=True, nogil=True)
def _fill_masks(
    ellipses: ndarray,
    contrasts: ndarray,
    boxes: ndarray,
    gains: ndarray,
    field: ndarray,
    offsets: ndarray,
    noise: float,
    canvas: ndarray,
    spans: ndarray,
    masks: ndarray,
) -> None:
    """Fill `masks` within `boxes`. `canvas` has a border of one pixel for the 3 × 3 box blur."""
    for frame in range(len(masks)):
        for solid in range(len(contrasts)):
            _fill_hull(canvas, spans, ellipses[frame, solid], contrasts[solid])
        left, top, right, bottom = boxes[frame]
        for y in range(top, bottom):
            above, middle, below = canvas[y, left:], canvas[y + 1, left:], canvas[y + 2, left:]
            noise_row = field[y + offsets[frame, 0], offsets[frame, 1] :]
            gain_row, mask_row = gains[y, left:], masks[frame, y, left:]
            for x in range(right - left):
                total = above[x] + above[x + 1] + above[x + 2] + middle[x] + middle[x + 1]
                total += middle[x + 2] + below[x] + below[x + 1] + below[x + 2]
                mask_row[x] = 255 * (total * gain_row[x] + 9 * noise * noise_row[x] > 9 * THRESHOLD)
        canvas[top : bottom + 2] = 0


@njit(cache=True, nogil=True)
def _fill_hull(canvas: ndarray, spans: ndarray, ends: ndarray, contrast: float) -> None:
    """Raise the convex hull of two ellipses to `contrast`, by scanline conversion."""
    height, width = canvas.shape
    previous_x = previous_y = 0.0
    top, bottom = height, 0
    for vertex in range(_VERTEX_COUNT + 1):
        # The hull's support point in a direction is the support point of either ellipse.
        cos, sin = _COS[vertex], _SIN[vertex]
        max_extent, x, y = -np.inf, 0.0, 0.0
        for end in range(2):
            a, b = ends[end, 2], ends[end, 3]
            radius = np.sqrt(a * a * cos * cos + b * b * sin * sin)
            extent = ends[end, 0] * cos + ends[end, 1] * sin + radius
            if extent > max_extent:
                max_extent = extent
                x = ends[end, 0] + a * a * cos / radius + 0.5
                y = ends[end, 1] + b * b * sin / radius + 0.5
        if vertex:
            start = max(int(np.ceil(min(y, previous_y))), 0)
            stop = min(int(np.ceil(max(y, previous_y))), height)
            for row in range(start, stop):
                edge = x + (row - y) * (previous_x - x) / (previous_y - y)
                spans[int(y > previous_y), row] = edge
            top, bottom = min(top, start), max(bottom, stop)
        previous_x, previous_y = x, y
    for row in range(top, bottom):
        start = max(int(np.ceil(spans[0, row])), 0)
        line = canvas[row, start:]
        for column in range(min(int(np.ceil(spans[1, row])), width) - start):
            line[column] = max(line[column], contrast)
