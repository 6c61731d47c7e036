"""From the labels in a study file to methods with validated parameters."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic_core import PydanticSerializationError, to_jsonable_python

from gaitpipe.errors import GaitpipeError, suggest_choice
from gaitpipe.evaluation.protocols import match_labels
from gaitpipe.evaluation.tuning import expand_grid
from gaitpipe.io.digests import CodeDigester
from gaitpipe.methods.base import Method
from gaitpipe.methods.registry import METHODS, create
from gaitpipe.search_path import extend_search_path
from gaitpipe.study.settings import MethodChoice, Study

MAX_GRID_POINTS = 1000

type Grid = Mapping[str, Sequence[Any]]


def expand_labels(study: Study, patterns: Sequence[str]) -> list[str]:
    """Return each label once, with a pattern such as `gge-*` replaced by its matches."""
    known_labels, labels = [*METHODS, *study.settings], []
    for pattern in patterns:
        matches = match_labels([pattern], known_labels)
        if not matches and "*" in pattern:
            raise GaitpipeError(f"The pattern {pattern!r} matches no method. See: gaitpipe methods")
        labels += [label for label in known_labels if label in matches] or [pattern]
    return list(dict.fromkeys(labels))


def create_method(study: Study, label: str) -> Method:
    """Return the unfitted method that `label` refers to, with the study's parameters."""
    choice, name = _get_choice(study, label)
    if name not in METHODS and ":" not in name:
        hint = suggest_choice(name, {*METHODS, *study.settings} - {name})
        raise GaitpipeError(f"Unknown method {name!r}. {hint}")
    if name not in METHODS:
        extend_search_path(study.method_folders)
    try:
        method = create(name, **(choice.model_extra or {}))
        _validate_grid(study, method, choice.tune)
    except GaitpipeError as error:
        raise GaitpipeError(f"In the method {label}: {error}") from None
    return method


def plan_method(study: Study, label: str, sweep: Grid, digester: CodeDigester) -> dict[str, Any]:
    """Return what the jobs of one method need, as JSON-serialisable values.

    Returns
    -------
    dict
        `method` is the rule parameter from which a job creates the method; it changes whenever the
        results can. `fit_count`, `kernels`, `needs` and `resources` cover every point of the grid.
    """
    (choice, name), method = _get_choice(study, label), create_method(study, label)
    params = {key: _locate_file(study, value) for key, value in method.get_params(False).items()}
    sweep = _validate_grid(study, method, {key: sweep[key] for key in sweep if key in params})
    unswept = {key: values for key, values in choice.tune.items() if key not in sweep}
    tune = _validate_grid(study, method, unswept)
    variants = [replace(method, **params | point) for point in expand_grid(sweep | tune)]
    values = [value for variant in variants for value in variant.get_params(deep=False).values()]
    files = sorted({value for value in values if isinstance(value, Path)})
    requests = [variant.get_resources() for variant in variants]
    is_plugin = name not in METHODS
    modules = [type(method).__module__, *([name.partition(":")[0]] if is_plugin else [])]
    return {
        "method": {
            "label": label,
            "method": name,
            "settings": _serialise_params(params),
            "sweep": to_jsonable_python(sweep),
            "tune": to_jsonable_python(tune),
            "code": [
                digester.digest_modules(*modules),
                *map(digester.digest_file, files),
            ],
        },
        "search_path": list(map(str, study.method_folders)) if is_plugin else [],
        "fit_count": len(variants),
        "kernels": sorted({variant.get_kernel_dimension() or 0 for variant in variants} - {0}),
        "needs": sorted({name for variant in variants for name in variant.needs}),
        "resources": {
            key: max(request.get(key, 0) for request in requests) for key in set().union(*requests)
        },
    }


def check_grid_size(grid: Grid) -> None:
    """Raise a GaitpipeError if the grid has more than MAX_GRID_POINTS combinations."""
    if (point_count := math.prod(map(len, grid.values()))) > MAX_GRID_POINTS:
        raise GaitpipeError(
            f"{point_count:,} combinations are past the limit of {MAX_GRID_POINTS:,}."
        )


def _get_choice(study: Study, label: str) -> tuple[MethodChoice, str]:
    choice = study.settings.get(label, MethodChoice())
    return choice, choice.method or label


def _validate_grid(study: Study, method: Method, grid: Grid) -> dict[str, list[Any]]:
    check_grid_size(grid)
    validated: dict[str, list[Any]] = {name: [] for name in grid}
    for name, values in grid.items():
        for value in values:
            converted = _locate_file(study, method.validate_params({name: value})[name])
            validated[name] += [] if converted in validated[name] else [converted]
    return validated


def _locate_file(study: Study, value: Any) -> Any:
    """Make a Path absolute by searching `method_folders`. Other values are returned unchanged."""
    if not isinstance(value, Path):
        return value
    for path in (directory / value.expanduser() for directory in (*study.method_folders, Path())):
        if path.is_file():
            return path.resolve()
    raise GaitpipeError(f"{value} is not a file. Check the path.")


def _serialise_params(params: Mapping[str, Any]) -> dict[str, Any]:
    """Omit objects such as estimators: they can only be defaults, which the code digest covers."""
    serialised = {}
    for name, value in params.items():
        with suppress(PydanticSerializationError):
            serialised[name] = to_jsonable_python(value)
    return serialised
