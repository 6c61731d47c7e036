"""From the passes of a sequence to its features: for each name, a stack of one or more arrays."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from gaitpipe.errors import GaitpipeError
from gaitpipe.features.images import convert_precomputed
from gaitpipe.features.registry import Stacks, get_feature, list_stored_features
from gaitpipe.features.settings import Features
from gaitpipe.silhouettes.precomputed import PrecomputedFeature

if TYPE_CHECKING:
    from gaitpipe.silhouettes.sequence import SilhouetteSequence

type Passes = Sequence[SilhouetteSequence | PrecomputedFeature]


def extract(
    passes: Passes, settings: Features | None = None, names: Iterable[str] | None = None
) -> Stacks:
    """Compute the features of one sequence from its usable passes.

    Parameters
    ----------
    passes : sequence of SilhouetteSequence or PrecomputedFeature
    settings : Features, optional
    names : iterable of str, optional
        The features to compute; by default those that a store holds.

    Returns
    -------
    dict of str to ndarray
        Float32 stacks (k, ...). Images lie in [0, 1], and curves count camera pixels. Features
        that are computed together are all returned; those that precomputed data lacks are not.
    """
    settings = settings or Features()
    usable = [part for part in passes if part.usable]
    if not usable:
        reasons = "; ".join(part.reason for part in passes) or "it has no pass"
        raise GaitpipeError(f"This sequence has no features: {reasons}.")
    names = list_stored_features(settings) if names is None else list(names)
    by_pass = [_extract_pass(part, settings, names) for part in usable]
    features = {}
    for name, stack in by_pass[0].items():
        if len(usable) > 1:
            check_shapes(name, (stacks[name].shape[1:] for stacks in by_pass))
            stack = np.concatenate([stacks[name] for stacks in by_pass])
            if get_feature(name, settings).is_averaged:
                stack = np.average(stack, axis=0, weights=list(map(len, usable)), keepdims=True)
        features[name] = stack.astype(np.float32, copy=False)
    return features


def check_shapes(name: str, shapes: Iterable[tuple[int, ...]]) -> None:
    """Raise GaitpipeError unless all arrays of the feature `name` have the same shape."""
    if len(distinct := set(shapes)) > 1:
        raise GaitpipeError(
            f"The feature {name!r} has the shapes {min(distinct)} and {max(distinct)}; expected "
            "one shape for all sequences."
        )


def _extract_pass(
    part: SilhouetteSequence | PrecomputedFeature, settings: Features, names: list[str]
) -> Stacks:
    if isinstance(part, PrecomputedFeature):
        return convert_precomputed(part.images, settings.size)
    stacks: Stacks = {}
    for name in names:
        if name not in stacks:
            result = get_feature(name, settings).compute(part, settings)
            stacks |= result if isinstance(result, dict) else {name: result}
    return stacks
