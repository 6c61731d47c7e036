"""All sequences of a dataset. File records stay on disk, so memory grows only with sequences."""

import gc
import marshal
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from gaitpipe.datasets.index.assembly import assemble_sequence
from gaitpipe.datasets.index.entries import FileGroup, SequenceEntry
from gaitpipe.datasets.index.labelling import (
    REASON_NO_PATTERN,
    REASON_NO_ROW,
    ManifestLabeller,
    PatternLabeller,
    skip_files,
)
from gaitpipe.datasets.index.readers import (
    READERS,
    REASON_NOT_A_FRAME,
    UNSUPPORTED_ARCHIVE_EXTENSIONS,
    DataReader,
)
from gaitpipe.datasets.manifests import read_manifest, read_subject_pairs
from gaitpipe.datasets.sequence_names import map_opengait_conditions
from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.datasets.settings import Dataset, find_companion_file
from gaitpipe.errors import GaitpipeError
from gaitpipe.io.archives import list_directories
from gaitpipe.io.directory_scan import ON_DISK, DirectoryRecord, format_path, make_file_records
from gaitpipe.io.file_reader import FileReader
from gaitpipe.io.files import make_private_directory
from gaitpipe.io.formats import get_extension
from gaitpipe.io.skip_log import SkipLog
from gaitpipe.io.tables import MAX_TABLE_BYTES

_ESCAPED_BYTE = re.compile(r"\\x[89a-f][0-9a-f]")
_ENCODING_REMEDY = (
    "Name the encoding of the archive's file names, as in `dataset: {encoding: gbk}` or "
    "`gaitpipe inspect --encoding gbk`: shift_jis, cp866 and cp437 are other common ones."
)


class Catalogue:
    """The labelled files of a dataset. Use `open_catalogue` to build one.

    Attributes
    ----------
    reader : DataReader
    subject_costs : Counter of str
        The work of preprocessing each subject, in frames.
    """

    def __init__(self, reader: DataReader, scratch: IO[bytes]) -> None:
        self.reader, self._scratch = reader, scratch
        self.subject_costs: Counter[str] = Counter()
        self._locations: dict[SequenceId, list[tuple[str, int, int]]] = defaultdict(list)
        self._file_counts_by_depth: Counter[int] = Counter()

    def list_ids(self) -> list[SequenceId]:
        """Return the ids in sorted order."""
        return sorted(self._locations)

    def read_entries(self, ids: Iterable[SequenceId], skip_log: SkipLog) -> Iterator[SequenceEntry]:
        """Yield these sequences, without any whose files are all skipped."""
        for id in ids:
            groups = [self._read_group(id, *location) for location in self._locations[id]]
            if entry := assemble_sequence(groups, self.reader, skip_log):
                yield entry

    def add_group(self, group: FileGroup) -> None:
        """Append a group's files to the scratch file."""
        columns = list(zip(*group.files, strict=True))
        record = marshal.dumps((columns, group.numbers, group.sequence_directory))
        location = group.directory, self._scratch.tell(), self._scratch.write(record)
        self._file_counts_by_depth[group.directory.count("/")] += len(group.files)
        for id in self.reader.list_ids(group):
            self._locations[id].append(location)
            self.subject_costs[id.subject] += self.reader.estimate_cost(group.files)

    def remove_groups(
        self, groups: set[tuple[SequenceId, str]], reason: str, skip_log: SkipLog
    ) -> None:
        """Skip the groups with these ids and directories."""
        for id, directory in sorted(groups):
            for location in [item for item in self._locations[id] if item[0] == directory]:
                skip_files(skip_log, reason, directory, self._read_group(id, *location).files)
                self._locations[id].remove(location)
            if not self._locations[id]:
                del self._locations[id]

    def rename_ids(self, new_ids: dict[SequenceId, SequenceId]) -> None:
        """Give every sequence its new id."""
        locations, self._locations = self._locations, defaultdict(list)
        for id, items in locations.items():
            self._locations[new_ids[id]] += items

    def find_nested_groups(self) -> set[tuple[SequenceId, str]]:
        """Of two sequence directories, one inside the other, return that at the rarer depth.

        Without this, `{subject}/{take}/*` would label `set/ann/portrait1.png` as subject `set`.
        """
        groups = {(id, item[0]) for id, items in self._locations.items() for item in items}
        directories = {directory for _, directory in groups}
        counts, nested = self._file_counts_by_depth, set()
        for inner in directories:
            outer = inner
            while outer := outer.rpartition("/")[0]:
                if outer in directories:
                    nested.add(min(inner, outer, key=lambda path: counts[path.count("/")]))
        return {group for group in groups if group[1] in nested}

    def _read_group(self, id: SequenceId, directory: str, offset: int, size: int) -> FileGroup:
        self._scratch.seek(offset)
        columns, *fields = marshal.loads(self._scratch.read(size))
        return FileGroup(id, directory, make_file_records(*columns), *fields)


@contextmanager
def open_catalogue(
    directories: Iterable[DirectoryRecord],
    data: Path,
    dataset: Dataset,
    spool: Path,
    skip_log: SkipLog,
) -> Iterator[Catalogue]:
    """Label the files in `directories`, which `list_directories(data, spool, ...)` yields lazily.

    A scratch file is kept beside `spool` until the block ends.
    """
    table = _find_table(data, dataset, spool)
    layout = dataset.resolved_layout
    labeller: ManifestLabeller | PatternLabeller
    if table and dataset.manifest:
        labeller = ManifestLabeller(read_manifest(table, data, dataset.encoding))
    else:
        pairs = read_subject_pairs(table, dataset.encoding) if table else {}
        labeller = PatternLabeller(dataset.patterns, layout.unlabelled if layout else (), pairs)
    with pause_garbage_collection(), TemporaryFile(dir=spool.parent) as scratch, FileReader() as f:
        catalogue = Catalogue(READERS[dataset.data_kind](f), scratch)
        for path, files in directories:
            selected = catalogue.reader.select_files(files)
            if len(selected) < len(files):
                skip_files(skip_log, "another type of file", path, list({*files} - {*selected}))
            for group in labeller.label_files(DirectoryRecord(path, selected), skip_log):
                if group.files[0].method != ON_DISK and _ESCAPED_BYTE.search("/".join(group.id)):
                    name = format_path(path, group.files[0])
                    encoding = dataset.encoding or "UTF-8"
                    raise GaitpipeError(f"{name} is not valid {encoding}. {_ENCODING_REMEDY}")
                catalogue.add_group(group)
        if isinstance(labeller, ManifestLabeller):
            _check_rows_used(labeller, data, dataset, skip_log)
            catalogue.remove_groups(labeller.find_shadowed_groups(), REASON_NO_ROW, skip_log)
        elif catalogue.reader.has_frame_files:
            catalogue.remove_groups(catalogue.find_nested_groups(), REASON_NO_PATTERN, skip_log)
        if dataset.opengait_conditions:
            catalogue.rename_ids(map_opengait_conditions(catalogue.list_ids(), layout))
        yield catalogue


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Listing allocates millions of tuples and no cycles; collection would add a tenth to it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def make_no_sequence_error(data: Path, dataset: Dataset, skip_log: SkipLog) -> GaitpipeError:
    """Return the error that explains why `dataset` selects no file of `data`."""
    if paths := skip_log.examples.get(REASON_NO_PATTERN):
        expected = dataset.resolved_layout.example if dataset.resolved_layout else dataset.pattern
        path, remedy = paths[len(paths) // 2], "`gaitpipe inspect` finds a layout that fits."
        return GaitpipeError(
            f"No file in {data} fits the dataset's layout: found {path}, expected a path like "
            f"{expected}. {_ENCODING_REMEDY if _ESCAPED_BYTE.search(path) else remedy}"
        )
    if paths := skip_log.examples.get(REASON_NOT_A_FRAME):
        return GaitpipeError(
            f"The images in {data}, such as {paths[0]}, have no frame numbers in their names. "
            "Number them, or set `kind: geis` if they are GEIs."
        )
    paths = [path for examples in skip_log.examples.values() for path in examples]
    return make_no_file_error(data, READERS[dataset.data_kind].file_description, paths)


def make_no_file_error(data: Path, description: str, other_paths: list[str]) -> GaitpipeError:
    """Return the error for `data` that holds only `other_paths`, and none of `description`."""
    archives = [p for p in other_paths if get_extension(p) in UNSUPPORTED_ARCHIVE_EXTENSIONS]
    if archives:
        remedy = f"Only zip and tar archives are read, so unpack {archives[0]} and any like it."
    else:
        example = f"It holds files such as {other_paths[0]}. " if other_paths else ""
        remedy = f"{example}Give the dataset's directory or archive."
    return GaitpipeError(f"There are no {description} in {data}. {remedy}")


def _check_rows_used(
    labeller: ManifestLabeller, data: Path, dataset: Dataset, skip_log: SkipLog
) -> None:
    if not (rows := labeller.list_unused_rows()):
        return
    message = (
        f"{dataset.manifest} names {rows[0]}, but {data} holds no {dataset.data_kind} there "
        f"({len(rows)} of its rows match nothing). Correct the path or remove the row."
    )
    if paths := skip_log.examples.get(REASON_NO_ROW):
        message += f" One path that no row names is {paths[0]}."
        message += f" {_ENCODING_REMEDY}" if any(map(_ESCAPED_BYTE.search, paths)) else ""
    raise GaitpipeError(message)


def _find_table(data: Path, dataset: Dataset, spool: Path) -> Path | None:
    """Return the manifest or subject pairs, copied to `spool` if they lie deeper in `data`."""
    if not dataset.table_name:
        return None
    if table := find_companion_file(dataset.table_name, data):
        return table
    suffix = "/" + dataset.table_name.replace("\\", "/").removeprefix("./")
    matches = sorted(
        (path.count("/"), path, file)
        for directory, files in list_directories(data, spool, SkipLog(), dataset.encoding)
        for file in files
        if f"/{(path := format_path(directory, file))}".endswith(suffix)
        and file.size <= MAX_TABLE_BYTES
    )
    if not matches:
        raise GaitpipeError(
            f"There is no {dataset.table_name} in {data}, beside it or in the working directory. "
            "Check the path."
        )
    depth, name, file = matches[0]
    with FileReader() as reader:
        for other_depth, other_name, other in matches[1:]:
            if other_depth == depth and reader.compute_crc(other) != reader.compute_crc(file):
                raise GaitpipeError(
                    f"{data} holds both {name} and {other_name}. Give the path of one, or join "
                    "them into one table."
                )
        make_private_directory(spool)
        return reader.copy_file(file, spool / Path(suffix).name)
