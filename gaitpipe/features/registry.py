"""The features by name: the function that computes each from a pass, and how it is cached."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from gaitpipe.datasets.sequences import Kind
from gaitpipe.errors import GaitpipeError, UnsupportedDataError, suggest_choice
from gaitpipe.features.curves import STORED_SHIFT, compute_curves, parse_shift
from gaitpipe.features.images import compute_energy_images, compute_tensors
from gaitpipe.features.settings import Features
from gaitpipe.plugins import import_object

if TYPE_CHECKING:
    from gaitpipe.silhouettes.sequence import SilhouetteSequence

type Stacks = dict[str, np.ndarray]


@dataclass(frozen=True)
class Feature:
    """The definition of a feature, whose value for a sequence is a stack (k, ...) of arrays."""

    compute: Callable[[SilhouetteSequence, Features], np.ndarray | Stacks]
    """Computes the stack of one pass, or the stacks by name of features computed together."""
    is_stored: bool = True
    """Whether the feature store holds it. Otherwise it is computed from silhouettes when read."""
    is_averaged: bool = True
    """Whether a sequence's passes are averaged by frame count. Otherwise they are concatenated."""
    is_image: bool = True
    """Whether its values lie in [0, 1]. Stored images are quantised to 256 levels."""
    precomputed_kinds: tuple[Kind, ...] = ()
    """The kinds of dataset that offer it although they have no frames."""


def _compute_energy_images(sequence: SilhouetteSequence, settings: Features) -> Stacks:
    return compute_energy_images(sequence, settings.frame_size)


def _define_curves(shift: tuple[int, int], is_stored: bool) -> Feature:
    def compute_stack(sequence: SilhouetteSequence, settings: Features) -> np.ndarray:
        return compute_curves(sequence, *shift)[None].astype(np.float32 if is_stored else float)

    return Feature(compute_stack, is_stored, is_image=False)


FEATURES: dict[str, Feature] = {
    "gei": Feature(_compute_energy_images, precomputed_kinds=("geis", "tensors")),
    "cycle_geis": Feature(
        _compute_energy_images, is_averaged=False, precomputed_kinds=("geis", "tensors")
    ),
    "phases": Feature(_compute_energy_images, precomputed_kinds=("tensors",)),
    "tensors": Feature(
        lambda sequence, settings: compute_tensors(sequence, settings.tensor),
        is_averaged=False,
        precomputed_kinds=("tensors",),
    ),
    "curves": _define_curves(STORED_SHIFT, is_stored=True),
    "silhouettes": Feature(
        lambda sequence, settings: sequence.normalised(settings.frame_size),
        is_stored=False,
        is_averaged=False,
    ),
    "opengait_silhouettes": Feature(
        lambda sequence, _: sequence.align_like_opengait(), is_stored=False, is_averaged=False
    ),
}


def get_feature(name: str, settings: Features) -> Feature:
    """Look up a built-in feature, curves at a shift, or a plug-in that `settings.custom` names.

    Raises
    ------
    UnsupportedDataError
        If no feature has that name.
    """
    if name in FEATURES:
        return FEATURES[name]
    if shift := parse_shift(name):
        return _define_curves(shift, is_stored=False)
    if name in settings.custom:
        return Feature(partial(_call_plugin, settings.custom[name]), is_image=False)
    hint = suggest_choice(name, [*FEATURES, *settings.custom])
    raise UnsupportedDataError(
        f"it needs the feature {name!r}, which is neither built in nor in features.custom. "
        + hint.removesuffix(".")
    )


def list_stored_features(settings: Features) -> list[str]:
    """List the names of the features that a store holds for a dataset of frames."""
    return [name for name in FEATURES if FEATURES[name].is_stored] + list(settings.custom)


def check_feature(name: str, kind: Kind, settings: Features) -> None:
    """Raise UnsupportedDataError unless a dataset of this `kind` offers the feature `name`."""
    if kind not in ("masks", "videos", *get_feature(name, settings).precomputed_kinds):
        content = "GEIs" if kind == "geis" else kind
        raise UnsupportedDataError(
            f"it needs frames for the feature {name!r}, and this dataset holds precomputed "
            f"{content}"
        )


def check_custom_features(settings: Features) -> None:
    """Raise GaitpipeError unless every plug-in has a free name and is an importable function."""
    for name, path in settings.custom.items():
        if name in (*FEATURES, "records", "view_pairs"):
            raise GaitpipeError(f"The name {name!r} in features.custom is reserved. Rename it.")
        if not callable(import_object(path)):
            raise GaitpipeError(f"{path} in features.custom is not a function.")


def _call_plugin(path: str, sequence: SilhouetteSequence, settings: Features) -> np.ndarray:
    result = import_object(path)(sequence, settings.frame_size)
    array = np.asarray(result)
    if array.dtype.kind not in "biuf" or not array.size:
        raise GaitpipeError(f"{path} returned {result!r:.60}; expected an array of numbers.")
    if not np.isfinite(array).all():
        raise GaitpipeError(f"{path} returned NaN or infinite values; expected finite values.")
    return array[None]
