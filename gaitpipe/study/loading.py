"""From study files and command-line settings to a validated Study with absolute paths."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from gaitpipe.datasets.settings import find_companion_file
from gaitpipe.errors import GaitpipeError, suggest_choice
from gaitpipe.study.settings import Study
from gaitpipe.study.shipped import STUDY_DIRECTORY, list_shipped_studies
from gaitpipe.study.yaml_text import read_yaml

_OUTPUT_SUBDIRECTORIES = ("cache", "distances", "figures", "models", "tables")


class _SourcedString(str):
    """A string that remembers the directory of the file that states it, in case it is a path."""

    directory: Path

    def __new__(cls, value: str, directory: Path) -> Self:
        string = super().__new__(cls, value)
        string.directory = directory
        return string

    def resolve(self) -> Path:
        return (self.directory / os.path.expanduser(self)).resolve()  # noqa: PTH111


def find_study(name: str) -> Path:
    """Return the file of the shipped study called `name`, or else the file at that path."""
    shipped = list_shipped_studies()
    if name in shipped:
        return shipped[name]
    if Path(name).expanduser().is_file():
        return Path(name).expanduser()
    raise GaitpipeError(
        f"{name!r} is neither a file nor a shipped study. {suggest_choice(name, shipped)}"
    )


def load_study(files: Sequence[Path], overrides: Mapping[str, Any]) -> Study:
    """Merge study files and overrides into a Study.

    Parameters
    ----------
    files : sequence of Path
        Later files override earlier ones. `study: NAME` in any of them names a base study. If
        nothing names a dataset or experiments, the base is the demo. A relative path is resolved
        beside the file that states it.
    overrides : mapping
        Settings that override the files', with paths relative to the working directory. Entries
        that are None are ignored.
    """
    given = {name: value for name, value in overrides.items() if value is not None}
    settings = _merge(*map(_read_layer, files), _attach_directory(given, Path.cwd()))
    if not {"study", "dataset", "experiments"} & settings.keys():
        settings["study"] = _SourcedString("demo", STUDY_DIRECTORY)
    settings, base_files = _merge_bases(settings)
    settings.setdefault("name", "study")
    settings.setdefault("out", Path("results", str(settings["name"])))
    for name in ("data", "out"):
        if isinstance(settings.get(name), int | float):  # Snakemake parses 2024 as a number.
            settings[name] = str(settings[name])
        if settings.get(name) == "":
            raise GaitpipeError(f"{name} is empty. Give a path.")
    settings.setdefault(
        "method_folders", _list_search_directories(settings, [*reversed(files), *base_files])
    )
    _apply_default_plots(settings)
    study = Study.parse(_map_strings(settings, str))
    data = study.data and _resolve_path(study.data, settings["data"], None)
    study = _resolve_paths(study, settings, data)
    study = _resolve_tables(study, settings["dataset"])
    study = _resolve_method_files(study, settings.get("settings", {}))
    _check_directories(study)
    return study


def _read_layer(path: Path) -> dict[str, Any]:
    name = "demo" if path.resolve() == list_shipped_studies()["demo"] else path.stem
    return {"name": name} | _attach_directory(read_yaml(path), path.resolve().parent)


def _attach_directory(settings: Mapping[str, Any], directory: Path) -> dict[str, Any]:
    return _map_strings(settings, partial(_SourcedString, directory=directory))


def _map_strings(value: Any, function: Callable[[str], str]) -> Any:
    if isinstance(value, Mapping):
        return {name: _map_strings(item, function) for name, item in value.items()}
    if isinstance(value, list):
        return [_map_strings(item, function) for item in value]
    return function(value) if isinstance(value, str) else value


def _merge(*layers: Mapping[str, Any]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for layer in layers:
        for name, value in layer.items():
            are_mappings = isinstance(value, dict) and isinstance(merged.get(name), dict)
            merged[name] = _merge(merged[name], value) if are_mappings else value
    return merged


def _merge_bases(settings: dict[str, Any]) -> tuple[dict[str, Any], list[Path]]:
    base_files: list[Path] = []
    while "study" in settings:
        name = settings.pop("study")
        is_beside = isinstance(name, _SourcedString) and name.resolve().is_file()
        path = name.resolve() if is_beside else find_study(str(name)).resolve()
        if path in base_files:
            raise GaitpipeError(f"{path} starts from itself. Remove its `study:` line.")
        base_files.append(path)
        settings = _merge(_read_layer(path), settings)
    return settings, base_files


def _apply_default_plots(settings: dict[str, Any]) -> None:
    experiments, plots = settings.get("experiments"), settings.get("plots")
    if isinstance(experiments, dict) and isinstance(plots, dict):
        for name, experiment in experiments.items():
            if isinstance(experiment, dict):
                experiments[name] = _merge({"plots": plots}, experiment)


def _list_search_directories(settings: dict[str, Any], files: list[Path]) -> list[Path]:
    """Put first the directories in which the import paths' modules lie beside their study file."""
    beside = [
        string.directory
        for string in _find_strings(settings)
        if (module := string.partition(":")[0].partition(".")[0]).isidentifier()
        and ":" in string
        and any((string.directory / name).exists() for name in (module, f"{module}.py"))
    ]
    directories = [*beside, *(path.resolve().parent for path in files), Path.cwd()]
    return [directory for directory in dict.fromkeys(directories) if directory != STUDY_DIRECTORY]


def _find_strings(value: Any) -> Iterator[_SourcedString]:
    if isinstance(value, _SourcedString):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _find_strings(item)


def _resolve_paths(value: Any, source: Any, data: Path | None) -> Any:
    """Make every Path in a validated `value` absolute. `source` is what it was validated from."""
    if isinstance(value, Path):
        return _resolve_path(value, source, data)
    if isinstance(value, BaseModel | dict) and isinstance(source, dict):
        items = dict(value).items()
        resolved = {name: _resolve_paths(item, source.get(name), data) for name, item in items}
        return value.model_copy(update=resolved) if isinstance(value, BaseModel) else resolved
    if isinstance(value, tuple) and isinstance(source, list):
        return tuple(_resolve_paths(*pair, data) for pair in zip(value, source, strict=True))
    return value


def _resolve_path(path: Path, source: Any, data: Path | None) -> Path:
    if not isinstance(source, _SourcedString):
        return path.expanduser().resolve()
    if source.directory == STUDY_DIRECTORY and not source.resolve().exists():
        # A shipped study names a file that comes with the dataset, such as its partition.
        return (find_companion_file(source, data) or path).resolve()
    return source.resolve()


def _resolve_tables(study: Study, source: dict[str, Any]) -> Study:
    """Locate the dataset's table on disk. One that is not found may be inside an archive."""
    for setting in ("manifest", "subject_pairs"):
        if isinstance(name := source.get(setting), _SourcedString):
            name = _SourcedString(name.replace("\\", "/"), name.directory)
            is_in_data = study.data and (study.data / name).is_file()
            is_beside_study = not is_in_data and name.resolve().is_file()
            if path := name.resolve() if is_beside_study else find_companion_file(name, study.data):
                dataset = study.dataset.model_copy(update={setting: str(path)})
                study = study.model_copy(update={"dataset": dataset})
    return study


def _resolve_method_files(study: Study, source: dict[str, Any]) -> Study:
    """Resolve the parameters that name a file beside their study file and are declared as Path."""
    choices = {}
    for label, choice in study.settings.items():
        files = {
            name: str(value.resolve())
            for name in choice.model_extra or ()
            if isinstance(value := source[label][name], _SourcedString)
            and value.resolve().is_file()
            and _is_path_parameter(study, label, name)
        }
        choices[label] = choice.model_copy(update=files)
    return study.model_copy(update={"settings": choices})


def _is_path_parameter(study: Study, label: str, name: str) -> bool:
    from gaitpipe.study.methods import create_method  # Lazy: it imports NumPy.

    return isinstance(getattr(create_method(study, label), name), Path)


def _check_directories(study: Study) -> None:
    if study.data is not None and not study.data.exists():
        raise GaitpipeError(f"The data {study.data} does not exist. Check the path.")
    for directory in (study.out, *(study.out / name for name in _OUTPUT_SUBDIRECTORIES)):
        if study.data is not None and directory.is_relative_to(study.data):
            raise GaitpipeError(
                f"The output directory {directory} is inside the data, which is never written to. "
                "Choose another with --out, or out= for Snakemake."
            )
    if study.out.exists() and not study.out.is_dir():
        raise GaitpipeError(f"The output directory {study.out} is a file. Choose another.")
