"""The CSV tables that label a dataset: a manifest, and pairs of subjects."""

import os
import posixpath
import re
import unicodedata
from pathlib import Path

from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.errors import GaitpipeError
from gaitpipe.io.directory_scan import normalise_name
from gaitpipe.io.tables import read_table

_PASTED_CONTROL = re.compile(r"\x00|\x1b\[[\d;]*m")  # Fixed-width padding, and terminal colours.


def read_manifest(path: Path, data: Path, encoding: str | None = None) -> dict[str, SequenceId]:
    """Return the labels of each row's path.

    A path that leads from the manifest's directory into `data` is made relative to `data`.
    """
    root = data.resolve()
    ids: dict[str, SequenceId] = {}
    for row in read_table(path, ["path", "subject"], SequenceId._fields[1:], encoding):
        row_path = posixpath.normpath(row["path"].replace("\\", "/"))
        if os.path.exists(target := path.parent / row_path):  # noqa: PTH110 (it never raises)
            # The listing does not resolve links, so they are resolved only as a last resort.
            for candidate in Path(os.path.normpath(target.absolute())), target.resolve():
                if candidate.is_relative_to(root):
                    row_path = normalise_name(candidate.relative_to(root).as_posix())
                    break
        id = SequenceId(*(_clean_label(row[name]) for name in SequenceId._fields))
        if ids.setdefault(row_path, id) != id:
            raise GaitpipeError(f"{path} labels {row_path} in two ways. Keep one row for it.")
    for label in ("subject", "condition", "view"):
        _check_spelling(path, label, {getattr(id, label) for id in ids.values()})
    return ids


def read_subject_pairs(path: Path, encoding: str | None = None) -> dict[str, str]:
    """Return the Treadmill B subject of each Treadmill A subject, padded to five digits."""
    rows = read_table(path, ["a", "b"], encoding=encoding)
    pairs = {(row["a"].zfill(5), row["b"].zfill(5)) for row in rows}
    if any(len(set(column)) < len(pairs) for column in zip(*pairs, strict=True)):
        raise GaitpipeError(f"{path} pairs a subject twice. Keep one row for each.")
    return dict(pairs)


def _clean_label(text: str) -> str:
    return " ".join(_PASTED_CONTROL.sub("", text).split())


def _check_spelling(path: Path, label: str, values: set[str]) -> None:
    """Refuse two spellings of one label: one person would be scored as two."""
    values_by_key: dict[str, str] = {}
    for value in sorted(values):
        text = unicodedata.normalize("NFKC", value).casefold().rstrip(".")
        visible = "".join(char for char in text if char.isprintable())
        key = " ".join(visible.split())
        key = key.lstrip("0") if key.isdecimal() else key
        if (other := values_by_key.setdefault(key, value)) != value:
            raise GaitpipeError(
                f"{path} has the {label}s {other!r} and {value!r}, which look like one. Write "
                "them the same way, or make them clearly different."
            )
