"""Stage: download the dataset's files."""

import hashlib
import shutil
from pathlib import Path
from typing import Any

from gaitpipe.datasets.settings import Dataset
from gaitpipe.errors import GaitpipeError
from gaitpipe.io.download import download_file
from gaitpipe.io.files import make_private_directory


def run(directory: Path, dataset: dict[str, Any]) -> None:
    """Create `directory` once every file is complete; until then they are staged beside it."""
    settings = Dataset(**dataset)
    staging_directory = directory.with_name(f"{directory.name}.partial")
    paths = []
    for download in settings.resolved_downloads:
        # A changed address or checksum must not resume the previous transfer.
        key = hashlib.sha256(download.model_dump_json().encode()).hexdigest()[:16]
        path = staging_directory / key / download.name
        make_private_directory(path.parent)
        try:
            paths.append(
                path if path.is_file() else download_file(download.url, download.sha256, path)
            )
        except GaitpipeError as error:
            remedy = "Run again to retry, or obtain the data and give --data PATH."
            message = f"{error} {remedy} {settings.access_instructions}"
            raise GaitpipeError(message.strip()) from error
    make_private_directory(directory)
    for path in paths:
        path.replace(directory / path.name)
    shutil.rmtree(staging_directory)
