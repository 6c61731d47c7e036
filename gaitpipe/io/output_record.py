"""The record of the files that gaitpipe wrote in a directory. No other is replaced or deleted.

Files are written in groups, one per command or workflow job. `.gaitpipe/written/GROUP.json` maps
each relative path to the fingerprints that the file may have. A fingerprint is recorded before its
file is moved into place, so a killed process never leaves an unrecorded file.
"""

import shutil
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.files import make_private_directory, read_json, write_json

RECORD_DIRECTORY = Path(".gaitpipe", "written")
STAGING_PATTERN = ".gaitpipe-*.partial"
_MAX_UNSAMPLED_BYTES = 2**24
_SAMPLE_COUNT, _SAMPLE_BYTES = 64, 2**16

type _Fingerprints = dict[str, list[str]]


class OutputRecord:
    """The recorded files of `directory`. A name is a relative POSIX path."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._groups: dict[str, _Fingerprints] = {}
        for path in sorted((directory / RECORD_DIRECTORY).glob("*.json")):
            # Another job may delete its group. A corrupt group only makes its files unrecorded.
            with suppress(FileNotFoundError, GaitpipeError):
                entries = read_json(path).items()
                self._groups[path.stem] = {name: value for name, value in entries if _is_safe(name)}

    def list_names(self, group: str | None = None) -> set[str]:
        """Return the names recorded in `group`, or in any group."""
        groups = self._groups.values() if group is None else [self._groups.get(group, {})]
        return {name for entries in groups for name in entries}

    def is_unmodified(self, name: str) -> bool:
        """Return whether the file exists with the content that gaitpipe wrote."""
        path = self.directory / name
        expected = [value for entries in self._groups.values() for value in entries.get(name, ())]
        is_regular_file = path.is_file() and not path.is_symlink()
        return bool(expected) and is_regular_file and _compute_fingerprint(path) in expected

    def check_replaceable(self, names: Iterable[str]) -> None:
        """Raise a GaitpipeError if writing `names` would replace a file of the user's."""
        conflicts = sorted({conflict for name in names if (conflict := self._find_conflict(name))})
        if not conflicts:
            return
        recorded = conflicts[0] in self.list_names()
        cause = "is damaged, or was edited" if recorded else "was not written by gaitpipe"
        others = f" The same holds for {', '.join(conflicts[1:6])}" if conflicts[1:] else ""
        others += f" and {len(conflicts) - 6} more." if conflicts[6:] else "." * bool(others)
        raise GaitpipeError(
            f"{(self.directory / conflicts[0]).absolute()} {cause}, so it will not be replaced. "
            f"Delete it or move it and run again, or choose another output directory.{others}"
        )

    def adopt_files(self, group: str, names: Iterable[str]) -> None:
        """Record existing files that an earlier version's own record attributes to gaitpipe."""
        paths = {name: self.directory / name for name in names if _is_safe(name)}
        entries = {
            name: [_compute_fingerprint(path)] for name, path in paths.items() if path.is_file()
        }
        self._write_group(group, self._groups.get(group, {}) | entries)

    def publish_files(self, group: str, staged_paths: Mapping[str, Path]) -> None:
        """Move each staged file to its name, and delete the group's other unmodified files."""
        self.check_replaceable(staged_paths)
        previous = self._groups.get(group, {})
        current = {name: [_compute_fingerprint(path)] for name, path in staged_paths.items()}
        both = {name: previous.get(name, []) + current.get(name, []) for name in previous | current}
        self._write_group(group, both)
        for name, path in staged_paths.items():
            make_private_directory((self.directory / name).parent)
            path.replace(self.directory / name)
        for name in previous.keys() - current.keys():
            self._delete_if_unmodified(name)
        self._write_group(group, current)

    def delete_files(self, names: Iterable[str]) -> None:
        """Delete those of `names` that are unmodified, and drop all of them from the record."""
        deleted = set(names)
        for name in deleted:
            self._delete_if_unmodified(name)
        for group, entries in list(self._groups.items()):
            if not deleted.isdisjoint(entries):
                self._write_group(group, {name: entries[name] for name in entries.keys() - deleted})

    def _find_conflict(self, name: str) -> str | None:
        if (self.directory / name).exists(follow_symlinks=False):
            return None if self.is_unmodified(name) else name
        parents = PurePosixPath(name).parents
        return next(
            (str(parent) for parent in parents if (self.directory / parent).is_file()), None
        )

    def _delete_if_unmodified(self, name: str) -> None:
        if self.is_unmodified(name):
            (self.directory / name).unlink()
            with suppress(OSError):  # Raised by the first directory that is not empty.
                for parent in PurePosixPath(name).parents[:-1]:
                    (self.directory / parent).rmdir()

    def _write_group(self, group: str, entries: _Fingerprints) -> None:
        self._groups[group] = entries
        path = self.directory / RECORD_DIRECTORY / f"{group}.json"
        if entries:
            write_json(path, entries)
        else:
            path.unlink(missing_ok=True)


@contextmanager
def replace_outputs(directory: Path, group: str) -> Iterator[Path]:
    """Yield an empty staging directory, whose files then replace the group's in `directory`.

    Nothing changes if the block raises an exception, or if a staged file would replace one that
    gaitpipe did not write or that was modified since. The second raises a GaitpipeError.

    Parameters
    ----------
    directory : Path
        The output directory. It is created if it is missing.
    group : str
        Names the writer, such as "silhouettes". Other groups' files are not deleted.
    """
    if directory.exists() and not directory.is_dir():
        raise GaitpipeError(f"The output directory {directory} is a file. Choose another.")
    with open_staging_directory(directory, group) as staging:
        yield staging
        paths = sorted(path for path in staging.rglob("*") if path.is_file())
        file_mode = staging.stat().st_mode & 0o666
        for path in paths:
            with suppress(PermissionError):
                path.chmod(file_mode)
        staged_paths = {path.relative_to(staging).as_posix(): path for path in paths}
        OutputRecord(directory).publish_files(group, staged_paths)


@contextmanager
def open_staging_directory(directory: Path, group: str) -> Iterator[Path]:
    """Yield an empty hidden subdirectory of `directory`, and delete it afterwards."""
    staging = directory / STAGING_PATTERN.replace("*", group)
    shutil.rmtree(staging, ignore_errors=True)
    make_private_directory(staging)
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _is_safe(name: str) -> bool:
    return not Path(name).is_absolute() and ".." not in Path(name).parts


def _compute_fingerprint(path: Path) -> str:
    """Return the size and CRC-32, which survive a copy. A large file is sampled evenly."""
    size = path.stat().st_size
    if size <= _MAX_UNSAMPLED_BYTES:
        return f"{size}:{zlib.crc32(path.read_bytes()):08x}"
    checksum = 0
    with path.open("rb") as file:
        for index in range(_SAMPLE_COUNT):
            file.seek((size - _SAMPLE_BYTES) * index // (_SAMPLE_COUNT - 1))
            checksum = zlib.crc32(file.read(_SAMPLE_BYTES), checksum)
    return f"{size}:{checksum:08x}"
