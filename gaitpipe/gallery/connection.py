"""Opening a gallery's SQLite file: transactions, permissions and format versions."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Literal

from gaitpipe.errors import GaitpipeError
from gaitpipe.gallery.database import (
    APPLICATION_ID,
    FORMAT_VERSION,
    CorruptionError,
    Database,
    create_tables,
)
from gaitpipe.gallery.migration import migrate_version_1
from gaitpipe.io.files import make_private_directory

LOCK_TIMEOUT = 600  # Seconds. The process that holds the lock may be refitting.

type Mode = Literal["read", "refresh", "write", "create", "erase"]


@contextmanager
def open_database(path: Path, mode: Mode) -> Iterator[Database]:
    """Open a gallery in one transaction, which is committed unless the block raises.

    Parameters
    ----------
    path : Path
        The gallery's file.
    mode : str
        "read" leaves the file unchanged. "refresh" writes to the file if it is writable, and
        otherwise to a copy in memory. "write" requires a writable file, and "create" also creates
        a missing one. "erase" rebuilds the file afterwards, so that no deleted bytes remain.
    """
    if mode == "create" and not path.exists():
        make_private_directory(path.parent)
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
    if not path.is_file():
        problem = "is a directory" if path.is_dir() else "does not exist"
        raise GaitpipeError(f"The gallery {path} {problem}. Check the path; enroll creates one.")
    writes_file = mode != "read" and is_writable(path)
    if not writes_file and mode not in ("read", "refresh"):
        raise GaitpipeError(f"The gallery {path} or its directory is read-only.")
    try:
        with ExitStack() as stack:
            # A reader needs write access too, to roll back the journal of a killed process.
            connection = stack.enter_context(_connect(f"{path.resolve().as_uri()}?mode=rw"))
            connection.execute("BEGIN IMMEDIATE" if writes_file else "BEGIN")
            version = _read_version(connection, path, may_create=mode == "create")
            if not writes_file and (mode == "refresh" or version < FORMAT_VERSION):
                source, connection = connection, stack.enter_context(_connect(":memory:"))
                source.backup(connection)
                source.execute("COMMIT")
                connection.execute("BEGIN")
            if version == 1:
                migrate_version_1(connection)
            yield Database(connection, is_read_only=mode == "read")
            connection.execute("COMMIT")
            if mode == "erase":
                connection.execute("VACUUM")
    except (sqlite3.DatabaseError, CorruptionError, UnicodeDecodeError) as error:
        raise _explain_error(path, error) from error


def is_writable(path: Path) -> bool:
    """Return whether both the file and its directory, which takes the journal, are writable."""
    return os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK)


def _connect(uri: str) -> closing[sqlite3.Connection]:
    connection = sqlite3.connect(uri, timeout=LOCK_TIMEOUT, isolation_level=None, uri=True)
    connection.execute("PRAGMA page_size = 32768")  # Large pages speed up reading embeddings.
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute("PRAGMA temp_store = MEMORY")
    connection.execute("PRAGMA cell_size_check = ON")
    return closing(connection)


def _read_version(connection: sqlite3.Connection, path: Path, may_create: bool) -> int:
    [(application_id, version)] = connection.execute(
        "SELECT * FROM pragma_application_id, pragma_user_version"
    )
    # The size is read after the query, which rolls back a first enrolment that was killed.
    if not application_id and not path.stat().st_size:
        if not may_create:
            raise GaitpipeError(f"The gallery {path} is empty. Enrol somebody first.")
        path.chmod(0o600)
        create_tables(connection)
        return FORMAT_VERSION
    if application_id != APPLICATION_ID or version < 1:
        raise CorruptionError("its header is not a gallery's")
    if version > FORMAT_VERSION:
        raise GaitpipeError(
            f"{path} has format version {version}, so a newer gaitpipe wrote it. Upgrade gaitpipe."
        )
    return version


def _explain_error(path: Path, error: Exception) -> GaitpipeError:
    system_errors = ("BUSY", "LOCKED", "READONLY", "IOERR", "FULL", "CANTOPEN", "PERM")
    if getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").startswith(system_errors):
        return GaitpipeError(f"The gallery {path} cannot be used: {error}.")
    return GaitpipeError(
        f"{path} is not a gallery, or is damaged: {str(error)[:80]}. "
        "Check the path, or restore the file from a backup."
    )
