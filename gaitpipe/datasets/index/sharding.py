"""Building a listing: assigning subjects to shards, and writing the shards and the index."""

import math
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gaitpipe.datasets.index.catalogue import make_no_sequence_error, open_catalogue
from gaitpipe.datasets.index.entries import SequenceEntry
from gaitpipe.datasets.index.readers import DataReader
from gaitpipe.datasets.index.shard_files import INDEX_FILE, VERSION, get_shard_path, write_shard
from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.datasets.settings import Dataset
from gaitpipe.io.archives import list_directories
from gaitpipe.io.directory_scan import DirectoryStatus
from gaitpipe.io.files import write_json
from gaitpipe.io.formats import get_extension
from gaitpipe.io.skip_log import SkipLog

FRAMES_PER_SHARD = 100_000
CHECKS_PER_FILE_CLASS = 16


def write_shards(
    data: Path,
    statuses: Iterable[DirectoryStatus],
    dataset: Dataset,
    directory: Path,
    shard_count: int | None,
    previous_assignment: list[list[str]],
) -> list[list[str]]:
    """Write the shards and the index, and return the subjects of each shard."""
    skip_log, spool = SkipLog(), directory / "spool"
    directories = list_directories(data, spool, skip_log, dataset.encoding, statuses)
    with (
        _reset_spool(spool),
        open_catalogue(directories, data, dataset, spool, skip_log) as catalogue,
    ):
        assignment = assign_subjects(catalogue.subject_costs, shard_count, previous_assignment)
        shard_indices = {name: index for index, names in enumerate(assignment) for name in names}
        ids_by_shard: list[list[SequenceId]] = [[] for _ in assignment]
        for id in catalogue.list_ids():
            ids_by_shard[shard_indices[id.subject]].append(id)
        file_counts: dict[SequenceId, int] = {}
        check_counts: Counter[tuple[str, int]] = Counter()
        shard_paths = [get_shard_path(directory, index) for index in range(len(assignment))]
        for path, ids in zip(shard_paths, ids_by_shard, strict=True):
            entries = catalogue.read_entries(ids, skip_log)
            entries = check_entries(entries, catalogue.reader, check_counts)
            file_counts |= write_shard(path, entries, dataset.data_kind)
        if not file_counts:
            raise make_no_sequence_error(data, dataset, skip_log)
    for path in directory.glob("shard-*"):
        if path.with_suffix(".json") not in shard_paths:
            path.unlink()
    index = {
        "version": VERSION,
        "kind": dataset.data_kind,
        "shards": len(assignment),
        "files": sum(file_counts.values()),
        "sequences": sorted(file_counts),
        "skipped": [
            {"reason": reason, "count": count, "examples": skip_log.examples[reason]}
            for reason, count in sorted(skip_log.counts.items())
        ],
    }
    write_json(directory / INDEX_FILE, index)
    return assignment


def compute_shard_count(frame_count: int, subject_count: int) -> int:
    """Return the default number of shards: about one per `FRAMES_PER_SHARD` frames."""
    # An even count keeps two cores busy to the end.
    return max(1, min(2 * math.ceil(frame_count / (2 * FRAMES_PER_SHARD)), subject_count))


def assign_subjects(
    costs: Counter[str], shard_count: int | None, previous: list[list[str]]
) -> list[list[str]]:
    """Return each shard's subjects. A subject keeps its shard; a new one joins the cheapest."""
    shard_count = shard_count or compute_shard_count(costs.total(), len(costs))
    previous = previous if len(previous) == shard_count else [[]] * shard_count
    assignment = [[subject for subject in subjects if subject in costs] for subjects in previous]
    loads = [sum(costs[subject] for subject in subjects) for subjects in assignment]
    for subject in sorted(set(costs).difference(*assignment), key=lambda s: (-costs[s], s)):
        index = loads.index(min(loads))
        assignment[index].append(subject)
        loads[index] += costs[subject]
    return assignment


@contextmanager
def _reset_spool(spool: Path) -> Iterator[None]:
    """Delete the unpacked copies of archives before listing, and again if the listing fails."""
    shutil.rmtree(spool, ignore_errors=True)
    try:
        yield
    except BaseException:
        shutil.rmtree(spool, ignore_errors=True)
        raise


def check_entries(
    entries: Iterable[SequenceEntry], reader: DataReader, check_counts: Counter[tuple[str, int]]
) -> Iterator[SequenceEntry]:
    """Decode a few files, so that photographs or huge images are refused before any job starts.

    Sequences are classed by the type and size of their largest file, in which photographs differ
    from masks, and the first of each class are checked. Uncompressed frames are always checked.
    """
    for entry in entries:
        sizes = [file.size for file in entry.files]
        largest = entry.files[sizes.index(max(sizes))]
        file_class = get_extension(largest.name), largest.size.bit_length()
        check_counts[file_class] += 1
        is_uncompressed = sizes.count(largest.size) == len(sizes) > 1
        if is_uncompressed or check_counts[file_class] <= CHECKS_PER_FILE_CLASS:
            reader.check_sequence(entry)
        yield entry
