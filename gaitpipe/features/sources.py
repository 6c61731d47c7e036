"""Feature sources: features by sequence, from arrays in memory or computed from silhouettes."""

from collections.abc import Mapping, Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from gaitpipe.errors import GaitpipeError, UnsupportedDataError
from gaitpipe.features.extract import Passes, extract
from gaitpipe.features.registry import FEATURES, Stacks, get_feature
from gaitpipe.features.settings import Features

# Interpolation overshoots, so images may exceed [0, 1] by this much.
_MIN_INTENSITY, _MAX_INTENSITY = -0.5, 2.0
_STACK_AXES = {
    "gei": ("1", "height", "width"),
    "cycle_geis": ("cycles", "height", "width"),
    "phases": ("1", "phases", "height", "width"),
    "curves": ("1", "curves", "samples"),
    "silhouettes": ("frames", "height", "width"),
}


class FeatureSource(Protocol):
    """Features by sequence. Each is a stack of one or more arrays, such as a GEI per cycle."""

    def read(self, name: str, rows: np.ndarray) -> list[np.ndarray]:
        """Read the float32 stack of each sequence in `rows`, or raise UnsupportedDataError."""


@runtime_checkable
class PassSource(FeatureSource, Protocol):
    """A feature source that also holds the passes of its sequences."""

    settings: Features

    def count_passes(self, rows: np.ndarray) -> np.ndarray:
        """Count the usable passes of each sequence in `rows`."""

    def read_passes(self, rows: np.ndarray) -> list[Passes]:
        """Read the usable passes of each sequence in `rows`."""


class FeatureArrays:
    """Features in memory.

    Parameters
    ----------
    stacks : mapping of str to sequence of ndarray
        For each feature, one stack (k, ...) per sequence.
    check_input : bool
        Whether to validate the stacks, and to scale 8-bit images to [0, 1].
    """

    def __init__(
        self, stacks: Mapping[str, Sequence[np.ndarray] | np.ndarray], check_input: bool = True
    ) -> None:
        if check_input:
            counts = {name: len(values) for name, values in stacks.items()}
            if len(set(counts.values())) != 1:
                raise GaitpipeError(
                    f"Expected features with one stack per sequence; got the counts {counts}."
                )
            stacks = {name: validate_stacks(name, values) for name, values in stacks.items()}
        self.stacks = stacks

    def read(self, name: str, rows: np.ndarray) -> list[np.ndarray]:
        # A sequence that is given as a GEI alone has one cycle.
        source_name = "gei" if name == "cycle_geis" and name not in self.stacks else name
        if source_name not in self.stacks:
            raise make_missing_feature_error(name)
        return [np.asarray(self.stacks[source_name][row], np.float32) for row in rows]


class SequenceFeatures:
    """Features that are computed from passes when first read, exactly as a store holds them."""

    def __init__(
        self,
        clips: Sequence[Passes],
        settings: Features,
        precomputed: Mapping[str, Sequence[np.ndarray]] | None = None,
    ) -> None:
        self.clips, self.settings, self._precomputed = clips, settings, precomputed or {}
        self._cache: dict[int, Stacks] = {}

    def read(self, name: str, rows: np.ndarray) -> list[np.ndarray]:
        if name in self._precomputed:
            return [self._precomputed[name][row] for row in rows]
        is_stored = get_feature(name, self.settings).is_stored
        results = []
        for row in map(int, rows):
            stacks = self._cache.setdefault(row, {}) if is_stored else {}
            if name not in stacks:
                stacks |= encode_stacks(extract(self.clips[row], self.settings, [name]))
            if name not in stacks:
                raise make_missing_feature_error(name)
            results.append(decode_stack(stacks[name]))
        return results

    def count_passes(self, rows: np.ndarray) -> np.ndarray:
        return np.array([len(passes) for passes in self.read_passes(rows)], int)

    def read_passes(self, rows: np.ndarray) -> list[Passes]:
        return [[part for part in self.clips[row] if part.usable] for row in map(int, rows)]


class EightBitFeatures:
    """A view of `source` in which the features `names` range from 0 to 255."""

    def __init__(self, source: FeatureSource, names: Sequence[str]) -> None:
        self.source, self.names = source, names

    def read(self, name: str, rows: np.ndarray) -> list[np.ndarray]:
        stacks = self.source.read(name, rows)
        return [stack * 255 for stack in stacks] if name in self.names else stacks


def make_missing_feature_error(name: str) -> UnsupportedDataError:
    return UnsupportedDataError(f"it needs the feature {name!r}, which this data lacks")


def encode_stacks(stacks: Stacks) -> Stacks:
    """Quantise the stored images among `stacks` to uint8, leaving other features as they are."""
    return {
        name: np.rint(stack * 255).astype(np.uint8)
        if name in FEATURES and FEATURES[name].is_image and FEATURES[name].is_stored
        else stack
        for name, stack in stacks.items()
    }


def decode_stack(stack: np.ndarray) -> np.ndarray:
    """Invert `encode_stacks` for one stack."""
    return np.divide(stack, 255, dtype=np.float32) if stack.dtype == np.uint8 else stack


def validate_stacks(name: str, stacks: Sequence[np.ndarray] | np.ndarray) -> list[np.ndarray]:
    """Convert one feature's stacks to finite float32 arrays, with images in [0, 1].

    A silhouette's torso is at full intensity, so an image whose maximum exceeds 2 is 8-bit, and is
    divided by 255. Any other range is an error, except that `tensors` may hold arbitrary data.
    """
    arrays = [np.asarray(stack, np.float32) for stack in stacks]
    for array in arrays if name in _STACK_AXES else ():
        if array.ndim != len(_STACK_AXES[name]):
            raise GaitpipeError(
                f"{name} has a stack of shape {array.shape}; expected "
                f"({', '.join(_STACK_AXES[name])}) for each sequence."
            )
    minima = np.array([array.min(initial=0) for array in arrays])
    maxima = np.array([array.max(initial=0) for array in arrays])
    low, high = minima.min(initial=0), maxima.max(initial=0)
    if not np.isfinite([low, high]).all():
        count = sum(np.count_nonzero(~np.isfinite(array)) for array in arrays)
        raise GaitpipeError(
            f"{name} contains {count} NaN or infinite values; expected finite values."
        )
    if name not in FEATURES or not FEATURES[name].is_image:
        return arrays
    if 255 / 2 <= high <= 255 * _MAX_INTENSITY and low >= 255 * _MIN_INTENSITY:
        return [
            array / np.float32(255) if maximum > _MAX_INTENSITY else array
            for array, maximum in zip(arrays, maxima, strict=True)
        ]
    if name != "tensors" and (low < _MIN_INTENSITY or high > _MAX_INTENSITY):
        raise GaitpipeError(
            f"{name} has values from {low:.4g} to {high:.4g}; expected images in [0, 1] or in "
            "[0, 255]."
        )
    return arrays
