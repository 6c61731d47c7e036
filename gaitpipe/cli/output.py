"""Printing to the terminal. Names and paths are escaped, so that they cannot act as controls."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

# C0 and C1 controls except tab, line separators, bidirectional overrides and surrogates.
_CONTROL_CHARACTER = re.compile(
    r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def print_lines(*lines: str, file: TextIO | None = None) -> None:
    """Print each argument as exactly one line, on standard output by default.

    Control characters other than tab, and characters that the stream's encoding lacks, are printed
    as backslash escapes.
    """
    file = file or sys.stdout
    encoding = file.encoding or "utf-8"
    for line in lines:
        text = _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], line)
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=file)


def print_message(message: str) -> None:
    """Print an error, a warning or a note on standard error. It may have several lines."""
    print_lines(*message.split("\n"), file=sys.stderr)


def print_json(content: Any) -> None:
    """Print indented ASCII JSON. NaN and infinity raise a ValueError."""
    print(json.dumps(content, indent=2, allow_nan=False))


def format_table(rows: Iterable[Sequence[str]]) -> list[str]:
    """Return a line for each row, with the columns aligned on the left."""
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]


def format_count(count: int, singular: str, plural: str | None = None) -> str:
    """Return a count with its noun, such as "1 clip" or "1,200 passes"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"
