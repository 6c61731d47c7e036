"""Reading embeddings or distances that another tool computed for named sequences."""

from itertools import takewhile
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.directory_scan import normalise_name
from gaitpipe.io.tables import read_rows

MAX_NPZ_BYTES = 2**33
_LABEL_COLUMNS = ("subject", "condition", "type", "take", "view")


def read_embeddings(path: Path) -> tuple[np.ndarray, list[str]]:
    """Return float32 embeddings of shape (sequences, channels, parts), and the sequences' names."""
    if path.suffix.lower() == ".npz":
        values, (names,) = _read_npz(path, "embeddings", "sequences")
    else:
        values, names, _ = _read_csv(path)
    if values.ndim not in (2, 3) or len(values) != len(names) or not values.size:
        raise GaitpipeError(
            f"{path} has {len(names)} names and embeddings of shape {values.shape}. "
            "Give one vector for each name."
        )
    return np.atleast_3d(values), names


def read_distances(path: Path) -> tuple[np.ndarray, list[str], list[str]]:
    """Return float32 distances of shape (probes, gallery), and the row and column names."""
    if path.suffix.lower() == ".npz":
        values, (probes, gallery) = _read_npz(path, "distances", "probes", "gallery")
    else:
        values, probes, gallery = _read_csv(path)
    if values.shape != (len(probes), len(gallery)) or not values.size:
        raise GaitpipeError(
            f"{path} names {len(probes)} probes and {len(gallery)} gallery sequences, but its "
            f"distances have the shape {values.shape}."
        )
    return values, probes, gallery


def _read_npz(path: Path, value_key: str, *name_keys: str) -> tuple[np.ndarray, list[list[str]]]:
    try:
        with ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size <= MAX_NPZ_BYTES:
            with np.load(path, allow_pickle=False) as arrays:
                names = [_join_names(arrays[key]) for key in name_keys]
                return arrays[value_key].astype(np.float32), names
    except (BadZipFile, KeyError, ValueError, MemoryError) as error:
        raise GaitpipeError(
            f"{path} must hold the plain arrays {', '.join([value_key, *name_keys])}: {error}."
        ) from None
    raise GaitpipeError(f"{path} unpacks to more than the limit of {MAX_NPZ_BYTES:,} bytes.")


def _join_names(names: np.ndarray) -> list[str]:
    """Each item is a name, or a row of labels."""
    rows = np.atleast_1d(names).astype(str)
    return [normalise_name("/".join(filter(None, np.atleast_1d(row)))) for row in rows]


def _read_csv(path: Path) -> tuple[np.ndarray, list[str], list[str]]:
    """Return the values, each row's name, and the headings of the value columns."""
    (_, header), *rows = read_rows(path) or [(0, [])]
    labels = list(takewhile(_LABEL_COLUMNS.__contains__, map(str.lower, header)))
    name_columns = [labels.index(label) for label in _LABEL_COLUMNS if label in labels] or [0]
    label_count = len(labels) or 1
    while header and not header[-1]:
        header.pop()
    values = np.zeros((len(rows), max(len(header) - label_count, 0)), np.float32)
    for index, (line_number, cells) in enumerate(rows):
        try:
            # A comma that remains in a cell is a decimal comma.
            texts = (cell.replace(",", ".") or "nan" for cell in cells[label_count : len(header)])
            numbers = list(map(float, texts))
        except ValueError:
            numbers = []
        if not numbers or len(numbers) != values.shape[1] or any(cells[len(header) :]):
            raise GaitpipeError(
                f"{path}, line {line_number}, must hold a name and then {values.shape[1]} numbers, "
                "one for each heading on the first line."
            )
        values[index] = numbers
    names = ["/".join(filter(None, map(cells.__getitem__, name_columns))) for _, cells in rows]
    return values, names, header[label_count:]
