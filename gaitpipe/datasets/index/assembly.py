"""From the labelled files of one sequence to its frames, each once and in order."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, groupby, islice
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np

from gaitpipe.datasets.index.entries import FileGroup, SequenceEntry
from gaitpipe.datasets.index.readers import DataReader, FileOrder, ImageReader
from gaitpipe.errors import GaitpipeError
from gaitpipe.io.directory_scan import ON_DISK, FileRecord, format_path
from gaitpipe.io.formats import (
    LOSSY_EXTENSIONS,
    MAX_FILE_BYTES,
    get_extension,
    get_stem,
    make_size_limit_error,
)
from gaitpipe.io.frame_numbers import FrameKey, select_frame_numbers
from gaitpipe.io.images import is_photograph
from gaitpipe.io.skip_log import SkipLog

REASON_COPY = "a copy of another file"
# How much two formats of one image may differ, as a fraction of its range of levels.
MAX_LOSSLESS_ERROR, MAX_LOSSY_ERROR = 0.01, 0.5
MAX_LOSSY_OUTLIER_FRACTION = 0.001
MAX_VOLUME_GAP = 10  # Frames, between the parts of a sequence in two volumes of a split archive.

# The volumes of a split archive, which can divide a directory: "part-2", or Google Drive's suffix.
_VOLUME_NUMBER = re.compile(r"(?<![a-z])part[-_. ]?\d+(?=/)|\d{8}T\d{6}Z[-\d]+(?=/)", re.IGNORECASE)
_TIMECODE = re.compile(r"(?<!\d)\d\d?\D\d\d\D\d\d\D\d+\D*$")

type _Row = tuple[FrameKey, str, FileRecord]
"""A file's sort key, its directory and the file."""


def assemble_sequence(
    groups: Sequence[FileGroup], reader: DataReader, skip_log: SkipLog
) -> SequenceEntry | None:
    """Return the sequence that groups with the same labels hold, or None if they hold no frame.

    Files of different directories are never joined: all but one directory must be copies.
    """
    groups_by_directory = defaultdict(list)
    for group in groups:
        groups_by_directory[_VOLUME_NUMBER.sub("", group.sequence_directory)].append(group)
    candidates = [_order_rows(items, reader, skip_log) for items in groups_by_directory.values()]
    (rows, is_numbered), *others = sorted(candidates, key=lambda candidate: -len(candidate[0]))
    if not rows:
        return None
    for other_rows, _ in others:
        _skip_copied_directory(rows, other_rows, reader, skip_log)
    keys, directories, files = zip(*rows, strict=True)
    numbers = select_frame_numbers(keys) if is_numbered else None
    if is_numbered and numbers is None:
        _check_single_series(rows)
    largest = max(files, key=attrgetter("size"))
    if largest.size > MAX_FILE_BYTES and reader.has_size_limit:
        raise make_size_limit_error(format_path(directories[files.index(largest)], largest))
    return SequenceEntry(
        groups[0].id, directories[0], numbers or list(range(len(files))), list(files)
    )


def _order_rows(
    groups: Sequence[FileGroup], reader: DataReader, skip_log: SkipLog
) -> tuple[list[_Row], bool]:
    """Return one row for each frame in order, and whether the keys hold frame numbers."""
    files = [*chain.from_iterable(group.files for group in groups)]
    directories = [*chain.from_iterable([group.directory] * len(group.files) for group in groups)]
    if all(group.numbers for group in groups):
        order = FileOrder([(number,) for group in groups for number in group.numbers], True)
    else:
        order = reader.order_files(directories[0], files)
    rows: list[Any] = list(zip(order.keys, directories, files, strict=True))
    if None in order.keys:
        skip_log.add(order.skip_reason, _format_paths(row for row in rows if row[0] is None))
        rows = [row for row in rows if row[0] is not None]
    rows.sort()
    if len(groups) > 1 and order.is_numbered:
        _check_volumes_adjoin(groups, rows)
    if len(set(order.keys) - {None}) < len(rows):
        rows = _remove_duplicates(rows, reader, skip_log)
    return rows, order.is_numbered


def _check_volumes_adjoin(groups: Sequence[FileGroup], rows: list[_Row]) -> None:
    """Refuse to join directories or archives whose ranges of frame numbers lie far apart."""
    roots = {group.directory: group.sequence_directory for group in groups}
    volumes = [(roots[path], file.method != ON_DISK and file.source) for _, path, file in rows]
    last_indices = {volume: index for index, volume in enumerate(volumes)}
    if len(last_indices) < 2:
        return
    steps = np.diff([float(key[-1]) if key else 0 for key, _, _ in rows])
    ends = np.maximum.accumulate([last_indices[volume] for volume in volumes])
    max_step = MAX_VOLUME_GAP * max(np.median(steps), 1)
    for index in np.flatnonzero(steps > max_step):
        if ends[index] == index:
            raise _make_conflict_error(rows[index], rows[index + 1])


def _remove_duplicates(rows: list[_Row], reader: DataReader, skip_log: SkipLog) -> list[_Row]:
    """Keep one file for each key, lossless if possible. A different file is an error."""
    kept: list[_Row] = []
    paths_by_reason = defaultdict(list)
    photograph_extensions: set[str] = set()
    for row in sorted(rows, key=lambda row: (row[0], _is_lossy(row))):
        if not kept or row[0] != kept[-1][0]:
            kept.append(row)
            continue
        if _compute_content_key(kept[-1], reader) == _compute_content_key(row, reader):
            reason = REASON_COPY
        else:
            reason = _compare_formats(kept[-1], row, reader, photograph_extensions)
        paths_by_reason[reason].append(format_path(*row[1:]))
    for reason, paths in paths_by_reason.items():
        skip_log.add(reason, paths)
    return kept


def _compare_formats(
    kept: _Row, other: _Row, reader: DataReader, photograph_extensions: set[str]
) -> str:
    """Return why `other`, a file with the stem of `kept` and other bytes, can be skipped."""
    names = kept[2].name, other[2].name
    is_other_format = get_stem(names[0]) == get_stem(names[1]) and names[0] != names[1]
    if not is_other_format or not isinstance(reader, ImageReader):
        raise _make_conflict_error(kept, other)
    if get_extension(names[1]) not in photograph_extensions:
        pages, other_pages = reader.read_pages(*kept[1:]), reader.read_pages(*other[1:])
        if other_pages[0] is None:
            return "an unreadable file beside the same frame"
        if not is_photograph(other_pages[0], reader.allow_geis):
            pairs = zip(pages, other_pages, strict=True)
            is_lossy = _is_lossy(other)
            if len(pages) == len(other_pages) and all(_is_same_image(*p, is_lossy) for p in pairs):
                return REASON_COPY
            raise _make_conflict_error(kept, other)
        photograph_extensions.add(get_extension(names[1]))
    return "a photograph beside its mask"


def _is_same_image(first: np.ndarray | None, second: np.ndarray | None, is_lossy: bool) -> bool:
    if first is None or second is None or first.shape != second.shape:
        return False
    first, second = ((image - image.min()) / max(1, np.ptp(image)) for image in (first, second))
    error = np.abs(first - second)
    if is_lossy:
        return bool(np.mean(error > MAX_LOSSY_ERROR) <= MAX_LOSSY_OUTLIER_FRACTION)
    return bool(error.max() <= MAX_LOSSLESS_ERROR)


def _skip_copied_directory(
    rows: list[_Row], other_rows: list[_Row], reader: DataReader, skip_log: SkipLog
) -> None:
    content_keys = {_compute_content_key(row, reader) for row in rows} if other_rows else set()
    for row in other_rows:
        if _compute_content_key(row, reader) not in content_keys:
            raise _make_conflict_error(next((r for r in rows if r[0] == row[0]), rows[0]), row)
    skip_log.add(REASON_COPY, _format_paths(other_rows))


def _check_single_series(rows: list[_Row]) -> None:
    """Refuse a frame counter that restarts, as in walk1_001 and walk2_001, unlike a clock's."""
    varying = [
        column for column in zip(*map(itemgetter(0), rows), strict=True) if len({*column}) > 1
    ]
    numbered = zip(zip(*varying[:-1], strict=True), varying[-1], rows, strict=True)
    first, second = (list(series) for _, series in islice(groupby(numbered, itemgetter(0)), 2))
    is_counter = all(len(s) > 2 and s[-1][1] - s[0][1] < 2 * len(s) for s in (first, second))
    if is_counter and not _TIMECODE.search(get_stem(rows[0][2].name)):
        paths = _format_paths([first[0][2], second[0][2]])
        raise GaitpipeError(
            f"{paths[0]} and {paths[1]} start two series of frames with the same labels. Give each "
            "a directory, or a pattern that labels them, such as {subject}/{take}_{frame}."
        )


def _compute_content_key(row: _Row, reader: DataReader) -> tuple[int, int]:
    return row[2].size, reader.file_reader.compute_crc(row[2])


def _is_lossy(row: _Row) -> bool:
    return get_extension(row[2].name) in LOSSY_EXTENSIONS


def _format_paths(rows: Iterable[_Row]) -> list[str]:
    return [format_path(directory, file) for _, directory, file in rows]


def _make_conflict_error(first: _Row, second: _Row) -> GaitpipeError:
    paths = _format_paths([first, second])
    subject = " and ".join(paths)
    if paths[0] == paths[1]:
        subject = f"Two files named {paths[0]}, on disk or in archives,"
    return GaitpipeError(
        f"{subject} differ but have the same labels. Remove one, give the directory that holds "
        "only one, or distinguish them with a take or a condition."
    )
