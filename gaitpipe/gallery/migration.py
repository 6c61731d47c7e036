"""Migration of galleries from format version 1."""

import sqlite3
from io import BytesIO

from gaitpipe.gallery.database import CorruptionError, Database, create_tables
from gaitpipe.gallery.names import normalise_name


def migrate_version_1(connection: sqlite3.Connection) -> None:
    """Convert a gallery within the open transaction, keeping its clips and dropping derived data.

    Names that differ only in invisible characters become one name.
    """
    # Version 1 has no checksums, but its indexes repeat every name and digest.
    if connection.execute("PRAGMA integrity_check(clips)").fetchall() != [("ok",)]:
        raise CorruptionError("its list of clips is inconsistent")
    connection.execute("DROP TABLE embeddings")
    connection.execute("DROP TABLE model")
    connection.execute("ALTER TABLE clips RENAME TO clips_version_1")
    create_tables(connection)
    database = Database(connection)
    query = "SELECT name, digest, passes, walks FROM clips_version_1 ORDER BY id"
    for row in connection.execute(query):
        if list(map(type, row)) != [str, str, int, bytes]:
            raise CorruptionError("a clip has a value of the wrong type")
        name, digest, pass_count, content = row
        # Empty content reads as damaged, so the error names the clip and it can be removed.
        content = content if _is_intact_zip(content) else b""
        name = normalise_name(name) or ascii(name)[1:-1]
        database.add_clip(name, digest, pass_count, content, dated=False)
    database.write_catalogue()
    connection.execute("DROP TABLE clips_version_1")


def _is_intact_zip(content: bytes) -> bool:
    from zipfile import ZipFile

    try:
        return ZipFile(BytesIO(content)).testzip() is None
    except Exception:  # Damaged headers raise many unrelated types.
        return False
