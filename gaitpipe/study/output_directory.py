"""A study's output directory: one live run, no file of the user's lost, no outdated data kept."""

import re
import shutil
import uuid
from base64 import urlsafe_b64encode
from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath
from typing import Any

from filelock import FileLock, Timeout

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.digests import compute_digest
from gaitpipe.io.files import (
    get_inherited_mode,
    make_private_directory,
    read_json,
    write_json,
    write_text,
)
from gaitpipe.io.output_record import OutputRecord
from gaitpipe.study import paths

_OWNER_MARKER = ".gaitpipe-owned"
_TEMPORARY_NAME = re.compile(r"\.gaitpipe-.+\.partial|\..+\.\d+\.partial")
_CHECKPOINT_NAME = re.compile(r"[0-9a-f]{16}-[0-9a-f]{16}")
_STORE_PATH = re.compile(r"cache/(?:masks|silhouettes|features/).*/(shard-\d+)\.h5")


def lock_directory(output_directory: Path) -> FileLock:
    """Lock the directory until the returned lock is released or this process ends.

    The operating system releases the lock of a killed run, so once it is acquired, Snakemake's
    lock files are known to be stale.
    """
    make_private_directory(output_directory / paths.STATE)
    mode = get_inherited_mode(output_directory) & 0o666
    lock = FileLock(output_directory / paths.STATE / "run.lock", mode=mode, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise GaitpipeError(
            f"Another run is using {output_directory}. Wait for it to end, or choose another "
            "output directory."
        ) from None
    shutil.rmtree(output_directory / ".snakemake" / "locks", ignore_errors=True)
    shutil.rmtree(output_directory / paths.ERRORS, ignore_errors=True)
    return lock


def claim_data_directory(output_directory: Path, has_data: bool) -> None:
    """Mark the directory of the listing, or of fetched data, unless it holds the user's files."""
    directory = output_directory / (paths.LISTING if has_data else paths.FETCHED)
    if (directory / _OWNER_MARKER).is_file():
        return
    OutputRecord(output_directory).check_replaceable(
        path.relative_to(output_directory).as_posix()
        for path in [*directory.glob("*"), directory / _OWNER_MARKER]
    )
    mark_directory(directory)


def mark_directory(directory: Path) -> None:
    """Mark a directory as one whose whole content is gaitpipe's."""
    write_text(directory / _OWNER_MARKER, "gaitpipe replaces and deletes this whole directory.\n")


def update_epoch(output_directory: Path) -> None:
    """Copy an identifier of Snakemake's metadata into a file that the first jobs have as an input.

    Snakemake trusts an output for which it has no metadata. With this, losing the metadata in the
    working directory reruns everything.
    """
    identifier = Path(paths.STATE, "records.json")
    if not identifier.is_file():
        write_json(identifier, uuid.uuid4().hex)
    write_json(output_directory / paths.EPOCH, read_json(identifier))


def read_data_state(output_directory: Path, plan: dict[str, Any]) -> dict[str, Any]:
    """Return a digest of each shard's data, and one of the labels of all the sequences."""
    shards = paths.list_shards(plan["shards"])
    if not plan["study"]["data"]:
        digest = compute_digest([plan["study"]["dataset"], plan["shards"]])
        return {"sequences": None, "shards": dict.fromkeys(shards, digest)}
    listing = output_directory / paths.LISTING
    return {
        "sequences": compute_digest(read_json(listing / "index.json")["sequences"]),
        "shards": {shard: compute_digest(read_json(listing / f"{shard}.json")) for shard in shards},
    }


def delete_outdated_files(output_directory: Path, plan: dict[str, Any]) -> list[str]:
    """Delete everything derived from data that has since changed, and killed jobs' temporary files.

    This is how a person who is removed from the data is removed from the outputs too, whichever
    experiments and targets the run selects.

    Returns
    -------
    list of str
        Notes for the user.
    """
    record, state = OutputRecord(output_directory), read_data_state(output_directory, plan)
    names = record.list_names()
    _delete_temporary_files(output_directory, {*names, *plan["outputs"]})
    _delete_unused_data_directory(output_directory, plan["study"]["data"])
    state_path = output_directory / paths.DATA_STATE
    previous = read_json(state_path) if state_path.is_file() else state
    # A directory of gaitpipe 0.1 has no digests of its shards.
    previous_shards = previous.get("shards", state["shards"])
    has_changed = state != previous | {"shards": previous_shards}

    def is_outdated(name: str) -> bool:
        if match := _STORE_PATH.fullmatch(name):
            digest = state["shards"].get(match[1])
            is_unchanged = digest is not None and digest == previous_shards.get(match[1])
            return not is_unchanged or (has_changed and "shards" not in previous)
        return has_changed

    outdated = {name for name in names if is_outdated(name)}
    existing = {name for name in outdated if (output_directory / name).exists()}
    _delete_outputs(record, outdated)
    if has_changed:
        shutil.rmtree(output_directory / paths.LOGS, ignore_errors=True)
        for directory in (output_directory / paths.CHECKPOINTS).glob("*"):
            if _CHECKPOINT_NAME.fullmatch(directory.name):
                shutil.rmtree(directory)
    write_json(state_path, state)
    kept = sorted(name for name in existing if (output_directory / name).exists())
    notes = [f"{name} was edited, so it is kept, but its data has changed." for name in kept]
    if any(not name.startswith("cache/") for name in existing.difference(kept, plan["outputs"])):
        notes.append(
            "The data has changed, so other experiments' and methods' results are deleted."
        )
    return notes


def delete_unplanned_figures(output_directory: Path, plan: dict[str, Any]) -> None:
    """After a run of the whole study, delete the figures and tables that it no longer has."""
    if not (plan["study"]["only"] or plan["study"]["methods"]):
        record = OutputRecord(output_directory)
        names = record.list_names().difference(plan["outputs"])
        _delete_outputs(
            record, [name for name in names if name.startswith(("figures/", "tables/"))]
        )


def delete_previous_configs(output_directory: Path, current_paths: Collection[Path]) -> None:
    """Delete earlier runs' copies of their study, which can name subjects."""
    for path in (output_directory / paths.STATE).glob("study-*.json"):
        if path not in current_paths:
            path.unlink(missing_ok=True)


def read_job_errors(output_directory: Path) -> list[str]:
    """Return the distinct messages of the jobs that failed in the latest run."""
    error_paths = (output_directory / paths.ERRORS).glob("*.txt")
    return sorted({path.read_text(encoding="utf-8") for path in error_paths} - {""})


def get_metadata_path(output_directory: Path, name: str) -> Path:
    """Return the file in which Snakemake 9.27 keeps an output's provenance."""
    return output_directory / ".snakemake" / "metadata" / urlsafe_b64encode(name.encode()).decode()


def _delete_outputs(record: OutputRecord, names: Collection[str]) -> None:
    record.delete_files(names)
    for path in (get_metadata_path(record.directory, name) for name in names):
        if path.is_file():  # It holds the rule's params, which can name subjects.
            path.unlink()


def _delete_temporary_files(output_directory: Path, names: Iterable[str]) -> None:
    directories = {PurePosixPath(name).parent for name in names}
    directories |= {*map(PurePosixPath, (paths.LISTING, paths.FETCHED, paths.STATE))}
    for directory in directories:
        for path in (output_directory / directory).glob(".*.partial"):
            if _TEMPORARY_NAME.fullmatch(path.name):
                shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink()
    # Snakemake's copy of a job's script holds its params.
    for path in (output_directory / ".snakemake" / "scripts").glob("*.job.py"):
        path.unlink(missing_ok=True)


def _delete_unused_data_directory(output_directory: Path, data: str | None) -> None:
    directory = output_directory / (paths.FETCHED if data else paths.LISTING)
    if (directory / _OWNER_MARKER).is_file() and not Path(data or "").is_relative_to(directory):
        shutil.rmtree(directory)
