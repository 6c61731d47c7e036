"""Streaming the members of zip and tar archives.

zipfile keeps 700 bytes for each member, and lists about half as fast as this module; tarfile lists
a fifth as fast (benchmarks/listing.py). The formats are those of PKWARE's APPNOTE (section 4.3) and
of POSIX pax with GNU long names.
"""

import os
import re
import stat
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from gaitpipe.io.directory_scan import IN_TAR, FileRecord
from gaitpipe.io.file_reader import CHUNK_SIZE, ZIP_DECOMPRESSORS, FileReader

TAR_BLOCK_SIZE = 512
_TAR_RECORD_SIZE = 10240  # Writers pad an archive to a multiple of this, by default.
_TAR_END_SIZE = 2 * TAR_BLOCK_SIZE
_MAX_TAR_HEADER_SIZE = _MAX_TAR_RECORD_SIZE = 2**20
_ZIP_ENTRY = struct.Struct("<4s4xHH4xIIIHHH6xHI")
_ZIP_END, _ZIP64_END = struct.Struct("<12xII2x"), struct.Struct("<4s36xQQ")
_ZIP64_LOCATOR_SIZE, _ZIP64_MARKER = 20, 0xFFFFFFFF
_ENCRYPTED_FLAG, _UTF8_FLAG = 1, 1 << 11


class Member(NamedTuple):
    """A file or link in an archive. Undecodable bytes of its path are surrogate escapes."""

    directory: str
    """Empty, or ending with a slash."""
    file: FileRecord
    link_target: str | None = None
    """A path relative to `directory`."""


class UnsupportedArchiveError(Exception):
    """An archive is intact, but uses a feature that cannot be read."""


def list_zip_members(path: Path, encoding: str) -> Iterator[Member]:
    """Yield the entries of a zip, or of several concatenated zips.

    `encoding` applies to names that are not flagged as UTF-8. Damage raises ValueError or
    struct.error.
    """
    with path.open("rb") as stream, FileReader() as reader:
        end = stream.seek(0, os.SEEK_END)
        while end > 0:
            directory_size, start = _seek_central_directory(stream, end)
            for member, is_link in _read_zip_entries(stream, directory_size, start, encoding):
                if is_link:
                    target = _decode_path(reader.read_bytes(member.file), encoding)
                    member = member._replace(link_target=target)
                yield member
            end = start


def _seek_central_directory(stream: IO[bytes], end: int) -> tuple[int, int]:
    """Return the directory's size, and the start offset of the zip that ends at `end`."""
    tail_start = stream.seek(max(0, end - 2**17))
    tail = stream.read(end - tail_start)
    position = tail.rindex(b"PK\5\6")
    size, offset = _ZIP_END.unpack_from(tail, position)
    zip64_position = position - _ZIP64_LOCATOR_SIZE - _ZIP64_END.size
    if zip64_position >= 0 and tail.startswith(b"PK\6\6", zip64_position):
        position, (_, size, offset) = zip64_position, _ZIP64_END.unpack_from(tail, zip64_position)
    if size + offset > tail_start + position:
        raise ValueError("the central directory is out of range")
    return size, stream.seek(tail_start + position - size) - offset


def _read_zip_entries(
    stream: IO[bytes], remaining: int, start: int, encoding: str
) -> Iterator[tuple[Member, bool]]:
    data_size = stream.tell() - start
    while remaining > 0:
        header = _ZIP_ENTRY.unpack(stream.read(_ZIP_ENTRY.size))
        signature, flags, method, crc, compressed_size, size, *lengths, mode, offset = header
        fields = stream.read(sum(lengths))
        remaining -= _ZIP_ENTRY.size + len(fields)
        if _ZIP64_MARKER in (size, compressed_size, offset):
            extra = fields[lengths[0] : lengths[0] + lengths[1]]
            size, compressed_size, offset = _read_zip64_values(extra, size, compressed_size, offset)
        # Overlapping members, as in a zip bomb, add up to more than the archive holds.
        data_size -= compressed_size
        if signature != b"PK\1\2" or data_size < 0:
            raise ValueError("invalid central directory entry")
        if flags & _ENCRYPTED_FLAG:
            raise UnsupportedArchiveError("is encrypted. Unpack it with your password")
        if method not in ZIP_DECOMPRESSORS:
            raise UnsupportedArchiveError(f"uses the compression method {method}. Unpack it")
        name_encoding = "utf-8" if flags & _UTF8_FLAG else encoding
        directory, name = _split_path(fields[: lengths[0]], name_encoding)
        file = FileRecord(name, size, crc, stream.name, method, start + offset, compressed_size)
        yield Member(directory, file), stat.S_ISLNK(mode) and size < CHUNK_SIZE


def _read_zip64_values(extra: bytes, *values: int) -> list[int]:
    """Replace each value that overflowed with the next one of the Zip64 extra field."""
    tag, length = struct.unpack_from("<HH", extra)
    while tag != 1:
        extra = extra[4 + length :]
        tag, length = struct.unpack_from("<HH", extra)
    replacements = iter(struct.unpack_from(f"<{values.count(_ZIP64_MARKER)}Q", extra, 4))
    return [next(replacements) if value == _ZIP64_MARKER else value for value in values]


def list_tar_members(path: Path, encoding: str) -> Iterator[Member]:
    """Yield the files and links of an uncompressed tar, or of several concatenated tars.

    `encoding` applies to the names. Damage raises ValueError.
    """
    with path.open("rb", CHUNK_SIZE) as stream:
        while True:
            start = stream.tell()
            yield from _read_tar_entries(stream, encoding)
            if not _skip_tar_padding(stream, start):
                return


def _read_tar_entries(stream: IO[bytes], encoding: str) -> Iterator[Member]:
    """Stop after the first block of zeros."""
    position = stream.tell()
    overrides: dict[bytes, bytes] = {}
    while (header := stream.read(TAR_BLOCK_SIZE)) != bytes(TAR_BLOCK_SIZE):
        type_flag, start = header[156:157], position + TAR_BLOCK_SIZE
        size = int(overrides.get(b"size", _parse_size(header)))
        if type_flag in b"xgLK":
            if size > _MAX_TAR_HEADER_SIZE:
                raise ValueError("the extended header is too long")
            overrides |= _parse_extended_header(type_flag, stream.read(size))
        elif type_flag == b"S" or b"GNU.sparse.major" in overrides:
            raise UnsupportedArchiveError("holds sparse files. Unpack it")
        else:
            raw_path = overrides.get(b"path") or _parse_ustar_path(header)
            directory, name = _split_path(raw_path, encoding)
            if type_flag in b"0\x007":
                crc = _compute_crc(stream, size)
                file = FileRecord(name, size, crc, stream.name, IN_TAR, start, size)
                yield Member(directory, file)
            elif type_flag in b"12":
                raw_target = overrides.get(b"linkpath") or _strip_nulls(header[157:257])
                target = _decode_path(raw_target, encoding)
                if type_flag == b"1" and target[:1] != "/":  # A hard link is relative to the root.
                    depth = sum(part not in ("", ".") for part in directory.split("/"))
                    target = "../" * depth + target
                yield Member(directory, FileRecord(name, 0, 0, stream.name), target)
            overrides = {}
        position = stream.seek(start + size + -size % TAR_BLOCK_SIZE)


def _skip_tar_padding(stream: IO[bytes], archive_start: int) -> bool:
    """Return whether another archive follows. Zeros that no writer pads with are lost data."""
    padding_start = stream.tell() - TAR_BLOCK_SIZE
    chunk = stream.read(_MAX_TAR_RECORD_SIZE + _TAR_END_SIZE)
    next_archive = chunk.lstrip(b"\0")
    end = stream.seek(-len(next_archive), os.SEEK_CUR)
    padding, length = end - padding_start, end - archive_start
    is_whole_records = length % _TAR_RECORD_SIZE == 0
    is_valid = padding < _TAR_END_SIZE + _TAR_RECORD_SIZE
    if next_archive:
        is_valid &= padding == _TAR_END_SIZE or (padding > _TAR_END_SIZE and is_whole_records)
    elif not is_whole_records:  # A record size other than the default is a power of two.
        is_valid |= padding < _TAR_END_SIZE + min(length & -length, _MAX_TAR_RECORD_SIZE)
    if not is_valid:
        raise ValueError(f"{padding} bytes of zeros at offset {padding_start}")
    return bool(next_archive)


def _parse_size(header: bytes) -> int:
    """Verify the header's checksum, and return the member's size."""
    # The low half of Adler-32 is one more than the sum of the bytes, modulo 65521.
    total = zlib.adler32(header[:148] + b" " * 8 + header[156:]) & 0xFFFF
    if len(header) < TAR_BLOCK_SIZE or total != (int(header[148:156].strip(b"\0 "), 8) + 1) % 65521:
        raise ValueError("invalid header checksum")
    if header[124] == 0x80:
        return int.from_bytes(header[125:136])
    return abs(int(header[124:136].strip(b"\0 ") or b"0", 8))


def _parse_extended_header(type_flag: bytes, content: bytes) -> dict[bytes, bytes]:
    if type_flag == b"x":
        record = rb"(?m)^\d+ (path|linkpath|size(?==\d+$)|GNU\.sparse\.major)=(.*)$"
        return dict(re.findall(record, content))
    if type_flag == b"g":
        return {}
    return {b"path" if type_flag == b"L" else b"linkpath": _strip_nulls(content)}


def _parse_ustar_path(header: bytes) -> bytes:
    name = _strip_nulls(header[:100])
    if header[345] and header[257:263] == b"ustar\0":
        return _strip_nulls(header[345:500]) + b"/" + name
    return name


def _compute_crc(stream: IO[bytes], size: int) -> int:
    crc = 0
    while size:
        if not (chunk := stream.read(min(size, CHUNK_SIZE))):
            raise ValueError("the member is truncated")
        size, crc = size - len(chunk), zlib.crc32(chunk, crc)
    return crc


def _strip_nulls(field: bytes) -> bytes:
    return field.partition(b"\0")[0]


def _decode_path(path: bytes, encoding: str) -> str:
    if path.isascii():
        return path.decode().replace("\\", "/")
    with suppress(UnicodeError):
        return path.decode(encoding).replace("\\", "/")
    # In GBK and Shift JIS, the second byte of a character can be that of a backslash.
    return re.sub(rb"(?<![\x80-\xff])\\", b"/", path).decode(errors="surrogateescape")


def _split_path(path: bytes, encoding: str) -> tuple[str, str]:
    directory, slash, name = _decode_path(path, encoding).rpartition("/")
    return directory + slash, name
