"""Stage: list a dataset that the workflow downloaded or generated."""

from pathlib import Path
from typing import Any

from gaitpipe.datasets.index.listing import write_listing
from gaitpipe.datasets.settings import Dataset


def run(data: Path, index: Path, shard_files: list[Path], dataset: dict[str, Any]) -> None:
    """Write the listing of `data` in the directory of `index`, with one shard for each file."""
    write_listing(data, Dataset(**dataset), index.parent, len(shard_files))
