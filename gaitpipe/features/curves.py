"""Correlation curves: the overlap of a silhouette with shifted copies of itself and the next."""

import re
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from gaitpipe.silhouettes.sequence import SilhouetteSequence

STORED_SHIFT = (5, 5)
SAMPLE_COUNT = 12

# The signs of dx and dy, and the frame offset. Within a frame, opposite shifts overlap equally.
DIRECTIONS = np.array(
    [(1, 0, 0), (0, 1, 0), (1, 1, 0), (1, -1, 0)]
    + [(x, y, 1) for x in (-1, 0, 1) for y in (-1, 0, 1)]
)


def format_curves_name(dx: int, dy: int) -> str:
    """Return the name of the feature that holds the curves at a shift."""
    return "curves" if (dx, dy) == STORED_SHIFT else f"curves@{dx},{dy}"


def parse_shift(name: str) -> tuple[int, int] | None:
    """Return the shift in a feature name such as `curves@3,2`, or None for any other name."""
    match = re.fullmatch(r"curves@(\d+),(\d+)", name)
    return (int(match[1]), int(match[2])) if match else None


def compute_curves(sequence: SilhouetteSequence, dx: int, dy: int) -> np.ndarray:
    """Compute the overlaps, in camera pixels, over the mean half cycle: shape (13, 12)."""
    overlaps = sequence.count_overlaps(DIRECTIONS * [dx, dy, 1])
    times, steady = sequence.times, sequence.steady
    grid = np.arange(times[-1] + 1)
    # An overlap with the next frame is valid only if no frame between the two was dropped.
    strides = np.diff(times) + len(grid) * ~(steady[:-1] & steady[1:])
    valid = [np.flatnonzero(steady), np.flatnonzero(strides == strides.min())]
    curves = np.array(
        [
            np.interp(grid, times[valid[offset]], curve[valid[offset]])
            for curve, offset in zip(overlaps, DIRECTIONS[:, 2].tolist(), strict=True)
        ]
    )
    half_cycles = [
        curves[:, frames] @ _make_resampling_matrix(len(frames))
        for frames in _list_half_cycles(sequence)
    ]
    return np.add.reduce(half_cycles) / len(half_cycles)


def resample_curves(curves: np.ndarray, sample_count: int) -> np.ndarray:
    """Resample periodic curves (..., n) to `sample_count` points by truncating or padding a DFT."""
    length = curves.shape[-1]
    spectrum = np.fft.rfft(curves, norm="forward")
    shorter = min(length, sample_count)
    if shorter % 2 == 0 and length != sample_count:
        # The Nyquist bin of the shorter spectrum stands for both signs of its frequency.
        spectrum[..., shorter // 2] *= 2 if sample_count < length else 0.5
    return np.fft.irfft(spectrum, sample_count, norm="forward")


def _list_half_cycles(sequence: SilhouetteSequence) -> list[np.ndarray]:
    """List the times in each half cycle. Without a whole one, join the parts of two."""

    def list_times(start_phase: float, stop_phase: float) -> np.ndarray:
        start, stop = map(
            round, np.interp([start_phase, stop_phase], sequence.phase, sequence.times)
        )
        return np.arange(start, max(stop, start + 1))

    if len(sequence.half_cycles):
        return [list_times(start, start + 1) for start in sequence.half_cycles]
    start, boundary = sequence.phase[0], np.ceil(sequence.phase[0])
    return [np.concatenate([list_times(boundary, start + 1), list_times(start, boundary)])]


@cache
def _make_resampling_matrix(length: int) -> np.ndarray:
    return resample_curves(np.eye(length), SAMPLE_COUNT)
