"""The silhouette store: one HDF5 file per shard, with a row for each pass of each sequence."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

from gaitpipe.io.hdf5 import Format
from gaitpipe.io.ragged import Column, Row, read_records, write_rows
from gaitpipe.silhouettes.records import PreprocessingResult, SequenceRecord
from gaitpipe.silhouettes.serialisation import convert_to_arrays, restore_from_arrays

# Version 2 added the track, the times and OpenGait's frames, which all have defaults.
SILHOUETTES = Format("silhouettes", 2)


def write_silhouettes(
    path: Path, results: Iterable[PreprocessingResult], settings: Mapping[str, Any]
) -> None:
    """Write a stream of preprocessed sequences, with the `settings` that produced them."""
    with SILHOUETTES.create(path, settings) as file:
        write_rows(file, (row for result in results for row in _make_rows(result)))


def read_silhouettes(
    path: Path, indices: Iterable[int] | None = None
) -> Iterator[PreprocessingResult]:
    """Yield the sequences at `indices`, which count in the order of writing, or else all."""
    with SILHOUETTES.open(path) as file:
        rows = read_records(file)
        groups = [
            (SequenceRecord(*record), list(row_indices))
            for record, row_indices in groupby(range(len(rows)), lambda row: rows[row][0])
        ]
        columns = {name: Column(file, name) for name in file if name != "records"}
        for index in range(len(groups)) if indices is None else indices:
            record, row_indices = groups[index]
            passes = [
                restore_from_arrays(rows[row][1], {name: columns[name][row] for name in columns})
                for row in row_indices
                if rows[row][1]
            ]
            yield PreprocessingResult(record, passes)


def _make_rows(result: PreprocessingResult) -> Iterator[Row]:
    for attributes, arrays in map(convert_to_arrays, result.passes):
        yield (result.record, attributes), arrays
    if not result.passes:
        yield (result.record, None), {}
