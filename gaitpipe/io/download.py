"""HTTP downloads with resumption and checksum verification."""

import hashlib
from itertools import chain
from pathlib import Path

import requests
import urllib3
from tqdm import tqdm

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.files import write_text
from gaitpipe.io.formats import is_html

CONNECT_TIMEOUT_SECONDS, READ_TIMEOUT_SECONDS = 15, 60
MAX_ATTEMPTS_WITHOUT_PROGRESS = 3
_CONNECTION_ERRORS = (requests.ConnectionError, requests.Timeout, urllib3.exceptions.HTTPError)


def download_file(url: str, sha256: str | None, target: Path) -> Path:
    """Download `url` to `target`, which appears only when it is complete and verified.

    An interrupted transfer stays beside `target`, in `.NAME.part`, and the next call resumes it.

    Parameters
    ----------
    url : str
        An HTTP or HTTPS address.
    sha256 : str or None
        The expected checksum in hexadecimal, or None to accept any content.
    target : Path
        The file to create or replace. Its directory must exist.

    Returns
    -------
    Path
        `target`.

    Raises
    ------
    GaitpipeError
        If the server is unreachable or returns an error, an HTML page or other content.
    """
    partial = target.with_name(f".{target.name}.part")
    validator_path = partial.with_suffix(".validator")
    partial.touch()
    max_size, failure_count = partial.stat().st_size, 0
    while True:
        try:
            _append_remainder(url, partial, validator_path, target.name)
            break
        except _CONNECTION_ERRORS as error:
            size = partial.stat().st_size
            failure_count = 0 if size > max_size else failure_count + 1
            max_size = max(size, max_size)
            if failure_count == MAX_ATTEMPTS_WITHOUT_PROGRESS:
                raise GaitpipeError(f"{url} is unreachable, or keeps disconnecting.") from error
        except requests.RequestException as error:
            raise GaitpipeError(f"{url} cannot be downloaded: {error}.") from error
    validator_path.unlink(missing_ok=True)
    with partial.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    if sha256 and checksum != sha256.lower():
        partial.unlink()
        raise GaitpipeError(f"{url} has the checksum {checksum}, not {sha256}, and was deleted.")
    return partial.replace(target)


def _append_remainder(url: str, partial: Path, validator_path: Path, description: str) -> None:
    """Resume `partial`, or restart it if the remote file changed or ranges are unsupported."""
    start = partial.stat().st_size
    headers = {"Accept-Encoding": "identity"}
    if start:
        headers["Range"] = f"bytes={start}-"
        if validator := validator_path.is_file() and validator_path.read_text(encoding="utf-8"):
            headers["If-Range"] = validator
    timeout = CONNECT_TIMEOUT_SECONDS, READ_TIMEOUT_SECONDS
    with requests.get(url, headers=headers, stream=True, timeout=timeout) as response:
        status, content_range = response.status_code, response.headers.get("Content-Range", "")
        if start and status == 416 and content_range == f"bytes */{start}":
            return
        if status in (206, 416) and not content_range.startswith(f"bytes {start}-"):
            partial.write_bytes(b"")
            raise requests.ConnectionError(f"expected a range from {start}; got {content_range}")
        if status not in (200, 206):
            raise GaitpipeError(f"{url} returned {status} {response.reason}.")
        start = start if status == 206 else 0
        head = response.raw.read(512)
        if not start and (is_html(head) or not head):
            content = "a web page" if head else "an empty response"
            raise GaitpipeError(f"{url} returned {content} instead of the file.")
        length = response.headers.get("Content-Length", "")
        total = start + int(length) if length.isdecimal() else None
        with (
            partial.open("ab" if start else "wb") as file,
            tqdm(desc=description, total=total, initial=start, unit="B", unit_scale=True) as bar,
        ):
            write_text(validator_path, _get_validator(response))
            for chunk in chain([head], response.raw.stream(2**16)):
                bar.update(file.write(chunk))
    full_size = content_range.rpartition("/")[2]
    if full_size.isdecimal() and partial.stat().st_size < int(full_size):
        raise requests.ConnectionError(f"the range {content_range} is incomplete")


def _get_validator(response: requests.Response) -> str:
    """The value for If-Range, which does not accept a weak ETag."""
    etag = response.headers.get("ETag", "")
    return etag if etag.startswith('"') else response.headers.get("Last-Modified", "")
