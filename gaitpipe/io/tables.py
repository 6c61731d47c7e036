"""Reading CSV tables as spreadsheets save them and people type them."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.directory_scan import normalise_name
from gaitpipe.io.files import read_text

MAX_TABLE_BYTES = 2**26
MAX_TITLE_ROWS = 10
_DELIMITERS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'\A\s*"?sep=.[^\r\n]*')  # Excel's declaration of the delimiter.
_LINE_BREAK = re.compile(r"\s*[\r\n]\s*")

type Row = tuple[int, list[str]]
"""The number of a row's first line, and its cells."""


def read_rows(path: Path, encoding: str | None = None, columns: Sequence[str] = ()) -> list[Row]:
    """Return the rows that are not blank, with cells stripped and their line breaks as spaces.

    If one of the first rows names all of `columns`, in lower case or not, it decides the delimiter
    and the rows above it are dropped. Otherwise the first row that has a delimiter decides.
    """
    text = _SEPARATOR_LINE.sub("", read_text(path, MAX_TABLE_BYTES, encoding))
    lines = io.StringIO(text, newline="").readlines()
    nonblank = ((index, line) for index, line in enumerate(lines) if line.strip())
    for index, line in islice(nonblank, MAX_TITLE_ROWS + 1) if columns else ():
        for delimiter in _DELIMITERS:
            names = {cell.strip().strip('"').strip() for cell in line.lower().split(delimiter)}
            if names.issuperset(columns):
                return list(_parse_rows(path, lines, index, delimiter))
    first_line = re.search(rf"[{_DELIMITERS}][^\r\n]*", text)
    delimiter = max(_DELIMITERS, key=(first_line[0] if first_line else "").count)
    return list(_parse_rows(path, lines, 0, delimiter))


def read_table(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), encoding: str | None = None
) -> list[dict[str, str]]:
    """Return the `required` and `optional` cells of each row below the header, by column name.

    Names are matched ignoring case. An optional cell that is absent is "".
    """
    (_, header), *rows = read_rows(path, encoding, required) or [(0, [])]
    header = [name.lower() for name in header]
    _check_header(path, header, required, optional)
    table = []
    for line_number, cells in rows:
        if any(cells[len(header) :]):
            raise GaitpipeError(
                f"{path}, line {line_number}, has more cells than the header. Put a cell that "
                "holds the delimiter in quotes."
            )
        by_column = dict(zip(header, cells, strict=False))
        row = {name: by_column.get(name, "") for name in (*required, *optional)}
        if empty := [name for name in required if not row[name]]:
            raise GaitpipeError(f"{path}, line {line_number}, has no {empty[0]}. Fill it in.")
        if any(row[name].lower() != name for name in required):  # Not a repeated header.
            table.append(row)
    if not table:
        raise GaitpipeError(f"{path} has no rows below its header. Add them.")
    return table


def _parse_rows(path: Path, lines: list[str], first: int, delimiter: str) -> Iterator[Row]:
    # The extra line makes a quote that the last row leaves open span lines, like any other.
    lines = [*lines[first:], "\n"]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 0
    try:
        for cells in reader:
            if reader.line_num > start + 1:
                # An unclosed quote swallows the following rows, and only strict parsing sees it.
                next(csv.reader(lines[start : reader.line_num], reader.dialect, strict=True))
                cells = [_LINE_BREAK.sub(" ", cell) for cell in cells]
            if any(cells := [normalise_name(cell.strip()) for cell in cells]):
                yield first + start + 1, cells
            start = reader.line_num
    except csv.Error as error:
        raise GaitpipeError(
            f"{path}, line {first + start + 1}, is not valid CSV ({error}). Close every quote, "
            "and double a quote inside a cell."
        ) from error


def _check_header(
    path: Path, header: list[str], required: Sequence[str], optional: Sequence[str]
) -> None:
    for name in [*required, *optional]:
        if header.count(name) > 1:
            raise GaitpipeError(f"{path} has two columns named {name}. Remove one.")
    if missing := [name for name in required if name not in header]:
        raise GaitpipeError(
            f"{path} has no column {missing[0]}. Its first line must name the columns: "
            f"{','.join([*required, *optional])}."
        )
    if absent := [name for name in optional if name not in header]:
        for name in sorted(set(header) - {*required, *optional}):
            if nearest := get_close_matches(name, absent, n=1, cutoff=0.75):
                raise GaitpipeError(f"{path} has a column {name!r}. Did you mean {nearest[0]!r}?")
