"""A dataset's listing: its sequences, split into shards that jobs read independently."""

import hashlib
import marshal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gaitpipe.datasets.index.entries import SequenceEntry
from gaitpipe.datasets.index.shard_files import INDEX_FILE, read_entries
from gaitpipe.datasets.sequences import Frame, Kind, Recording, SequenceId
from gaitpipe.errors import GaitpipeError
from gaitpipe.io.digests import compute_code_digest, compute_digest, get_file_state
from gaitpipe.io.directory_scan import DirectoryStatus, scan_files
from gaitpipe.io.file_reader import FileReader
from gaitpipe.io.files import read_json, write_json

if TYPE_CHECKING:
    from gaitpipe.datasets.settings import Dataset

STATE_FILE = "state.json"


class Listing(NamedTuple):
    """The number of shards, and the sorted ids of all sequences."""

    shards: int
    sequences: list[SequenceId]


def write_listing(
    data: Path, dataset: Dataset, directory: Path, shard_count: int | None = None
) -> Listing:
    """List `data` into `directory`, unless the listing there is up to date.

    Parameters
    ----------
    data : Path
        The dataset's directory or archive. It is never written to.
    dataset : Dataset
        How its files are labelled.
    directory : Path
        A directory that holds nothing but this listing.
    shard_count : int, optional
        By default, that of `compute_shard_count`.
    """
    directory = directory.absolute()
    state = _read_state(directory)
    request = _compute_request_digest(data, dataset, directory, shard_count)
    is_current = (
        state.get("request") == request
        and state["written"] == _list_written_files(directory)
        and state["data"] == compute_data_digest(data)
    )
    if not is_current:
        from gaitpipe.datasets.index.sharding import write_shards

        # An interrupted listing must not appear complete, so the state is cleared first.
        assignment = state.get("placed", [])
        write_json(directory / STATE_FILE, {"placed": assignment})
        digest = hashlib.sha256()
        statuses = _hash_statuses(scan_files(data), digest)
        assignment = write_shards(data, statuses, dataset, directory, shard_count, assignment)
        state = {"request": request, "data": digest.hexdigest(), "placed": assignment}
        write_json(directory / STATE_FILE, state | {"written": _list_written_files(directory)})
    return read_listing(directory)


def read_listing(directory: Path) -> Listing:
    """Read the listing that `write_listing` left in `directory`."""
    index = read_json(directory / INDEX_FILE)
    return Listing(index["shards"], list(map(SequenceId._make, index["sequences"])))


def compute_data_digest(data: Path) -> str:
    """Return a digest of the names, sizes and times of the files at `data`."""
    digest = hashlib.sha256()
    deque(_hash_statuses(scan_files(data), digest), maxlen=0)
    return digest.hexdigest()


def read_shard_kind(path: Path) -> Kind:
    """Return the kind of data that a shard holds."""
    return read_json(path)["kind"]


def read_shard(path: Path) -> Iterator[Recording]:
    """Yield the recordings of a shard of masks, GEIs or tensors, in the order of their ids."""
    from gaitpipe.datasets.index.readers import READERS

    with FileReader() as file_reader:
        reader = READERS[read_shard_kind(path)](file_reader)
        for entry in read_entries(path):
            yield Recording(entry.id, _LazyFrames(reader.read_frames, entry))


def read_videos(path: Path) -> Iterator[tuple[SequenceId, Path]]:
    """Yield each video of a shard as a file. A copy from an archive lasts until the next item."""
    with FileReader() as file_reader:
        for id, _, _, (file,) in read_entries(path):
            with file_reader.open_as_path(file) as video:
                yield id, video


@dataclass(frozen=True)
class _LazyFrames:
    read_frames: Callable[[SequenceEntry], Iterator[Frame]]
    entry: SequenceEntry

    def __iter__(self) -> Iterator[Frame]:
        return self.read_frames(self.entry)


def _read_state(directory: Path) -> dict[str, Any]:
    try:
        return read_json(directory / STATE_FILE)
    except FileNotFoundError, GaitpipeError:
        return {}


def _compute_request_digest(
    data: Path, dataset: Dataset, directory: Path, shard_count: int | None
) -> str:
    """Cover everything that a listing depends on, except the files of the data."""
    from gaitpipe.datasets.settings import find_companion_file

    table = find_companion_file(dataset.table_name, data) if dataset.table_name else None
    settings = dataset.model_dump(mode="json"), shard_count, data.absolute(), directory
    table_state = table and (table, get_file_state(table))
    return compute_digest([compute_code_digest(__name__), settings, table_state])


def _list_written_files(directory: Path) -> list[list[Any]]:
    """Return names and sizes. Times are omitted, since Snakemake touches a rule's outputs."""
    paths = [path for glob in (INDEX_FILE, "shard-*", "spool/*") for path in directory.glob(glob)]
    return sorted([path.name, path.stat().st_size] for path in paths)


def _hash_statuses(
    statuses: Iterable[DirectoryStatus], digest: hashlib._Hash
) -> Iterator[DirectoryStatus]:
    for status in statuses:
        digest.update(marshal.dumps(status, 2))  # Later versions depend on reference counts.
        yield status
