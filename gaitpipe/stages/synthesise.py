"""Write a synthetic dataset's archive."""

from pathlib import Path
from typing import Any

from gaitpipe.datasets.synthetic.archive import write_archive
from gaitpipe.datasets.synthetic.settings import Walkers


def run(archive: Path, walkers: dict[str, Any], threads: int) -> None:
    write_archive(Walkers.model_validate(walkers), archive, threads)
