"""The files of a sequence, before and after they are put in order."""

from typing import NamedTuple

from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.io.directory_scan import FileRecord


class FileGroup(NamedTuple):
    """The files in one directory that have the same labels."""

    id: SequenceId
    directory: str
    files: list[FileRecord]
    numbers: list[int]
    """Their frame numbers if the pattern has a `{frame}`, or else empty."""
    sequence_directory: str
    """`directory`, or an ancestor if the pattern gives each frame a directory."""


class SequenceEntry(NamedTuple):
    """A sequence's files in order, with their frame numbers and the first one's directory."""

    id: SequenceId
    directory: str
    numbers: list[int]
    files: list[FileRecord]
