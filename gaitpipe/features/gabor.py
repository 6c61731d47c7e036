"""The magnitudes of a separable Gabor filter bank."""

from functools import cache

import numpy as np

WAVELENGTHS = (5, 10, 18)  # Pixels.
ORIENTATION_COUNT = 4
SIGMA_PER_WAVELENGTH = 0.4
STRIDE = 2


def compute_gabor_magnitudes(images: np.ndarray) -> np.ndarray:
    """Compute |image ∗ filter| for float32 images (n, h, w): shape (filters, n, h / 2, w / 2).

    A filter is exp(−(x² + y²) / 2σ² + 2πi (x cos θ + y sin θ) / λ) / 4σ², ordered by λ and then
    by θ. It is separable, so each costs two matrix products.
    """
    count, height, width = images.shape
    vertical, horizontal = _make_filters(height, np.sin), _make_filters(width, np.cos)
    # A real product with interleaved real and imaginary columns is viewed as a complex one.
    responses = (images.reshape(-1, width) @ horizontal.view(np.float32)).view(np.complex64)
    responses = responses.reshape(len(horizontal), count, height, -1)
    return np.abs(vertical.mT[:, None] @ responses)


@cache
def _make_filters(size: int, projection: np.ufunc) -> np.ndarray:
    """Return one axis's factor of each filter at each grid point: shape (filters, size, points)."""
    offsets = np.arange(size)[:, None] - np.arange((STRIDE - 1) / 2, size, STRIDE)
    filters = []
    for wavelength in WAVELENGTHS:
        sigma = SIGMA_PER_WAVELENGTH * wavelength
        envelope = np.exp(-((offsets / sigma) ** 2) / 2) / (2 * sigma)
        envelope[envelope < 1e-9] = 0  # Subnormal arithmetic is slow.
        for angle in np.arange(ORIENTATION_COUNT) * np.pi / ORIENTATION_COUNT:
            filters.append(envelope * np.exp(2j * np.pi * projection(angle) * offsets / wavelength))
    return np.array(filters, np.complex64)
