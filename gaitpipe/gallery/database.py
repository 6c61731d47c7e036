"""The tables of a gallery, with a checksum on everything that is read from them.

`clips`, `silhouettes` and `method` hold the primary data. `model`, `embeddings` and `signatures`
are derived from it: a row that is outdated or damaged reads as absent, and is computed again.
"""

import hashlib
import sqlite3
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.digests import compute_digest

APPLICATION_ID = int.from_bytes(b"gait")
FORMAT_VERSION = 2
MAX_TRAINING_PEOPLE = 50

type VectorTable = Literal["embeddings", "signatures"]

_SCHEMA = (
    """CREATE TABLE clips (
        id INTEGER PRIMARY KEY, name TEXT, digest TEXT, pass_count INTEGER, enrolled_at TEXT)""",
    "CREATE TABLE catalogue (last_clip INTEGER, method_digest TEXT, checksum INTEGER)",
    "CREATE TABLE silhouettes (clip INTEGER PRIMARY KEY, checksum INTEGER, content BLOB)",
    "CREATE TABLE method (checksum INTEGER, content BLOB)",
    "CREATE TABLE model (training_digest TEXT, checksum INTEGER, content BLOB)",
    "CREATE TABLE embeddings (clip INTEGER PRIMARY KEY, checksum INTEGER, vector BLOB)",
    "CREATE TABLE signatures (clip INTEGER PRIMARY KEY, checksum INTEGER, vector BLOB)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class CorruptionError(Exception):
    """Primary data fails its checksum."""


class StaleDataError(Exception):
    """Derived data must be computed again, but the transaction is read-only."""


class ClipRecord(NamedTuple):
    """A row of `clips`. Identical silhouettes have the same `digest`."""

    id: int
    name: str
    digest: str
    pass_count: int
    enrolled_at: str | None


def create_tables(connection: sqlite3.Connection) -> None:
    """Create the tables of an empty gallery."""
    for statement in _SCHEMA:
        connection.execute(statement)
    connection.execute(
        "INSERT INTO catalogue VALUES (0, '', ?)", (_compute_catalogue_checksum(0, "", []),)
    )


class Database:
    """An open gallery.

    Attributes
    ----------
    clips : dict of int to ClipRecord
        Every clip by its ID, in order of enrolment.
    method_digest : str
        The digest of the stored method; empty if the gallery uses the default method.
    is_read_only : bool
        Whether the transaction lacks the write lock.
    """

    def __init__(self, connection: sqlite3.Connection, is_read_only: bool = False) -> None:
        self.is_read_only = is_read_only
        self._execute = connection.execute
        rows = self._execute("SELECT * FROM clips ORDER BY id").fetchall()
        # One checksum covers all rows, so that it also detects a missing row.
        match self._execute("SELECT * FROM catalogue").fetchall():
            case [(last_id, digest, checksum)] if (
                _compute_catalogue_checksum(last_id, digest, rows) == checksum
            ):
                self._last_id: int = last_id
                self.method_digest: str = digest
            case _:
                raise CorruptionError("its list of clips fails its checksum")
        self.clips = {row[0]: ClipRecord(*row) for row in rows}

    @property
    def names(self) -> set[str]:
        """The enrolled names."""
        return {clip.name for clip in self.clips.values()}

    def select_training_clips(self) -> list[list[ClipRecord]]:
        """Return the clips of each person on whom the gallery's method is fitted.

        The people are those with the lowest digests. That is a random sample that depends only on
        the gallery's content, and that most changes to a large gallery leave as it is.
        """
        people: dict[str, list[ClipRecord]] = {}
        for clip in sorted(self.clips.values(), key=lambda clip: (clip.digest, clip.name)):
            people.setdefault(clip.name, []).append(clip)
        return list(people.values())[:MAX_TRAINING_PEOPLE]

    def compute_training_digest(self) -> str:
        """Return a digest of the training clips and of their grouping into people."""
        return compute_digest(
            [[clip.digest for clip in clips] for clips in self.select_training_clips()]
        )

    def add_clip(
        self, name: str, digest: str, pass_count: int, content: bytes, dated: bool = True
    ) -> ClipRecord:
        """Store a clip's serialised silhouettes under an ID that was never used before."""
        self._last_id += 1
        now = datetime.now(UTC).isoformat(timespec="seconds") if dated else None
        clip = self.clips[self._last_id] = ClipRecord(self._last_id, name, digest, pass_count, now)
        self._execute("INSERT INTO clips VALUES (?, ?, ?, ?, ?)", clip)
        row = clip.id, _compute_checksum(digest, content), content
        self._execute("INSERT INTO silhouettes VALUES (?, ?, ?)", row)
        return clip

    def rename_clip(self, clip: ClipRecord, name: str) -> None:
        """Assign a clip to another name."""
        self.clips[clip.id] = clip._replace(name=name)
        self._execute("UPDATE clips SET name = ? WHERE id = ?", (name, clip.id))

    def delete_clip(self, clip: ClipRecord) -> None:
        """Delete a clip with its silhouettes and its vectors."""
        del self.clips[clip.id]
        self._execute("DELETE FROM clips WHERE id = ?", (clip.id,))
        for table in "silhouettes", "embeddings", "signatures":
            self._execute(f"DELETE FROM {table} WHERE clip = ?", (clip.id,))

    def write_catalogue(self) -> None:
        """Record the checksum of the clips, and delete a model of other training clips.

        This must follow every change to the clips or the method.
        """
        query = "SELECT 1 FROM model WHERE training_digest IS NOT ?"
        if self._execute(query, (self.compute_training_digest(),)).fetchall():
            self.delete_model()
        rows = list(map(tuple, self.clips.values()))
        checksum = _compute_catalogue_checksum(self._last_id, self.method_digest, rows)
        self._execute(
            "UPDATE catalogue SET last_clip = ?, method_digest = ?, checksum = ?",
            (self._last_id, self.method_digest, checksum),
        )

    def read_silhouettes(self, clip: ClipRecord) -> bytes:
        """Return a clip's serialised silhouettes."""
        query = "SELECT checksum, content FROM silhouettes WHERE clip = ?"
        if content := _verify_row(clip.digest, self._execute(query, (clip.id,)).fetchone()):
            return content
        raise GaitpipeError(
            f"The silhouettes of clip {clip.id} of {clip.name!r} are damaged. Remove it with "
            f"`gaitpipe forget GALLERY NAME --clip {clip.id}`, and enrol it again."
        )

    def read_method(self) -> bytes:
        """Return the serialised method that `method_digest` identifies."""
        if content := _verify_row(
            self.method_digest, self._execute("SELECT * FROM method").fetchone()
        ):
            return content
        raise GaitpipeError("The gallery's method is damaged. Give it again with `--method`.")

    def write_method(self, content: bytes) -> None:
        """Make a serialised method the gallery's default."""
        digest = self.method_digest = hashlib.sha256(content).hexdigest()
        self._execute("DELETE FROM method")
        self._execute(
            "INSERT INTO method VALUES (?, ?)", (_compute_checksum(digest, content), content)
        )

    def read_model(self, key: str) -> bytes | None:
        """Return the model that was written under `key`, if it is intact."""
        return _verify_row(key, self._execute("SELECT checksum, content FROM model").fetchone())

    def write_model(self, key: str, content: bytes) -> None:
        """Replace the model, and delete the embeddings of the previous one."""
        self.delete_model()
        row = self.compute_training_digest(), _compute_checksum(key, content), content
        self._execute("INSERT INTO model VALUES (?, ?, ?)", row)

    def delete_model(self) -> None:
        """Delete the model and every embedding."""
        self._execute("DELETE FROM model")
        self._execute("DELETE FROM embeddings")

    def read_vectors(self, table: VectorTable, key: str) -> Iterator[tuple[int, bytes]]:
        """Yield the clip ID and the content of each intact vector written under `key`."""
        for clip_id, *row in self._execute(f"SELECT * FROM {table}"):
            clip = self.clips.get(clip_id)
            if clip and (content := _verify_row(key + clip.digest, row)):
                yield clip_id, content

    def write_vector(self, table: VectorTable, key: str, clip: ClipRecord, content: bytes) -> None:
        """Add or replace a clip's vector."""
        row = clip.id, _compute_checksum(key + clip.digest, content), content
        self._execute(f"REPLACE INTO {table} VALUES (?, ?, ?)", row)


def _compute_checksum(key: str, content: bytes) -> int:
    return zlib.crc32(content, zlib.crc32(key.encode()))


def _compute_catalogue_checksum(last_id: int, method_digest: str, rows: list[tuple]) -> int:
    return zlib.crc32(ascii([last_id, method_digest, rows]).encode())


def _verify_row(key: str, row: tuple | list | None) -> bytes | None:
    match row:
        case [checksum, bytes(content)] if checksum == _compute_checksum(key, content):
            return content
    return None
