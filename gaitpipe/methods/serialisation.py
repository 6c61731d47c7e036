"""Encoding a method's state as JSON nodes and HDF5 arrays, without pickle.

A node is a JSON scalar, or a pair of a tag and its content. Decoding calls no function that a file
names, and no constructor but that of a `Method`.
"""

import ast
import sys
from dataclasses import fields, is_dataclass
from enum import Enum
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

import h5py
import numpy as np

from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.errors import GaitpipeError
from gaitpipe.features.settings import Features
from gaitpipe.features.sources import FeatureArrays, FeatureSource, SequenceFeatures
from gaitpipe.features.store import FeatureStore
from gaitpipe.features.templates import Templates
from gaitpipe.methods.base import Method
from gaitpipe.silhouettes.serialisation import convert_to_arrays, restore_from_arrays

_CONTAINERS: dict[str, type] = {cls.__name__: cls for cls in (list, tuple, set, frozenset)}

# Containers and parts of estimators, beyond the types that skops trusts by default.
_TRUSTED_TYPES = ["collections.Counter", "collections.OrderedDict"] + [
    f"sklearn.{module}.{name}"
    for module, names in {
        "calibration": "_CalibratedClassifier _SigmoidCalibration _TemperatureScaling",
        "ensemble._hist_gradient_boosting.predictor": "TreePredictor",
        "feature_selection._mutual_info": "mutual_info_classif",
        "feature_selection._univariate_selection": "chi2 f_classif",
        "metrics._classification": "accuracy_score",
        "metrics._dist_metrics": "EuclideanDistance64 ManhattanDistance64",
        "metrics._scorer": "_PassthroughScorer _Scorer",
        "model_selection._split": "KFold StratifiedKFold",
        "neighbors._ball_tree": "BallTree",
        "neighbors._kd_tree": "KDTree",
        "neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
        "tree._tree": "Tree",
        "utils._bunch": "Bunch",
    }.items()
    for name in names.split()
]


class Encoder:
    """Encodes values as nodes, and writes their arrays to `group`."""

    def __init__(self, group: h5py.Group) -> None:
        self.group = group

    def encode(self, value: Any, location: str) -> Any:
        """Encode `value`, or raise GaitpipeError with `location` as its name."""
        if value is None or type(value) in (bool, int, float, str):
            return value
        if isinstance(value, np.generic):
            return ["scalar", self._encode_array(np.asarray(value), location)]
        if type(value) in (np.ndarray, np.memmap):
            return self._encode_array(value, location)
        if type(value) in _CONTAINERS.values():
            return [type(value).__name__, [self.encode(item, location) for item in value]]
        if type(value) is dict:
            return ["dict", [self.encode(item, location) for item in value.items()]]
        if isinstance(value, Path):
            return ["path", str(value)]
        if isinstance(value, Templates):
            return ["templates", self._encode_templates(value, location)]
        return self._encode_object(value, location)

    def _encode_object(self, value: Any, location: str) -> list[Any]:
        if isinstance(value, Method):
            parts = value.get_params(deep=False), value.get_state()
            attributes = [self._encode_attributes(part, type(value).__name__) for part in parts]
            return ["method", [_get_class_path(value), *attributes]]
        if isinstance(value, Enum):
            return ["enum", [_get_class_path(value), value.name]]
        if is_dataclass(value) and not isinstance(value, type):
            slots = {field.name: getattr(value, field.name) for field in fields(value)}
            values = slots | getattr(value, "__dict__", {})
        elif isinstance(value, tuple) and hasattr(value, "_asdict"):
            values = value._asdict()
        else:
            return ["skops", self._encode_array(_dump_estimator(value, location), location)]
        return ["record", [_get_class_path(value), self._encode_attributes(values, location)]]

    def _encode_attributes(self, values: dict[str, Any], location: str) -> dict[str, Any]:
        return {name: self.encode(value, f"{location}.{name}") for name, value in values.items()}

    def _encode_array(self, array: np.ndarray, location: str) -> list[Any]:
        if array.dtype.kind == "U":
            return ["strings", [array.shape, array.ravel().tolist()]]
        if array.dtype.kind == "O":
            return ["ragged", [array.shape, [self.encode(item, location) for item in array.flat]]]
        if array.dtype.kind not in "biufcS":
            raise _make_unsupported_error(location, f"an array of type {array.dtype}")
        name = str(len(self.group))
        self.group.create_dataset(name, data=array, fletcher32=array.ndim > 0 and array.size > 0)
        return ["array", name]

    def _encode_templates(self, templates: Templates, location: str) -> dict[str, Any]:
        """Encode only the sequences that the templates use: their source may hold other people."""
        source = templates.source
        rows = sorted({int(row) for members in templates.members for row in members})
        index_by_row = {row: index for index, row in enumerate(rows)}
        content: dict[str, Any] = {
            "members": [[index_by_row[row] for row in members] for members in templates.members],
            "views": templates.views.tolist(),
            "walks": templates.walks.tolist(),
        }
        if isinstance(source, FeatureArrays):
            stacks = {name: source.read(name, np.array(rows, int)) for name in source.stacks}
            return content | {"stacks": self.encode(_pack_stacks(stacks), location)}
        if isinstance(source, SequenceFeatures):
            # Plug-in features are stored as values, so that a file never names a function.
            stacks = {
                name: source.read(name, np.array(rows, int)) for name in source.settings.custom
            }
            clips = [
                list(map(convert_to_arrays, clip))
                for clip in source.read_passes(np.array(rows, int))
            ]
            return content | {
                "stacks": self.encode(_pack_stacks(stacks), location),
                "clips": self.encode(clips, location),
                "settings": source.settings.model_dump(exclude={"custom"}),
            }
        if not hasattr(source, "ids"):
            raise _make_unsupported_error(location, f"templates of a {type(source).__name__}")
        return content | {"ids": [source.ids[row] for row in rows]}


class Decoder:
    """Decodes nodes, with their arrays from `group` and their stored sequences from `store`."""

    def __init__(self, group: h5py.Group, store: FeatureStore | None) -> None:
        self.group, self.store = group, store

    def decode(self, node: Any) -> Any:
        if not isinstance(node, list):
            return node
        tag, content = node
        if tag in _CONTAINERS:
            return _CONTAINERS[tag](map(self.decode, content))
        if (decode_content := getattr(self, f"_decode_{tag}", None)) is None:
            raise GaitpipeError(f"This model is damaged: it holds the unknown tag {tag!r}.")
        return decode_content(content)

    def _decode_dict(self, items: list[Any]) -> dict[Any, Any]:
        return dict(map(self.decode, items))

    def _decode_array(self, name: str) -> np.ndarray:
        return self.group[name][...]

    def _decode_scalar(self, node: Any) -> np.generic:
        return self.decode(node)[()]

    def _decode_path(self, text: str) -> Path:
        return Path(text)

    def _decode_strings(self, content: list[Any]) -> np.ndarray:
        shape, items = content
        return np.array(items, str).reshape(shape)

    def _decode_ragged(self, content: list[Any]) -> np.ndarray:
        shape, items = content
        return np.fromiter(map(self.decode, items), object).reshape(shape)

    def _decode_enum(self, content: list[str]) -> Enum:
        path, name = content
        return find_class(path, Enum)[name]

    def _decode_method(self, content: list[Any]) -> Method:
        path, params, state = content
        method_class = find_class(path, Method)
        for name in params:
            method_class.check_param_name(name)
        method = method_class(**{name: self.decode(node) for name, node in params.items()})
        method.set_state({name: self.decode(node) for name, node in state.items()})
        return method

    def _decode_record(self, content: list[Any]) -> Any:
        path, nodes = content
        record_class = find_class(path, object)
        values = {name: self.decode(node) for name, node in nodes.items()}
        if issubclass(record_class, tuple) and hasattr(record_class, "_fields"):
            return tuple.__new__(record_class, [values[name] for name in record_class._fields])
        if not is_dataclass(record_class):
            raise GaitpipeError(f"This model holds a {path}, which is not a dataclass.")
        record: Any = object.__new__(cast(type, record_class))
        for name, value in values.items():
            object.__setattr__(record, name, value)
        return record

    def _decode_skops(self, node: Any) -> Any:
        from skops.io import loads
        from skops.io.exceptions import UntrustedTypesFoundException

        try:
            return loads(self.decode(node).tobytes(), trusted=_TRUSTED_TYPES)
        except UntrustedTypesFoundException as error:
            raise GaitpipeError(f"This model cannot be loaded safely. {error}") from None

    def _decode_templates(self, content: dict[str, Any]) -> Templates:
        source: FeatureSource
        members = [tuple(indices) for indices in content["members"]]
        if "ids" in content and self.store is None:
            source = _MissingStore(content["ids"])
        elif "ids" in content and self.store is not None:
            source = self.store
            row_by_id = {tuple(id): row for row, id in enumerate(source.ids)}
            if any(tuple(id) not in row_by_id for id in content["ids"]):
                raise GaitpipeError("This model was trained on sequences that the store lacks.")
            rows = [row_by_id[tuple(id)] for id in content["ids"]]
            members = [tuple(rows[index] for index in indices) for indices in members]
        else:
            stacks = _unpack_stacks(self.decode(content["stacks"]))
            source = FeatureArrays(stacks, check_input=False)
            if "clips" in content:
                clips = [
                    [restore_from_arrays(*parts) for parts in clip]
                    for clip in self.decode(content["clips"])
                ]
                settings = Features(**content["settings"] | {"custom": {}})
                source = SequenceFeatures(clips, settings, precomputed=stacks)
        views, walks = (np.array(content[name], str) for name in ("views", "walks"))
        return Templates(source, members, views, walks)


class _MissingStore:
    """The source of a study's training templates, if the model is loaded without its store."""

    def __init__(self, ids: list[Any]) -> None:
        self.ids = list(map(SequenceId._make, ids))

    def read(self, name: str, rows: np.ndarray) -> list[np.ndarray]:
        raise GaitpipeError("This model needs its training features. Pass store= to load_model.")


def find_class(path: str, base: type) -> Any:
    """Find the subclass of `base` at `module:Class`, importing nothing but gaitpipe or a plug-in.

    Importing runs a module's code, so its source must define that class and use gaitpipe.
    """
    module, _, name = path.partition(":")
    if module not in sys.modules and _defines_plugin_class(module, name.partition(".")[0]):
        import_module(module)
    cls: Any = sys.modules.get(module)
    for part in name.split("."):
        cls = getattr(cls, "__dict__", {}).get(part)
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise GaitpipeError(
            f"This model holds a {path}, which is not a known {base.__name__} class. If it is "
            f"yours, import {module} before loading the model."
        )
    return cls


def _defines_plugin_class(module: str, name: str) -> bool:
    package, *parts = module.split(".")
    # Only a top-level name can be looked up without importing anything.
    if not all(map(str.isidentifier, [package, *parts])) or not (spec := find_spec(package)):
        return False
    stems = [Path(root, *parts) for root in spec.submodule_search_locations or ()]
    paths = [path for stem in stems for path in (stem / "__init__.py", stem.with_suffix(".py"))]
    for path in paths if parts else [Path(spec.origin or "")]:
        if path.suffix == ".py" and path.is_file():
            source = path.read_bytes()
            return (package == "gaitpipe" or b"gaitpipe" in source) and any(
                isinstance(node, ast.ClassDef) and node.name == name
                for node in ast.parse(source).body
            )
    return False


def _get_class_path(value: object) -> str:
    path = f"{type(value).__module__}:{type(value).__qualname__}"
    if "<locals>" in path:
        raise GaitpipeError(
            f"{path} cannot be saved, because it is defined inside a function. Define it at the "
            "top level of a module."
        )
    return path


def _dump_estimator(value: Any, location: str) -> np.ndarray:
    """Serialise with skops, and check that the result can be loaded."""
    from skops.io import dumps, get_untrusted_types, loads

    try:
        content = dumps(value)
        if not (untrusted := set(get_untrusted_types(data=content)) - set(_TRUSTED_TYPES)):
            loads(content, trusted=_TRUSTED_TYPES)
            return np.frombuffer(content, np.uint8)
    except Exception as error:  # A plug-in's object can raise anything while it is inspected.
        raise _make_unsupported_error(location, f"a {type(value).__name__}") from error
    raise _make_unsupported_error(location, ", ".join(sorted(untrusted)))


def _make_unsupported_error(location: str, description: str) -> GaitpipeError:
    return GaitpipeError(
        f"{location} cannot be saved, because it holds {description}. Override the method's "
        "get_state and set_state to convert it to and from arrays."
    )


def _pack_stacks(stacks: dict[str, list[np.ndarray]]) -> dict[str, Any]:
    """Concatenate each feature's stacks if their shapes allow, since HDF5 datasets are slow."""
    return {
        name: (np.concatenate(arrays), np.cumsum([len(array) for array in arrays]))
        if len({array.shape[1:] for array in arrays}) == 1
        else arrays
        for name, arrays in stacks.items()
    }


def _unpack_stacks(packed: dict[str, Any]) -> dict[str, Any]:
    return {
        name: np.split(value[0], value[1][:-1]) if isinstance(value, tuple) else value
        for name, value in packed.items()
    }
