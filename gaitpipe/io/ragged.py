"""HDF5 files with one row per sequence: a record, and named arrays whose shapes differ by row.

Each name has a flat dataset of every row's values, and a table of every row's shape. All data
is checksummed.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import h5py
import numpy as np

CHUNK_BYTES = 1 << 16  # The minimum that reading one row loads.
BUFFER_BYTES = 1 << 22

type Row = tuple[Any, Mapping[str, np.ndarray]]


def write_rows(file: h5py.File, rows: Iterable[Row]) -> None:
    """Write a stream of rows, each a record that JSON can hold and its arrays by name."""
    records: list[Any] = []
    columns: dict[str, _ColumnWriter] = {}
    for record, arrays in rows:
        for name, array in arrays.items():
            if array.size:
                if name not in columns:
                    columns[name] = _ColumnWriter(file.create_group(name), array.dtype)
                columns[name].append(len(records), array)
        records.append(record)
    for column in columns.values():
        column.close(len(records))
    text = np.frombuffer(json.dumps(records).encode(), np.uint8)
    file.create_dataset("records", data=text, compression="lzf", fletcher32=True)


def read_records(file: h5py.File) -> list[Any]:
    """Read the record of every row."""
    return json.loads(file["records"][()].tobytes())


def read_shapes(file: h5py.File, name: str) -> np.ndarray:
    """Read the shapes (rows, ndim) under a name: 0 for a row without it, and no rows if all are."""
    return file[name]["shapes"][()] if name in file else np.zeros((0, 1), int)


class Column:
    """The arrays under one name in an open file, by row. A row without one gives None."""

    def __init__(self, file: h5py.File, name: str) -> None:
        self._shapes = read_shapes(file, name)
        self._ends = np.cumsum(np.r_[0, self._shapes.prod(axis=1)])
        self._values: Any = file[name]["values"] if len(self._shapes) else None

    def __getitem__(self, row: int) -> np.ndarray | None:
        if self._values is None or not self._shapes[row, 0]:
            return None
        return self._values[self._ends[row] : self._ends[row + 1]].reshape(self._shapes[row])


class _ColumnWriter:
    def __init__(self, group: h5py.Group, dtype: np.dtype) -> None:
        chunks = (CHUNK_BYTES // dtype.itemsize,)
        self._group = group
        self._values = group.create_dataset(
            "values", (0,), dtype, maxshape=(None,), chunks=chunks, fletcher32=True
        )
        self._shapes: dict[int, tuple[int, ...]] = {}
        self._buffer: list[np.ndarray] = []
        self._buffered_bytes = 0

    def append(self, row: int, array: np.ndarray) -> None:
        if self._buffered_bytes > BUFFER_BYTES:
            self._flush()
        self._shapes[row] = array.shape
        self._buffer.append(array.ravel())
        self._buffered_bytes += array.nbytes

    def close(self, row_count: int) -> None:
        self._flush()
        shapes = np.array(list(self._shapes.values()))
        table = np.zeros((row_count, shapes.shape[1]), np.int64)
        table[list(self._shapes)] = shapes
        self._group.create_dataset("shapes", data=table, fletcher32=True)

    def _flush(self) -> None:
        values, start = np.concatenate(self._buffer), len(self._values)
        self._values.resize((start + len(values),))
        self._values[start:] = values
        self._buffer, self._buffered_bytes = [], 0
