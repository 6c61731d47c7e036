"""Decoding text files, and writing files atomically with private permissions."""

import codecs
import csv
import json
import math
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from gaitpipe.errors import GaitpipeError

_OWNER_ONLY = 0o700
_UMASK_VARIABLE = "GAITPIPE_ORIGINAL_UMASK"
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_SPREADSHEET_FORMULA = re.compile(r"(?![-+]?[\d.]+(e[-+]?\d+)?$)[-+=@\t\r]")


def read_bytes(path: Path, limit: int) -> bytes:
    """Read a regular file of at most `limit` bytes."""
    if not path.is_file():
        raise GaitpipeError(f"{path} is not a file. Check the path.")
    if path.stat().st_size > limit:
        raise GaitpipeError(f"{path} is larger than the limit of {limit:,} bytes.")
    return path.read_bytes()


def read_text(path: Path, limit: int, encoding: str | None = None) -> str:
    """Read and decode a text file. The encoding is never guessed.

    Parameters
    ----------
    path : Path
    limit : int
        The maximum size in bytes.
    encoding : str, optional
        A Python codec name; UTF-8 by default. A byte order mark takes precedence.
    """
    content = read_bytes(path, limit)
    declared = (name for mark, name in _BYTE_ORDER_MARKS.items() if content.startswith(mark))
    codec = next(declared, encoding or "utf-8")
    if "\0" in content[:8].decode(codec, "replace")[:2]:
        raise GaitpipeError(
            f"{path} is binary, UTF-32, or UTF-16 without a byte order mark. Save it as UTF-8."
        )
    try:
        return content.decode(codec)
    except UnicodeDecodeError as error:
        line_number = content.count(b"\n", 0, error.start) + 1
        raise GaitpipeError(
            f"{path}, line {line_number}, is not valid {codec.removesuffix('-sig').upper()}. Save "
            "the file as UTF-8 (in Excel, 'CSV UTF-8'). For a dataset's files, the study may name "
            "the encoding instead, as in `dataset: {encoding: cp1252}`."
        ) from None


def get_inherited_mode(directory: Path) -> int:
    """Return the permission bits for new entries of an existing directory.

    They are owner-only unless the directory was shared deliberately. Mode 0755, the usual default,
    and sticky directories such as /tmp are not shared. A directory is shared with its group if it
    is setgid, group-writable or closed to others, and with everyone if it is world-writable.
    """
    mode = directory.stat().st_mode
    if mode & stat.S_ISVTX and not mode & stat.S_ISGID:
        return _OWNER_ONLY
    if mode & stat.S_IWOTH:
        return _OWNER_ONLY | mode & (stat.S_IRWXG | stat.S_IRWXO)
    if mode & (stat.S_ISGID | stat.S_IWGRP) or not mode & stat.S_IRWXO:
        return _OWNER_ONLY | mode & stat.S_IRWXG
    return _OWNER_ONLY


def make_private_directory(path: Path) -> None:
    """Create a directory and its missing parents with the mode of `get_inherited_mode`."""
    if not path.is_dir():
        make_private_directory(path.parent)
        mode = get_inherited_mode(path.parent)
        path.mkdir(mode, exist_ok=True)
        _override_umask(path, mode)


def restrict_umask(directory: Path) -> None:
    """Give whatever this process and its children create the mode of `get_inherited_mode`."""
    previous = os.umask(0o777 & ~get_inherited_mode(directory))
    os.environ.setdefault(_UMASK_VARIABLE, str(previous))


def restore_umask() -> None:
    """Undo a parent's `restrict_umask`, so that a shared install's caches stay readable."""
    if _UMASK_VARIABLE in os.environ:
        os.umask(int(os.environ[_UMASK_VARIABLE]))


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield an empty temporary file that replaces `path` if the block raises no exception.

    The file and any missing parents get the mode of `get_inherited_mode`.
    """
    make_private_directory(path.parent)
    mode = get_inherited_mode(path.parent) & 0o666
    temporary = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        os.close(os.open(temporary, os.O_CREAT | os.O_TRUNC | os.O_WRONLY, mode))
        _override_umask(temporary, mode)
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically, with LF line endings."""
    with write_atomically(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, content: Any) -> None:
    """Write JSON atomically. A file with the same content keeps its modification time."""
    text = json.dumps(content, separators=(",", ":"))
    if not path.is_file() or path.read_bytes() != text.encode():
        write_text(path, text)


def read_json(path: Path) -> Any:
    """Read a JSON file that gaitpipe wrote."""
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise make_corruption_error(path) from error


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write CSV atomically: floats to six decimals, NaN and None empty, formulas escaped."""
    with (
        write_atomically(path) as temporary,
        temporary.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_format_cell, header))
        writer.writerows(map(_format_cell, row) for row in rows)


def make_corruption_error(path: Path) -> GaitpipeError:
    """Return the error for a corrupt file that a run can rebuild."""
    return GaitpipeError(f"{path.resolve()} is damaged. Delete it and run again to rebuild it.")


def _override_umask(path: Path, mode: int) -> None:
    if mode & ~_OWNER_ONLY:
        # FAT and SMB mounts have fixed modes, and refuse chmod.
        with suppress(PermissionError):
            path.chmod(stat.S_IMODE(path.stat().st_mode) | mode)


def _format_cell(value: object) -> object:
    if isinstance(value, float):
        return "" if math.isnan(value) else round(float(value), 6) + 0.0
    if isinstance(value, str) and _SPREADSHEET_FORMULA.match(value):
        return f"'{value}"
    return value
