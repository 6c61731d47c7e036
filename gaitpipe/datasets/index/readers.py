"""One reader for each kind of data: which files it takes, how they are ordered and decoded."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import ClassVar, NamedTuple

import numpy as np

from gaitpipe.datasets.index.entries import FileGroup, SequenceEntry
from gaitpipe.datasets.index.sampling import sample_evenly
from gaitpipe.datasets.opengait import NotSilhouettesError, load_silhouettes
from gaitpipe.datasets.sequences import Frame, Kind, SequenceId
from gaitpipe.datasets.tensors import load_tensors
from gaitpipe.errors import GaitpipeError
from gaitpipe.io.directory_scan import FileRecord, format_path, list_extensions, normalise_name
from gaitpipe.io.file_reader import FileReader
from gaitpipe.io.formats import (
    DATA_EXTENSIONS,
    DOCUMENT_EXTENSIONS,
    IMAGE_EXTENSIONS,
    MAX_FILE_BYTES,
    VIDEO_EXTENSIONS,
    get_extension,
    get_stem,
    make_size_limit_error,
)
from gaitpipe.io.frame_numbers import FrameKey, parse_frame_keys
from gaitpipe.io.images import are_photographs, decode_pages, is_photograph

REASON_NOT_A_FRAME = "not named like a frame"
UNSUPPORTED_ARCHIVE_EXTENSIONS = frozenset({"001", "7z", "rar", "z01"})
# Cameras' low-resolution proxies, backups and partial downloads repeat another clip.
_DUPLICATE_VIDEO_EXTENSIONS = frozenset({"bak", "crdownload", "lrf", "lrv", "part", "thm", "tmp"})
_SILHOUETTE_WORD = re.compile(r"(?<![a-z])(sils?|silhouettes?|masks?)(?![a-z])", re.IGNORECASE)
_PHOTOGRAPH_SAMPLE_SIZE = 9

type Pages = list[np.ndarray | None]


class FileOrder(NamedTuple):
    """A sort key for each file of a sequence, or None to skip it. Equal keys mean one frame."""

    keys: Sequence[FrameKey | None]
    is_numbered: bool = False
    """Whether the keys hold frame numbers."""
    skip_reason: str = REASON_NOT_A_FRAME


class DataReader:
    """The base of the readers. By default, one file holds a whole sequence."""

    extensions: ClassVar[frozenset[str]]
    file_description: ClassVar[str]
    """What the files are called in messages."""
    has_size_limit: ClassVar[bool] = True
    has_frame_files: ClassVar[bool] = False
    """Whether a sequence is usually a directory with a file for each frame."""

    def __init__(self, file_reader: FileReader) -> None:
        self.file_reader = file_reader

    def select_files(self, files: list[FileRecord]) -> list[FileRecord]:
        """Return the files that can hold this kind of data."""
        if list_extensions(files) <= self.extensions:
            return files
        return [file for file in files if get_extension(file.name) in self.extensions]

    def list_ids(self, group: FileGroup) -> list[SequenceId]:
        """Return the sequences that a group's files belong to."""
        return [group.id]

    def estimate_cost(self, files: list[FileRecord]) -> int:
        """Return the work of preprocessing the files, in frames."""
        return len(files)

    def order_files(self, directory: str, files: list[FileRecord]) -> FileOrder:
        """Return the order of a sequence's files, for a pattern without `{frame}`."""
        return FileOrder([()] * len(files))

    def check_sequence(self, entry: SequenceEntry) -> None:
        """Raise a GaitpipeError if a quick look shows that the files hold other data."""

    def read_frames(self, entry: SequenceEntry) -> Iterator[Frame]:
        """Yield a sequence's frames lazily. Videos are segmented instead, and yield none."""
        return iter(())

    def read_bytes(self, directory: str, file: FileRecord) -> bytes:
        """Return the content of a file that is within the size limit."""
        if file.size > MAX_FILE_BYTES:
            raise make_size_limit_error(format_path(directory, file))
        return self.file_reader.read_bytes(file)


class ImageReader(DataReader):
    """The base of the readers of images and arrays, which refuse photographs."""

    file_description = "images"
    allow_geis: ClassVar[bool]

    def read_pages(self, directory: str, file: FileRecord) -> Pages:
        """Return the images in a file: several for a multi-page image or a stack."""
        content, name = self.read_bytes(directory, file), f"{directory}/{file.name}".lstrip("/")
        if name[-4:].lower() == ".pkl":
            return load_silhouettes(content, name)
        return decode_pages(content, name)

    def check_sequence(self, entry: SequenceEntry) -> None:
        self._read_largest_file(entry)

    def read_frames(self, entry: SequenceEntry) -> Iterator[Frame]:
        largest, largest_pages, has_photographs = self._read_largest_file(entry)
        files = (
            largest_pages if file is largest else self.read_pages(entry.directory, file)
            for file in self.file_reader.prefetch_files(entry.files)
        )
        for frame in self._number_frames(entry, files):
            pixels = frame.pixels
            if has_photographs and pixels is not None and is_photograph(pixels, allow_geis=True):
                frame = Frame(frame.number, None)
            yield frame

    def _number_frames(self, entry: SequenceEntry, files: Iterator[Pages]) -> Iterator[Frame]:
        return map(Frame._make, enumerate(page for pages in files for page in pages))

    def _read_largest_file(self, entry: SequenceEntry) -> tuple[FileRecord, Pages, bool]:
        """Return the file, its pages, and whether a minority of the frames are photographs.

        Photographs compress worse than masks, so the largest file is one if any is.
        """
        middle = entry.files[len(entry.files) // 2]
        largest = max(middle, *entry.files, key=attrgetter("size"))
        pages = self.read_pages(entry.directory, largest)
        sample = sample_evenly(pages, _PHOTOGRAPH_SAMPLE_SIZE)
        if not any(page is not None and is_photograph(page, self.allow_geis) for page in sample):
            return largest, pages, False
        if len(entry.files) > 1:
            files = sample_evenly(entry.files, _PHOTOGRAPH_SAMPLE_SIZE)
            sample = [self.read_pages(entry.directory, file)[0] for file in files]
        if are_photographs(sample, self.allow_geis):
            raise GaitpipeError(
                f"{format_path(entry.directory, largest)} is a photograph, not a silhouette. Give "
                "the dataset's masks, or its videos with `kind: videos`, or make masks with "
                "`gaitpipe silhouettes`."
            )
        return largest, pages, True


class MaskReader(ImageReader):
    """A sequence is a file for each frame, or one multi-page image, array or pickle."""

    extensions = IMAGE_EXTENSIONS | {"npy", "pkl"}
    has_frame_files = True
    allow_geis = False

    def estimate_cost(self, files: list[FileRecord]) -> int:
        is_stack = len(files) == 1 and get_extension(files[0].name) in ("npy", "pkl", "tif", "tiff")
        return 100 if is_stack else len(files)

    def order_files(self, directory: str, files: list[FileRecord]) -> FileOrder:
        names = [file.name for file in files]
        images, arrays = names, []
        if not list_extensions(files) <= IMAGE_EXTENSIONS:
            images = [name for name in names if get_extension(name) in IMAGE_EXTENSIONS]
            arrays = [file for file in files if get_extension(file.name) not in IMAGE_EXTENSIONS]
        npy_names = [file.name for file in arrays if get_extension(file.name) == "npy"]
        for frames in images, npy_names:
            if len(frames) < (2 if arrays else 1):
                continue
            keys = parse_frame_keys(frames)
            if keys is None and frames is images:
                raise GaitpipeError(
                    f"The frames in {directory} are named in several ways, such as "
                    f"{normalise_name(min(frames))} and {normalise_name(max(frames))}, so their "
                    "order is unclear. Give a pattern that selects the frames, with {frame} for "
                    "their number."
                )
            if keys and any(keys):
                if arrays:
                    keys = list(map(dict(zip(frames, keys, strict=True)).get, names))
                return FileOrder(keys, is_numbered=True)
        if arrays:
            stacks = self._select_silhouette_arrays(directory, arrays)
            keys = [() if file in stacks else None for file in files]
            return FileOrder(keys, skip_reason="another modality than silhouettes")
        return FileOrder([() if self.is_stack(directory, file) else None for file in files])

    def is_stack(self, directory: str, file: FileRecord) -> bool:
        """Return whether a file holds several masks."""
        try:
            pages = self.read_pages(directory, file)
        except NotSilhouettesError:
            return False
        return len(pages) > 1 and not are_photographs(sample_evenly(pages, _PHOTOGRAPH_SAMPLE_SIZE))

    def _select_silhouette_arrays(
        self, directory: str, files: list[FileRecord]
    ) -> list[FileRecord]:
        """OpenGait keeps a file for each modality. Their names decide, or else their content."""
        files = [file for file in files if _SILHOUETTE_WORD.search(file.name)] or files
        files = [file for file in files if "aligned" in file.name.lower()] or files
        if len(files) > 1:
            return [file for file in files if self.is_stack(directory, file)] or files
        return files

    def _number_frames(self, entry: SequenceEntry, files: Iterator[Pages]) -> Iterator[Frame]:
        for number, file, pages in zip(entry.numbers, entry.files, files, strict=False):
            if len(pages) == 1:
                yield Frame(number, pages[0])
            elif len(entry.files) == 1:
                yield from map(Frame._make, enumerate(pages))
            else:
                raise GaitpipeError(
                    f"{format_path(entry.directory, file)} holds {len(pages)} frames, but is one "
                    f"of {len(entry.files)} files of a sequence. If each file is a sequence, give "
                    "a pattern that labels it, such as {subject}/{take}."
                )


class GeiReader(ImageReader):
    """A sequence is one GEI, or several: one for each cycle."""

    extensions = IMAGE_EXTENSIONS | {"npy"}
    allow_geis = True

    def order_files(self, directory: str, files: list[FileRecord]) -> FileOrder:
        stems = [get_stem(normalise_name(file.name)) for file in files]
        return FileOrder([(len(stem), *map(ord, stem)) for stem in stems])


class TensorReader(DataReader):
    """A MAT file holds half cycles of many subjects; those of one subject are a sequence."""

    extensions = frozenset({"mat"})
    file_description = "MATLAB files"

    def list_ids(self, group: FileGroup) -> list[SequenceId]:
        subjects = _read_tensors(group.directory, group.files[0])
        return [group.id._replace(subject=subject) for subject in subjects]

    def estimate_cost(self, files: list[FileRecord]) -> int:
        return 100 * len(files)

    def read_frames(self, entry: SequenceEntry) -> Iterator[Frame]:
        half_cycles = _read_tensors(entry.directory, entry.files[0])[entry.id.subject]
        return map(Frame._make, enumerate(half_cycles))


class VideoReader(DataReader):
    """A sequence is one file that FFmpeg decodes."""

    extensions = VIDEO_EXTENSIONS - IMAGE_EXTENSIONS
    file_description = "videos"
    has_size_limit = False

    def select_files(self, files: list[FileRecord]) -> list[FileRecord]:
        return [file for file in files if self._is_video(file)]

    def estimate_cost(self, files: list[FileRecord]) -> int:
        return 20_000 * len(files)

    def order_files(self, directory: str, files: list[FileRecord]) -> FileOrder:
        is_gif = [get_extension(file.name) == "gif" for file in files]
        keys = [None if flag and not all(is_gif) else () for flag in is_gif]
        return FileOrder(keys, skip_reason="a GIF beside a video with the same labels")

    def _is_video(self, file: FileRecord) -> bool:
        extension = get_extension(file.name)
        if extension in self.extensions:
            return True
        if not file.size or not may_be_video(extension):
            return False
        from gaitpipe.io.video import is_video

        with self.file_reader.open_as_path(file) as path:
            return is_video(path)


READERS: dict[Kind, type[DataReader]] = {
    "masks": MaskReader,
    "geis": GeiReader,
    "tensors": TensorReader,
    "videos": VideoReader,
}


def may_be_video(extension: str) -> bool:
    """Return whether only FFmpeg can tell if a file with this extension is a video."""
    known = DATA_EXTENSIONS, DOCUMENT_EXTENSIONS, UNSUPPORTED_ARCHIVE_EXTENSIONS
    is_known = any(extension in extensions for extensions in (*known, _DUPLICATE_VIDEO_EXTENSIONS))
    return extension == "gif" or not is_known


@lru_cache(maxsize=8)
def _read_tensors(directory: str, file: FileRecord) -> dict[str, np.ndarray]:
    with FileReader() as file_reader:
        content = TensorReader(file_reader).read_bytes(directory, file)
    return load_tensors(content, format_path(directory, file))
