"""Presenting zip and tar archives as directories whose files can be read by offset.

A zip or an uncompressed tar is read in place. A compressed tar, or an archive inside another,
allows no random access, so it is first copied to a file in a spool directory.
"""

import bz2
import gzip
import lzma
import posixpath
import re
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from compression import zstd
from functools import partial
from itertools import batched, count
from pathlib import Path
from typing import IO, Any

from tqdm import tqdm

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.archive_members import (
    TAR_BLOCK_SIZE,
    Member,
    UnsupportedArchiveError,
    list_tar_members,
    list_zip_members,
)
from gaitpipe.io.directory_scan import (
    IN_TAR,
    ON_DISK,
    DirectoryRecord,
    DirectoryStatus,
    FileRecord,
    is_metadata_file,
    join_path,
    list_extensions,
    make_directory_record,
    normalise_name,
    scan_files,
)
from gaitpipe.io.file_reader import DECOMPRESSION_ERRORS, FileReader
from gaitpipe.io.files import make_private_directory
from gaitpipe.io.formats import (
    ARCHIVE_SUFFIX,
    DATA_EXTENSIONS,
    DOCUMENT_EXTENSIONS,
    get_extension,
    is_html,
)
from gaitpipe.io.skip_log import SkipLog

MAX_NESTING_DEPTH = 4
MAX_EXPANSION_RATIO = 500
BASE_EXPANSION_BYTES = 2**28

_OUTSIDE_ROOT = re.compile(r"^/|^[A-Za-z]:/|(^|/)\.\.(/|$)")
_SURROGATE = re.compile("[\udc80-\udcff]")
_OPENERS_BY_MAGIC: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7z": lzma.open,
    b"\x28\xb5\x2f": zstd.open,
}
_BATCH_SIZE = 100_000

type _MemberLister = Callable[[], Iterator[Member]]


def list_directories(
    root: Path,
    spool: Path,
    skip_log: SkipLog,
    encoding: str | None = None,
    statuses: Iterable[DirectoryStatus] | None = None,
) -> Iterator[DirectoryRecord]:
    """Yield the directories under `root`, with each archive replaced by its content.

    Parameters
    ----------
    root : Path
        A directory, an archive or a single data file.
    spool : Path
        A directory for decompressed copies, created on demand. The records refer to its files.
    skip_log : SkipLog
        Receives the archives that cannot be read but are unpacked beside themselves.
    encoding : str, optional
        The encoding of member names, for archives whose names are not all valid UTF-8.
    statuses : iterable, optional
        The result of `scan_files(root)`, if the caller needs to observe it.
    """
    expander = _ArchiveExpander(spool, skip_log, encoding)
    directories: Iterator[DirectoryRecord]
    directories = map(make_directory_record, scan_files(root) if statuses is None else statuses)
    if root.is_file() and get_extension(root.name) not in DATA_EXTENSIONS:
        (directory,) = directories
        directories = expander.open_archive(directory.files[0], "", "", "", 1)
    else:
        directories = expander.expand_archives(directories, "", 1)
    with tqdm(desc="Listing", unit=" files", unit_scale=True, delay=2, disable=None) as bar:
        for directory in directories:
            bar.update(len(directory.files))
            yield directory


class _ArchiveExpander:
    def __init__(self, spool: Path, skip_log: SkipLog, encoding: str | None) -> None:
        self._spool, self._skip_log, self._encoding = spool, skip_log, encoding
        self._spool_numbers = count()

    def expand_archives(
        self, directories: Iterable[DirectoryRecord], outer_name: str, depth: int
    ) -> Iterator[DirectoryRecord]:
        archives = []
        populated_paths: set[str] = set()
        for path, files in directories:
            populated_paths.update(_list_ancestors(path) if files else ())
            if not list_extensions(files) <= DATA_EXTENSIONS:
                packed = {file for file in files if ARCHIVE_SUFFIX.search(file.name)}
                archives += [(path, normalise_name(file.name), file) for file in packed]
                files = [file for file in files if file not in packed]
            if files:
                yield DirectoryRecord(path, files)
        for parent, name, file in sorted(archives):
            stem = ARCHIVE_SUFFIX.sub("", name)
            is_unpacked = join_path(parent, stem) in populated_paths
            yield from self.open_archive(file, outer_name, parent, stem, depth, is_unpacked)

    def open_archive(
        self,
        file: FileRecord,
        outer_name: str,
        parent: str,
        stem: str,
        depth: int,
        is_unpacked: bool = False,
    ) -> Iterator[DirectoryRecord]:
        path = Path(file.source, file.name)
        name = f"{normalise_name(file.name)} in {outer_name}" if outer_name else str(path)
        if depth > MAX_NESTING_DEPTH:
            raise GaitpipeError(
                f"{name} is nested more than the limit of {MAX_NESTING_DEPTH} archives deep. "
                "Unpack the outer ones first."
            )
        if depth == 1:  # An archive on disk shares one budget with those nested in it.
            self._outermost_name, self._budget = name, _compute_budget(file.size)
        try:
            if file.method != ON_DISK:
                with FileReader() as reader:
                    path = reader.copy_file(file, self._make_spool_path())
            members = self._resolve_links(self._make_lister(path, name), name)
            directories = self._group_members(members, name, parent, stem)
            yield from self.expand_archives(directories, name, depth + 1)
        except UnsupportedArchiveError as error:
            if not is_unpacked:
                raise GaitpipeError(f"{name} {error} and give the directory.") from error
            self._skip_log.add(
                "an encrypted or unsupported archive beside its directory",
                [join_path(parent, normalise_name(file.name))],
            )
        except (ValueError, struct.error, *DECOMPRESSION_ERRORS) as error:
            # gzip and bz2 report damage as an OSError without errno; the others are the system's.
            if isinstance(error, GaitpipeError) or getattr(error, "errno", None):
                raise
            remedy = "remove it if it is unpacked" if is_unpacked else "give the unpacked directory"
            raise GaitpipeError(
                f"{name} is truncated or damaged, or is not a zip or tar archive. "
                f"Obtain it again, or {remedy}."
            ) from error

    def _make_lister(self, path: Path, name: str) -> _MemberLister:
        with path.open("rb") as stream:
            head = stream.read(TAR_BLOCK_SIZE)
        if is_html(head):
            raise GaitpipeError(f"{name} is a web page, not an archive. Download the file itself.")
        is_tar = head[257:262] == b"ustar"
        if not is_tar and (opener := _OPENERS_BY_MAGIC.get(head[:3])):
            path = self._decompress_to_spool(path, opener)
        list_members = list_zip_members if head[:2] == b"PK" and not is_tar else list_tar_members
        # Many tools write UTF-8 without flagging it, whereas a single name in GBK or Shift JIS can
        # be valid UTF-8 by chance, so the whole archive decides.
        if self._encoding and any(
            _SURROGATE.search(member.directory + member.file.name)
            for member in list_members(path, "utf-8")
        ):
            return partial(list_members, path, self._encoding)
        return partial(list_members, path, "utf-8")

    def _decompress_to_spool(self, path: Path, opener: Callable[[IO[bytes]], Any]) -> Path:
        target = self._make_spool_path()
        with path.open("rb") as source, opener(source) as stream, target.open("wb") as output:
            while chunk := stream.read(2**20):
                self._spend_budget(len(chunk), output.tell() > _compute_budget(source.tell()))
                output.write(chunk)
        if path.parent == self._spool:
            path.unlink()
        return target

    def _make_spool_path(self) -> Path:
        make_private_directory(self._spool)
        return self._spool / f"{next(self._spool_numbers)}.bin"

    def _spend_budget(self, size: int, is_ratio_exceeded: bool = False) -> None:
        self._budget -= size
        if self._budget < 0 or is_ratio_exceeded:
            raise GaitpipeError(
                f"{self._outermost_name} expands to more than the limit of {MAX_EXPANSION_RATIO} "
                "times its size. If you trust it, unpack it and give the directory."
            )

    def _group_members(
        self, members: Iterable[Member], name: str, parent: str, stem: str
    ) -> Iterator[DirectoryRecord]:
        for batch in batched(members, _BATCH_SIZE, strict=False):
            self._spend_budget(sum(file.size for _, file, _ in batch if file.method != IN_TAR))
            files_by_directory = defaultdict(list)
            for directory, file, _ in batch:
                files_by_directory[directory].append(file)
            for directory, files in files_by_directory.items():
                if _OUTSIDE_ROOT.search(directory):
                    raise _make_outside_error(name, directory + files[0].name)
                parts = [part for part in directory.split("/") if part not in ("", ".")]
                parts = list(map(normalise_name, parts))
                # 001.zip may hold either the directory 001 or its content.
                mount_name = "" if parts[:1] == [stem] else stem
                if not any(map(is_metadata_file, parts)):
                    files = [f for f in files if f.name and not is_metadata_file(f.name)]
                    yield DirectoryRecord(join_path(parent, mount_name, *parts), files)

    def _resolve_links(self, list_members: _MemberLister, name: str) -> Iterator[Member]:
        """Yield the files, and then each again under every path that links give it."""
        links_by_target = defaultdict(list)
        for member in list_members():
            if member.link_target is None:
                yield member
                continue
            link = posixpath.normpath(member.directory + member.file.name)
            target = posixpath.normpath(posixpath.join(member.directory, member.link_target))
            if _OUTSIDE_ROOT.search(target):
                raise _make_outside_error(name, link)
            if target not in (".", *_list_ancestors(posixpath.dirname(link))):  # A link cycle.
                links_by_target[target].append(link)
        broken = {link: target for target, links in links_by_target.items() for link in links}
        for directory, file, link_target in list_members() if links_by_target else ():
            if link_target is None:
                path = posixpath.normpath(directory + file.name)
                for alias, link in _list_aliases(path, links_by_target):
                    self._spend_budget(file.size + TAR_BLOCK_SIZE + len(alias))
                    broken.pop(link, None)
                    if file.name:
                        parent, slash, alias_name = alias.rpartition("/")
                        yield Member(parent + slash, file._replace(name=alias_name))
        for link, target in broken.items():
            is_metadata = any(map(is_metadata_file, link.split("/")))
            if not is_metadata and get_extension(link) not in DOCUMENT_EXTENSIONS:
                raise GaitpipeError(
                    f"{name} has a broken link from {normalise_name(link)} to "
                    f"{normalise_name(target)}. Create the archive again, with the link's target."
                )


def _list_aliases(path: str, links_by_target: dict[str, list[str]]) -> Iterator[tuple[str, str]]:
    """Yield each other path of a file, and the last link that it goes through."""
    pending: list[tuple[str, frozenset[str]]] = [(path, frozenset())]
    while pending:
        path, followed = pending.pop()
        for target in _list_ancestors(path):
            for link in links_by_target.get(target, ()):
                if link not in followed:
                    alias = link + path.removeprefix(target)
                    pending.append((alias, followed | {link}))
                    yield alias, link


def _list_ancestors(path: str) -> Iterator[str]:
    """Yield `path` and its parents, without the root."""
    while path:
        yield path
        path = path.rpartition("/")[0]


def _make_outside_error(archive: str, member: str) -> GaitpipeError:
    return GaitpipeError(
        f"{archive} has a member that points outside its directory: {normalise_name(member)}. "
        "Create the archive again with relative paths and no such links."
    )


def _compute_budget(size: int) -> int:
    return BASE_EXPANSION_BYTES + MAX_EXPANSION_RATIO * size
