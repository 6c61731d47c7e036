"""Reading a listed file from disk or, by offset, from an archive."""

import bz2
import lzma
import os
import struct
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from compression import zstd
from contextlib import contextmanager, suppress
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.directory_scan import IN_TAR, ON_DISK, FileRecord, make_read_error
from gaitpipe.io.formats import MAX_FILE_BYTES

CHUNK_SIZE = 2**16
PREFETCH_COUNT = 64  # Files that are open at once.
_READ_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0)
DECOMPRESSION_ERRORS = (zlib.error, lzma.LZMAError, zstd.ZstdError, OSError, EOFError)


class _ZipLzmaDecompressor:
    """Zip's LZMA is the legacy format, with a 4-byte prefix and no size after the properties."""

    def __init__(self) -> None:
        self._decompressor = lzma.LZMADecompressor(lzma.FORMAT_ALONE, memlimit=2**31)
        self._is_started = False

    def decompress(self, data: bytes, max_length: int) -> bytes:
        if not self._is_started:
            data, self._is_started = data[4:9] + b"\xff" * 8 + data[9:], True
        return self._decompressor.decompress(data, max_length)


ZIP_DECOMPRESSORS: dict[int, Callable[[], Any]] = {
    0: lambda: None,
    8: lambda: zlib.decompressobj(-zlib.MAX_WBITS),
    12: bz2.BZ2Decompressor,
    14: _ZipLzmaDecompressor,
    93: zstd.ZstdDecompressor,
}


class FileReader:
    """Reads `FileRecord`s, keeping the most recent archive open. Members' CRCs are verified."""

    def __init__(self) -> None:
        self._source = ""
        self._descriptors: dict[FileRecord, int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._source:
            self._archive.close()
            self._source = ""

    def prefetch_files(self, files: Iterable[FileRecord]) -> Iterator[FileRecord]:
        """Yield `files`, while the operating system reads those that follow from the disk.

        This overlaps reading with the caller's decoding. A thread would contend for the GIL.
        """
        for batch in batched(files, PREFETCH_COUNT, strict=False):
            try:
                for file in batch:
                    if file.method == ON_DISK and file not in self._descriptors:
                        with suppress(OSError):  # `read_bytes` reports it.
                            self._descriptors[file] = descriptor = _open_file(file)
                            if sys.platform == "linux":
                                os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_WILLNEED)
                yield from batch
            finally:
                while self._descriptors:
                    os.close(self._descriptors.popitem()[1])

    def read_bytes(self, file: FileRecord) -> bytes:
        """Return the whole content."""
        if file.method != ON_DISK:
            return b"".join(self._read_member_chunks(file))
        try:
            descriptor = self._descriptors.pop(file, None)
            descriptor = _open_file(file) if descriptor is None else descriptor
            try:
                content = os.read(descriptor, file.size)
            finally:
                os.close(descriptor)
        except OSError as error:
            raise make_read_error(error) from error
        return content if len(content) == file.size else b"".join(_read_disk_chunks(file))

    def read_chunks(self, file: FileRecord) -> Iterator[bytes]:
        """Yield the content in pieces."""
        return _read_disk_chunks(file) if file.method == ON_DISK else self._read_member_chunks(file)

    def copy_file(self, file: FileRecord, target: Path) -> Path:
        """Write the content to `target`, and return `target`."""
        with target.open("wb") as stream:
            stream.writelines(self.read_chunks(file))
        return target

    def compute_crc(self, file: FileRecord) -> int:
        """Return the CRC-32 of the content."""
        if file.method != ON_DISK:
            return file.fingerprint
        crc = 0
        for chunk in self.read_chunks(file):
            crc = zlib.crc32(chunk, crc)
        return crc

    @contextmanager
    def open_as_path(self, file: FileRecord) -> Iterator[Path]:
        """Yield a path to the content. An archive member is copied to a temporary file."""
        if file.method == ON_DISK:
            yield Path(file.source, file.name)
            return
        with TemporaryDirectory(prefix="gaitpipe-") as directory:
            yield self.copy_file(file, Path(directory, Path(file.name.replace(":", "_")).name))

    def _read_member_chunks(self, file: FileRecord) -> Iterator[bytes]:
        self._seek_member(file)
        decompressor = None if file.method == IN_TAR else ZIP_DECOMPRESSORS[file.method]()
        remaining, crc = file.size, 0
        for start in range(0, file.compressed_size, CHUNK_SIZE):
            chunk = self._archive.read(min(CHUNK_SIZE, file.compressed_size - start))
            if decompressor and remaining:
                try:
                    chunk = decompressor.decompress(chunk, min(remaining, MAX_FILE_BYTES))
                except DECOMPRESSION_ERRORS:
                    break
            chunk = chunk[:remaining]
            remaining, crc = remaining - len(chunk), zlib.crc32(chunk, crc)
            yield chunk
        if remaining or crc != file.fingerprint:
            raise GaitpipeError(
                f"{file.source} is damaged at {file.name}, or changed while it was read. If it is "
                "your data, obtain it again; if it is in the output directory, delete it."
            )

    def _seek_member(self, file: FileRecord) -> None:
        if file.source != self._source:
            self.__exit__()
            self._archive, self._source = Path(file.source).open("rb"), file.source  # noqa: SIM115
        self._archive.seek(file.offset)
        if file.method != IN_TAR:
            # The local header ends with the lengths of the name and extra field that follow it.
            lengths = struct.unpack("<26xHH", self._archive.read(30).ljust(30))
            self._archive.seek(sum(lengths), os.SEEK_CUR)


def _open_file(file: FileRecord) -> int:
    """A Path and a file object would cost more than the system calls for a small file."""
    return os.open(f"{file.source}{os.sep}{file.name}", _READ_FLAGS)


def _read_disk_chunks(file: FileRecord) -> Iterator[bytes]:
    try:
        with Path(file.source, file.name).open("rb", 0) as stream:
            remaining = file.size
            while remaining and (chunk := stream.read(min(remaining, CHUNK_SIZE))):
                remaining -= len(chunk)
                yield chunk
    except OSError as error:
        raise make_read_error(error) from error
