"""The period of a walk, and the gait phase of each frame."""

from typing import NamedTuple

import numpy as np

SILHOUETTE_SIZE = (32, 24)
DEFAULT_STEP_FRAMES = 13  # A typical half cycle at 25 frames per second.
MIN_LAG, MAX_LAG = 4, 80  # The range of periods searched, in frames.
MIN_DIP_DEPTH = 0.2  # The relative fall in the pose difference from which a lag is a period.
# In heights: at each sole width, the stride amplitude from which a view counts as lateral. A slow
# lateral walk has the amplitude of a brisk oblique one, but shows longer feet.
SOLE_WIDTHS, LATERAL_AMPLITUDES = (0.065, 0.085, 0.12), (0.045, 0.027, 0.01)


class CycleEstimate(NamedTuple):
    """The period and phase of a walk of n frames."""

    step: float
    """Frames in a half cycle; 0 if no period is clear."""
    signal: np.ndarray
    """(n,): a periodic signal whose minima are where the legs pass each other."""
    phase: np.ndarray
    """(n,): half cycles walked, an integer at each minimum of `signal`."""


def estimate_cycles(silhouettes: np.ndarray, times: np.ndarray) -> CycleEstimate:
    """Estimate the period and phase of a walk.

    Without a clear period, the phase is demodulated at `DEFAULT_STEP_FRAMES`.

    Parameters
    ----------
    silhouettes : ndarray of float32, shape (n, *SILHOUETTE_SIZE)
        Normalised silhouettes.
    times : ndarray of int, shape (n,)
        Increasing frame indices from 0.
    """
    poses = silhouettes[:, SILHOUETTE_SIZE[0] // 2 :].reshape(len(times), -1)
    # Perspective and shadows change the outline slowly, which would hide its period.
    trend = np.array([np.ones(len(times)), times - times.mean()], np.float32)
    trend /= np.linalg.norm(trend, axis=1, keepdims=True)
    poses = poses - trend.T @ (trend @ poses)
    stride = _measure_stride(silhouettes)
    period, is_partial = _find_period(poses, times)
    if not period:
        return CycleEstimate(0.0, stride, _demodulate_phase(stride, times, DEFAULT_STEP_FRAMES))

    # From the side both steps look alike, so the period is one step. From the front it is two,
    # and from an oblique view it may be either.
    fundamental = abs(_compute_harmonic(stride, times, period))
    overtone = abs(_compute_harmonic(stride, times, period / 2))
    sole_width = silhouettes[:, -1].sum() / len(times) / SILHOUETTE_SIZE[0]
    threshold = np.interp(np.inf if is_partial else sole_width, SOLE_WIDTHS, LATERAL_AMPLITUDES)
    is_one_step = fundamental - overtone > threshold
    step = period if is_one_step else period / 2
    has_periodic_stride = is_one_step or overtone > 0.6 * fundamental
    signal = stride if has_periodic_stride else _measure_asymmetry(poses, times, period)
    return CycleEstimate(step, signal, _demodulate_phase(signal, times, step))


def _measure_stride(silhouettes: np.ndarray) -> np.ndarray:
    """Return the standard deviation of x below the knees, in heights."""
    height, width = SILHOUETTE_SIZE
    columns = np.einsum("nyx->nx", silhouettes[:, round(0.7 * height) :]) + 1e-6
    columns /= columns.sum(axis=1, keepdims=True)
    x = (np.arange(width) - width / 2) / height
    return np.sqrt(np.maximum(columns @ x**2 - (columns @ x) ** 2, 0))


def _find_period(poses: np.ndarray, times: np.ndarray) -> tuple[float, bool]:
    """Return the lag of the first deep dip in the mean of ‖pose(t) − pose(t + lag)‖², or 0.

    The flag says whether the pose repeats only partly there, because a later dip is much deeper.
    """
    poses, times = poses[: 5 * MAX_LAG], times[: 5 * MAX_LAG]
    products = poses @ poses.T
    squares = products.diagonal()
    pair_lags = np.abs(times[:, None] - times).ravel()
    pair_counts = np.bincount(pair_lags)[:MAX_LAG]
    totals = np.bincount(pair_lags, (squares[:, None] + squares - 2 * products).ravel())[:MAX_LAG]
    # Lags with few pairs dip by chance. Each pair is counted in both orders.
    lags = np.flatnonzero(pair_counts >= 2 * max(4, len(times) // 10))
    if len(lags) < 3:
        return 0.0, False
    difference = totals[lags] / pair_counts[lags]
    depth = 1 - (difference + 1e-3) / (np.maximum.accumulate(difference) + 1e-3)
    before, middle, after = difference[:-2], difference[1:-1], difference[2:]
    is_deep = (depth[1:-1] >= max(MIN_DIP_DEPTH, 0.35 * depth[1:].max())) & (lags[1:-1] >= MIN_LAG)
    dips = np.flatnonzero(is_deep & (middle < before) & (middle <= after))
    if not len(dips):
        return 0.0, False
    a, b, c = difference[dips[0] : dips[0] + 3]
    period = lags[dips[0] + 1] + (a - c) / (2 * (a - 2 * b + c))  # The vertex of the parabola.
    return float(period), bool(depth[dips[0] + 1] < 0.7 * depth.max())


def _compute_harmonic(values: np.ndarray, times: np.ndarray, period: float) -> np.ndarray:
    """Return the complex amplitude of values (n, ...) at a period.

    Only the first eight periods count, since the phase of a long walk drifts.
    """
    count = max(int(np.searchsorted(times, 8 * period)), MIN_LAG)
    values, times = values[:count], times[:count]
    wave = np.exp(times * (-2j * np.pi / period))
    wave = (wave - wave.mean()) * (2 / len(times))
    real, imaginary = np.array([wave.real, wave.imag], values.dtype) @ values
    return real + 1j * imaginary


def _measure_asymmetry(poses: np.ndarray, times: np.ndarray, period: float) -> np.ndarray:
    """Return each pose's absolute projection on the pattern that oscillates once a cycle."""
    amplitudes = _compute_harmonic(poses, times, period)
    pattern = (amplitudes * np.exp(-0.5j * np.angle(amplitudes @ amplitudes))).real
    return np.abs(poses @ pattern) / (np.linalg.norm(pattern) + 1e-9)


def _demodulate_phase(signal: np.ndarray, times: np.ndarray, step: float) -> np.ndarray:
    """Track the signal's component at the step frequency, so that noise adds no minimum."""
    baseband = np.zeros(times[-1] + 1, complex)
    baseband[times] = (signal.mean() - signal) * np.exp(-2j * np.pi * times / step)
    radius = round(2 * step)
    smoothed = np.convolve(baseband, np.hanning(2 * radius + 1))[radius + times]
    return np.maximum.accumulate(times / step + np.unwrap(np.angle(smoothed)) / (2 * np.pi))
