"""A summary of a dataset: its layout, its sequences and its faults."""

import marshal
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from operator import sub
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from gaitpipe.datasets.discovery.layout_detection import detect_layout
from gaitpipe.datasets.index.catalogue import (
    make_no_sequence_error,
    open_catalogue,
    pause_garbage_collection,
)
from gaitpipe.datasets.index.entries import SequenceEntry
from gaitpipe.datasets.index.readers import DataReader
from gaitpipe.datasets.index.sampling import sample_evenly
from gaitpipe.datasets.index.sharding import check_entries
from gaitpipe.datasets.sequences import Kind, SequenceId
from gaitpipe.datasets.settings import Dataset
from gaitpipe.io.archives import list_directories
from gaitpipe.io.directory_scan import DirectoryRecord, format_path, make_file_records
from gaitpipe.io.formats import IMAGE_EXTENSIONS, get_extension
from gaitpipe.io.skip_log import SkipLog

MIN_FRAME_COUNT = 20  # A gait cycle lasts about a second.
SAMPLED_SEQUENCE_COUNT, SAMPLED_FRAME_COUNT = 100, 8


@dataclass
class DatasetSummary:
    """What `gaitpipe inspect` shows."""

    dataset: Dataset
    ids: list[SequenceId] = field(default_factory=list)
    file_count: int = 0
    frame_shapes: Counter[tuple[int, ...]] = field(default_factory=Counter)
    """The heights and widths in a sample of the frames."""
    faults: SkipLog = field(default_factory=SkipLog)
    skipped: SkipLog = field(default_factory=SkipLog)


def summarise_dataset(
    data: Path,
    dataset: Dataset | None = None,
    kind: Kind | None = None,
    encoding: str | None = None,
) -> DatasetSummary:
    """List every file of `data` and decode a sample.

    Without `dataset`, the layout is detected, using `kind` and `encoding` if they are given.
    """
    with (
        pause_garbage_collection(),
        TemporaryDirectory(prefix="gaitpipe-") as temporary,
        Path(temporary, "directories").open("w+b") as buffer,
    ):
        spool, skip_log = Path(temporary, "spool"), SkipLog()
        encoding = dataset.encoding if dataset else encoding
        directories = list_directories(data, spool, skip_log, encoding)
        if dataset is None:  # The records are buffered, so that no archive is opened twice.
            dataset = detect_layout(data, _record_directories(directories, buffer), kind, encoding)
            directories = _replay_directories(buffer)
        summary = DatasetSummary(dataset, skipped=skip_log)
        with open_catalogue(directories, data, dataset, spool, skip_log) as catalogue:
            entries = catalogue.read_entries(catalogue.list_ids(), skip_log)
            for entry in check_entries(entries, catalogue.reader, Counter()):
                _check_files(entry, catalogue.reader, summary)
            if not summary.ids:
                raise make_no_sequence_error(data, dataset, skip_log)
            sample = sample_evenly(summary.ids, SAMPLED_SEQUENCE_COUNT)
            for entry in catalogue.read_entries(sample, SkipLog()):
                _check_frames(entry, catalogue.reader, summary)
    _check_subjects(summary)
    return summary


def _record_directories(
    directories: Iterable[DirectoryRecord], buffer: IO[bytes]
) -> Iterator[DirectoryRecord]:
    for directory in directories:
        record = marshal.dumps((directory.path, list(zip(*directory.files, strict=True))))
        buffer.write(len(record).to_bytes(8) + record)
        yield directory


def _replay_directories(buffer: IO[bytes]) -> Iterator[DirectoryRecord]:
    buffer.seek(0)
    while size := buffer.read(8):
        path, columns = marshal.loads(buffer.read(int.from_bytes(size)))
        yield DirectoryRecord(path, make_file_records(*columns))


def _check_files(entry: SequenceEntry, reader: DataReader, summary: DatasetSummary) -> None:
    summary.ids.append(entry.id)
    summary.file_count += len(entry.files)
    empty_paths = [format_path(entry.directory, file) for file in entry.files if not file.size]
    summary.faults.add("files of zero bytes", empty_paths)
    first = entry.files[0]
    may_be_stack = get_extension(first.name) not in IMAGE_EXTENSIONS - {"gif", "tif", "tiff"}
    if reader.has_frame_files and (len(entry.files) > 1 or not may_be_stack):
        name = " ".join(filter(None, entry.id))
        if len(entry.files) < MIN_FRAME_COUNT:
            summary.faults.add(f"sequences of fewer than {MIN_FRAME_COUNT} frames", [name])
        steps = sorted(map(sub, entry.numbers[1:], entry.numbers, strict=False))
        if steps and steps[-1] > 1.5 * steps[len(steps) // 2]:
            summary.faults.add("sequences with gaps in the numbering", [name])


def _check_frames(entry: SequenceEntry, reader: DataReader, summary: DatasetSummary) -> None:
    files = list(sample_evenly(entry.files, SAMPLED_FRAME_COUNT))
    frames = islice(reader.read_frames(entry._replace(files=files)), len(files))
    for file, (_, pixels) in zip(files, frames, strict=False):
        if pixels is None:
            summary.faults.add("unreadable in a sample", [format_path(entry.directory, file)])
            continue
        summary.frame_shapes[pixels.shape[:2]] += 1
        if pixels.min() == pixels.max():
            summary.faults.add("blank in a sample", [format_path(entry.directory, file)])


def _check_subjects(summary: DatasetSummary) -> None:
    labels_by_subject = defaultdict(set)
    for id in summary.ids:
        labels_by_subject[id.subject].add(id[1:])
    counts = Counter(id[1:] for id in summary.ids)
    common = {labels for labels, count in counts.items() if 2 * count > len(labels_by_subject)}
    incomplete = [subject for subject, labels in labels_by_subject.items() if not common <= labels]
    summary.faults.add("subjects that lack sequences which most have", incomplete)
