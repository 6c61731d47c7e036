"""Image features of one pass: GEIs, phase images and half-cycle tensors, with values in [0, 1]."""

from typing import TYPE_CHECKING

import numpy as np

from gaitpipe.silhouettes.precomputed import resize_images

if TYPE_CHECKING:
    from gaitpipe.silhouettes.sequence import SilhouetteSequence

PHASE_COUNT = 6


def compute_energy_images(
    sequence: SilhouetteSequence, size: tuple[int, int]
) -> dict[str, np.ndarray]:
    """Compute the mean silhouettes of a pass, rendering one cycle at a time to bound memory.

    Returns
    -------
    dict of str to ndarray
        Float32 `gei` (1, height, width), `cycle_geis` (cycles, height, width) and `phases`
        (1, 6, height, width).
    """
    phase, step_count = sequence.phase, sequence.step_count
    # Every phase of the cycle has equal weight in the GEI, however many frames show it.
    period = 2 if sequence.cycles else 1
    gei_weights = _compute_phase_weights(phase / period, period * PHASE_COUNT).mean(axis=0)
    weights = np.vstack([gei_weights, _compute_phase_weights(phase)])
    # Whole cycles are spaced evenly, so that the remaining frames lie between them.
    cycle_count = max(int(step_count // 2), sequence.cycles, 1)
    onsets = phase[0] + np.arange(cycle_count) * max(step_count - 2, 0) / max(cycle_count - 1, 1)
    bounds = np.array([onsets, onsets + 2]) - step_count / len(sequence) / 2
    starts, ends = np.searchsorted(phase, bounds).tolist()
    means, cycle_geis = np.zeros((len(weights), *size), np.float32), []
    for start, end, stop in zip(starts, ends, [*starts[1:], len(sequence)], strict=True):
        if start < stop:
            frames = sequence.normalised(size, start, stop)
            means += _average_images(weights[:, start:stop], frames)
            cycle = frames[: end - start]
            if len(cycle) > sequence.step > 0:  # More than half of its frames are present.
                cycle_geis.append(cycle.mean(axis=0))
    np.minimum(means, 1, out=means)
    return {
        "gei": means[:1],
        "cycle_geis": np.array(cycle_geis) if len(cycle_geis) > 1 else means[:1],
        "phases": means[None, 1:],
    }


def compute_tensors(sequence: SilhouetteSequence, shape: tuple[int, int, int]) -> np.ndarray:
    """Sample each half cycle at evenly spaced phases, interpolating between frames.

    Returns
    -------
    ndarray of shape (half cycles, height, width, frame count)
    """
    height, width, frame_count = shape
    frames = sequence.normalised((height, width))
    offsets = np.arange(frame_count) / frame_count
    phases = sequence.half_cycles[:, None] + offsets
    if not len(phases):  # Join the end of one half cycle to the start of the next.
        phases = sequence.phase[0] + (offsets[None] - sequence.phase[0]) % 1
    positions = np.interp(phases, sequence.phase, np.arange(len(sequence)))
    previous = np.minimum(positions.astype(int), len(sequence) - 2)
    fractions = (positions - previous).astype(np.float32)[..., None, None]
    tensors = frames[previous]
    tensors += fractions * (frames[previous + 1] - tensors)
    return np.moveaxis(tensors, 1, -1)


def convert_precomputed(images: np.ndarray, size: tuple[int, int] | None) -> dict[str, np.ndarray]:
    """Derive features from uint8 GEIs (k, height, width) or tensors (k, height, width, frames)."""
    resized = resize_images(images, (*size, *images.shape[3:])) if size else images
    resized = resized / np.float32(255)
    if images.ndim == 3:
        return {"gei": resized.mean(axis=0, keepdims=True), "cycle_geis": resized}
    frames = np.moveaxis(resized.mean(axis=0), -1, 0)
    weights = _compute_phase_weights(np.arange(len(frames)) / len(frames))
    return {
        "gei": frames.mean(axis=0, keepdims=True),
        "cycle_geis": resized.mean(axis=-1),
        "phases": _average_images(weights, frames)[None],
        "tensors": images / np.float32(255),
    }


def _average_images(weights: np.ndarray, images: np.ndarray) -> np.ndarray:
    """Compute a weighted mean of `images` (n, height, width) for each row of `weights` (k, n)."""
    return (weights @ images.reshape(len(images), -1)).reshape(-1, *images.shape[1:])


def _compute_phase_weights(phase: np.ndarray, count: int = PHASE_COUNT) -> np.ndarray:
    """Compute triangular weights (count, n) around evenly spaced phases of a unit period."""
    offsets = np.abs(phase % 1 * count - np.arange(count)[:, None])
    weights = np.maximum(1 - np.minimum(offsets, count - offsets), 1e-6)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
