"""From a path to a listed dataset, for use as a library."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from gaitpipe.datasets.index.listing import compute_data_digest, write_listing
from gaitpipe.datasets.index.shard_files import get_shard_path
from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.datasets.settings import Dataset
from gaitpipe.io.digests import compute_code_digest, compute_digest
from gaitpipe.io.files import make_private_directory, write_text


class IndexedDataset(NamedTuple):
    """A dataset's settings, the sorted ids of its sequences, and the shards that hold them."""

    settings: Dataset
    ids: list[SequenceId]
    shard_paths: list[Path]


def index_dataset(
    data: Path, directory: Path, settings: Dataset | None = None, shard_count: int | None = None
) -> IndexedDataset:
    """List a dataset, reusing the previous result if no file has changed.

    Parameters
    ----------
    data : Path
        The dataset's directory or archive. It is never written to.
    directory : Path
        A cache directory that holds nothing but this listing.
    settings : Dataset, optional
        How the files are labelled; by default detected, as by `gaitpipe inspect`.
    shard_count : int, optional
        By default about one per 100,000 frames.
    """
    settings = settings or _detect_settings(data, directory.absolute())
    listing = write_listing(data, settings, directory, shard_count)
    shard_paths = [get_shard_path(directory, index) for index in range(listing.shards)]
    return IndexedDataset(settings, listing.sequences, shard_paths)


def _detect_settings(data: Path, directory: Path) -> Dataset:
    key = compute_digest([compute_code_digest(__name__), compute_data_digest(data)])
    path = directory / f"detected-{key}.json"
    if path.is_file():
        return Dataset.model_validate_json(path.read_bytes())
    from gaitpipe.datasets.discovery.layout_detection import detect_layout
    from gaitpipe.io.archives import list_directories
    from gaitpipe.io.skip_log import SkipLog

    make_private_directory(directory)
    with TemporaryDirectory(dir=directory) as spool:
        settings = detect_layout(data, list_directories(data, Path(spool), SkipLog()))
    for outdated in directory.glob("detected-*.json"):
        outdated.unlink()
    write_text(path, settings.model_dump_json())
    return settings
