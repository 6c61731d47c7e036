"""Migrating an output directory of gaitpipe 0.1, which listed its files in cache/written.json."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.digests import compute_digest
from gaitpipe.io.files import get_inherited_mode, read_json, write_json
from gaitpipe.io.output_record import OutputRecord
from gaitpipe.study import paths
from gaitpipe.study.output_directory import get_metadata_path, mark_directory

_FILE_LIST, _EPOCH = "cache/written.json", "cache/epoch.json"
_DATA_DIRECTORY_ENTRIES = {
    paths.LISTING: ["state.json"],
    paths.FETCHED: ["listing", "walkers.zip", "download", "download.partial"],
}


def migrate_directory(directory: Path) -> None:
    """Record the files that version 0.1 wrote in `directory`, if any, and make them private."""
    if len(_read_optional_json(directory / _EPOCH, "")) != 32:
        return
    listed_names = _read_optional_json(directory / _FILE_LIST, [])
    masks = directory.glob(paths.STORE.format(store="masks", shard="shard-*"))  # Never listed.
    names = [*listed_names, *(path.relative_to(directory).as_posix() for path in masks)]
    # A study that ran as a module has a plan but no list.
    planned_names = _read_optional_json(directory / paths.PLAN, {}).get("outputs", [])
    verified = [name for name in {*names, *planned_names} if _has_recorded_time(directory, name)]
    # If no time matches, the directory was copied without its times or its metadata.
    adopted = verified or [name for name in names if (directory / name).is_file()]
    OutputRecord(directory).adopt_files("version-0.1", adopted)

    mode = get_inherited_mode(directory)
    for name in adopted:
        _restrict_mode(directory / name, mode)
    for name, entries in _DATA_DIRECTORY_ENTRIES.items():
        if any((directory / name / entry).exists() for entry in entries):
            _restrict_mode(directory / name, mode)
            mark_directory(directory / name)
    if index := _read_optional_json(directory / paths.LISTING / "index.json", {}):
        write_json(directory / paths.DATA_STATE, {"sequences": compute_digest(index["sequences"])})
    for path in directory.glob(".snakemake/log/*.snakemake.log"):
        if b".job.py" in path.read_bytes():  # A job failed, and its message may name a subject.
            path.unlink()
    if listed_names:
        (directory / _FILE_LIST).unlink()
    (directory / _EPOCH).unlink()


def _read_optional_json(path: Path, default: Any) -> Any:
    """Return `default` unless the file holds JSON of the same type."""
    with suppress(OSError, GaitpipeError):
        if isinstance(content := read_json(path), type(default)):
            return content
    return default


def _has_recorded_time(directory: Path, name: str) -> bool:
    """Return whether a file's modification time is the one in Snakemake's metadata."""
    path = directory / name
    metadata = _read_optional_json(get_metadata_path(directory, name), {})
    metadata = metadata or _read_optional_json(get_metadata_path(Path(), str(path)), {})
    # tar and some file systems round times down to a second.
    return path.is_file() and -1 < path.stat().st_mtime - (metadata.get("endtime") or 0) < 0.001


def _restrict_mode(path: Path, mode: int) -> None:
    with suppress(PermissionError):
        path.chmod(path.stat().st_mode & (0o7000 | mode))
