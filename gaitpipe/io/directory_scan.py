"""Listing the files under a path, directory by directory, without opening them."""

import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.formats import DOCUMENT_EXTENSIONS, get_extension

ON_DISK, IN_TAR = -2, -1  # The other values of `FileRecord.method` are zip compression methods.
_METADATA_NAMES = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "lost+found"}
_METADATA_NAMES |= {"$recycle.bin", "system volume information"}

type FileStatus = tuple[str, int, int]
"""A file's name, size and fingerprint."""
type DirectoryStatus = tuple[str, str, list[FileStatus]]
"""A directory's relative path, its absolute path and its files, as `marshal` accepts them."""


class FileRecord(NamedTuple):
    """The location of a file on disk or in an archive."""

    name: str
    size: int
    fingerprint: int
    """Changes with the content: a member's CRC-32, or a hash of the times and inode on disk."""
    source: str
    """The absolute path of the directory or archive."""
    method: int = ON_DISK
    offset: int = 0
    """The position of a tar member's data, or of a zip member's local header."""
    compressed_size: int = 0


class DirectoryRecord(NamedTuple):
    """Files that share a relative `path`. An archive's directory may come as several records."""

    path: str
    files: list[FileRecord]


def make_file_records(*columns: Iterable[Any]) -> list[FileRecord]:
    """Build records from one column per field, three times as fast as calling `FileRecord`."""
    return list(map(tuple.__new__, repeat(FileRecord), zip(*columns, strict=True)))


def make_directory_record(status: DirectoryStatus) -> DirectoryRecord:
    """Convert an item of `scan_files`."""
    path, source, files = status
    constants = ([value] * len(files) for value in (source, *FileRecord._field_defaults.values()))
    return DirectoryRecord(path, make_file_records(*zip(*files, strict=True), *constants))


def list_extensions(files: Sequence[FileRecord]) -> set[str]:
    """Return the distinct extensions, so that a directory of one type needs no test per file."""
    names = list(map(itemgetter(0), files))
    _, dot, extension = names[0].rpartition(".") if names else ("", "", "")
    if dot and ("/".join(names) + "/").count(f".{extension}/") == len(names):
        return {extension.lower()}
    return set(map(get_extension, names))


def format_path(directory: str, file: FileRecord) -> str:
    """Return a file's path within the data, for labels and messages."""
    return join_path(directory, normalise_name(file.name))


def join_path(*parts: str) -> str:
    """Join the non-empty parts with slashes."""
    return "/".join(filter(None, parts))


def is_metadata_file(name: str) -> bool:
    """Return whether a file or directory is hidden, or belongs to the operating system."""
    return name[:1] == "." or name.lower() in _METADATA_NAMES


def normalise_name(name: str) -> str:
    """Return a name in Unicode NFC, with undecodable bytes as backslash escapes."""
    if name.isascii():
        return name
    text = name.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return unicodedata.normalize("NFC", text)


def scan_files(root: Path) -> Iterator[DirectoryStatus]:
    """Yield the status of the files at or under `root`, in sorted order, following links."""
    root = root.absolute()
    if root.is_dir():
        try:
            yield from _scan_directory(str(root), "", frozenset())
        except OSError as error:
            raise make_read_error(error) from error
    elif root.is_file():
        yield "", str(root.parent), _list_statuses([root])
    else:
        raise GaitpipeError(f"{root} does not exist. Give the dataset's directory or archive.")


def make_read_error(error: OSError) -> GaitpipeError:
    """Return the user-facing form of an error from the file system."""
    return GaitpipeError(
        f"{error.filename} cannot be read: {error.strerror}. Fix it and run again."
    )


def _scan_directory(
    source: str, path: str, ancestors: frozenset[tuple[int, int]]
) -> Iterator[DirectoryStatus]:
    status = Path(source).stat()
    identity = status.st_dev, status.st_ino
    if status.st_ino and identity in ancestors:  # A link cycle.
        return
    entries = [entry for entry in os.scandir(source) if not is_metadata_file(entry.name)]
    files, subdirectories = _list_statuses([entry for entry in entries if entry.is_file()]), []
    for entry in [entry for entry in entries if not entry.is_file()]:
        if entry.is_dir():
            subdirectories.append((entry.name, entry.path))
        elif get_extension(entry.name) in DOCUMENT_EXTENSIONS:
            files.append((entry.name, 0, 0))
        else:
            raise _make_entry_error(Path(entry.path))
    if files:
        yield path, source, sorted(files)
    for name, child in sorted(subdirectories):
        child_path = join_path(path, normalise_name(name))
        yield from _scan_directory(child, child_path, ancestors | {identity})


def _list_statuses(files: Iterable[Path | os.DirEntry[str]]) -> list[FileStatus]:
    return [
        (file.name, stat.st_size, hash((stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino)))
        for file in files
        for stat in [file.stat()]
    ]


def _make_entry_error(path: Path) -> GaitpipeError:
    if path.exists():
        return GaitpipeError(f"{path} is neither a regular file nor a directory. Remove it.")
    return GaitpipeError(
        f"{path} is a broken link to {path.readlink()}. Restore its target, or remove the link."
    )
