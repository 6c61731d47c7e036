"""Reading models of format version 1, so that they give the answers that they gave."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import h5py
import numpy as np

from gaitpipe.errors import GaitpipeError
from gaitpipe.features.sources import FeatureArrays, validate_stacks
from gaitpipe.features.store import FeatureStore
from gaitpipe.features.templates import Templates
from gaitpipe.methods.base import Method
from gaitpipe.methods.serialisation import Decoder, find_class

_VIEW_PAIR_ATTRIBUTES = {
    "samples_": "sample_indices_",
    "estimator_": "view_estimator_",
    "seen_": "has_view_",
    "lifts_": "feature_maps_",
}
# Parameters that version 1 lacked, and whose defaults would change its answers.
_IMPLIED_SETTINGS: dict[str, dict[str, Any]] = {
    "GrassmannGraphEmbedding": {"energy_weighting": False},
    "Recommended": {"prior": False},
}


def restore_version_1(
    outline: dict[str, Any], group: h5py.Group, store: FeatureStore | None
) -> Method:
    """Restore a method from a version 1 outline and its arrays."""
    method_class = find_class(outline["method"], Method)
    bases = {cls.__name__ for cls in method_class.__mro__ if cls.__module__.startswith("gaitpipe.")}
    settings = outline["settings"]
    for name in bases & _IMPLIED_SETTINGS.keys():
        settings |= _IMPLIED_SETTINGS[name]
    method = method_class(**method_class.validate_params(settings))
    state = _Version1Decoder(group, store).decode(outline["learned"])
    if state:
        state = _migrate_state(state, bases, settings)
    if "subjects_" in state:
        state.setdefault("classes_", np.unique(state["subjects_"]))
    if "training_" in state:
        state |= _migrate_intensities(state["training_"])
    vars(method).update(state)
    return method


def _migrate_state(
    state: dict[str, Any], bases: set[str], settings: dict[str, Any]
) -> dict[str, Any]:
    if "ViewPairMethod" in bases:
        state = {_VIEW_PAIR_ATTRIBUTES.get(name, name): value for name, value in state.items()}
    if "GrassmannGraphEmbedding" in bases:
        state["kernel_name_"] = settings["kernel"]
    if "MultiKernelLpp" in bases:
        state["feature_maps_"] = [
            (([tuple(reduction)], bases), means, scales)
            for (*reduction, bases), means, scales in state["feature_maps_"]
        ]
    return state


def _migrate_intensities(training: Templates) -> dict[str, Any]:
    """Version 1 did not scale 8-bit images, so a model that was fitted on them expects them."""
    if not isinstance(training.source, FeatureArrays):
        return {}
    stacks, names = dict(training.source.stacks), []
    for name, values in training.source.stacks.items():
        with suppress(GaitpipeError):
            scaled = validate_stacks(name, values)
            if max(map(np.max, scaled)) < max(map(np.max, values)) / 2:
                stacks[name] = scaled
                names.append(name)
    source = FeatureArrays(stacks, check_input=False)
    return {"training_": replace(training, source=source), "eight_bit_features_": names}


class _Version1Decoder(Decoder):
    def _decode_text(self, node: Any) -> np.ndarray:
        return np.array(self.decode(node), str)

    def _decode_objects(self, node: Any) -> np.ndarray:
        return np.array(self.decode(node), object)

    def _decode_unsaved(self, path: str) -> None:
        raise GaitpipeError(f"This model held a {path}, which was not saved. Fit it again.")

    def _decode_templates(self, content: dict[str, Any]) -> Templates:
        if content["stacks"] is None:  # Members were labels, and are now indices into "ids".
            ids = [id for members in content["members"] for id in members]
            indices = iter(range(len(ids)))
            members = [[next(indices) for _ in members] for members in content["members"]]
            content = content | {"ids": ids, "members": members}
        return super()._decode_templates(content)
