"""Detecting the kind of data in a directory or archive, and its layout."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from gaitpipe.datasets.discovery.pattern_inference import get_label_hint, infer_pattern
from gaitpipe.datasets.index.catalogue import make_no_file_error
from gaitpipe.datasets.index.readers import READERS, MaskReader, VideoReader, may_be_video
from gaitpipe.datasets.index.sampling import sample_evenly
from gaitpipe.datasets.layouts import Layout, load_layouts
from gaitpipe.datasets.patterns import escape_literal
from gaitpipe.datasets.sequences import Kind
from gaitpipe.datasets.settings import Dataset
from gaitpipe.errors import GaitpipeError
from gaitpipe.io.directory_scan import (
    DirectoryRecord,
    FileRecord,
    format_path,
    join_path,
    normalise_name,
)
from gaitpipe.io.file_reader import FileReader
from gaitpipe.io.formats import MAX_FILE_BYTES, get_extension, get_stem
from gaitpipe.io.images import is_energy_image, is_photograph

MAX_UNSAMPLED_FILES = 100_000  # Past this count, only a few files of each directory are kept.
_MAX_MODALITY_COUNT = 16  # The most pickles in a directory of an OpenGait store.
_DECODED_SAMPLE_SIZE, _MATCHED_SAMPLE_SIZE = 25, 500
_FRAME_NAME = re.compile(r"(.*?)([-_ .]*(?:frame|img|image)?[-_ .]*)(\d+)(\D*)", re.IGNORECASE)

type _File = tuple[str, FileRecord]
"""A file and its directory."""


def detect_layout(
    data: Path,
    directories: Iterable[DirectoryRecord],
    kind: Kind | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Return the published layout that matches the files, or else an inferred pattern.

    Parameters
    ----------
    data : Path
        The dataset's directory or archive, for messages.
    directories : iterable of DirectoryRecord
        Its content.
    kind : str, optional
        What the files hold; detected by default.
    encoding : str, optional
        Copied to the result.
    """
    files = _collect_files(directories)
    with FileReader() as file_reader:
        kind = kind or _detect_kind(data, files, file_reader)
        reader = READERS[kind](file_reader)
        selected = set(reader.select_files([file for _, file in files]))
        files = [item for item in files if item[1] in selected]
        if not files:
            raise GaitpipeError(f"There are no {kind} in {data}. Leave out --kind.")
        if layout := _select_layout(files, kind):
            return Dataset(layout=layout, encoding=encoding)
        if isinstance(reader, MaskReader):
            pattern = _infer_mask_pattern(files, reader)
        else:
            pattern = None if kind == "tensors" else infer_pattern(_list_stems(files))
    if pattern is None:
        raise GaitpipeError(
            f"No layout fits paths such as {format_path(*files[len(files) // 2])}, and none could "
            "be inferred. Give one, as in --pattern '{subject}/{condition}-{take}/{view}/*'."
        )
    return Dataset(pattern=pattern, kind=None if kind == "masks" else kind, encoding=encoding)


def _collect_files(directories: Iterable[DirectoryRecord]) -> list[_File]:
    collected, file_count = [], 0
    for path, files in directories:
        is_sampled = file_count > MAX_UNSAMPLED_FILES and len(files) > _MAX_MODALITY_COUNT
        collected += [(path, file) for file in (sample_evenly(files, 3) if is_sampled else files)]
        file_count += len(files)
    return collected


def _detect_kind(data: Path, files: Sequence[_File], file_reader: FileReader) -> Kind:
    extensions = Counter(get_extension(file.name) for _, file in files)
    counts = {
        kind: sum(map(extensions.__getitem__, reader.extensions))
        for kind, reader in READERS.items()
    }
    unknown = {extension for extension in extensions if may_be_video(extension)} - {"gif"}
    if 3 * sum(map(extensions.__getitem__, unknown)) > counts["masks"]:
        others = [file for _, file in files if get_extension(file.name) in unknown]
        sample = list(sample_evenly(others, 5))
        with suppress(GaitpipeError):  # Without the video extra, they cannot be used anyway.
            video_count = len(VideoReader(file_reader).select_files(sample))
            counts["videos"] += len(others) * video_count // len(sample)
    if not any(counts.values()):
        paths = sorted(format_path(*file) for file in files)
        raise make_no_file_error(data, "images or videos", paths)
    if 3 * counts["videos"] > counts["masks"]:  # A clip often has a thumbnail beside it.
        return "videos"
    if counts["tensors"] > counts["masks"]:
        return "tensors"
    if extensions["pkl"] > counts["geis"]:
        return "masks"
    images = [item for item in files if get_extension(item[1].name) in READERS["geis"].extensions]
    return _classify_images(images, MaskReader(file_reader))


def _classify_images(files: Sequence[_File], reader: MaskReader) -> Kind:
    votes: Counter[Kind] = Counter({"masks": 0})
    for directory, file in sample_evenly(files, _DECODED_SAMPLE_SIZE):
        pages = reader.read_pages(directory, file) if file.size <= MAX_FILE_BYTES else [None]
        if (pixels := pages[len(pages) // 2]) is None:
            continue
        if not is_photograph(pixels, allow_geis=True):
            votes["geis" if is_energy_image(pixels) else "masks"] += 1
        elif len(pages) > 1 and get_extension(file.name) == "gif":
            votes["videos"] += 1
    return max(votes, key=votes.__getitem__)


def _select_layout(files: Sequence[_File], kind: Kind) -> str | None:
    pickles = defaultdict(list)  # A directory of modalities matches if one of them does.
    for directory, file in files:
        if get_extension(file.name) == "pkl":
            pickles[directory].append(file.name)
    sample = [
        (directory, pickles.get(directory) or [file.name])
        for directory, file in sample_evenly(files, _MATCHED_SAMPLE_SIZE)
    ]
    fractions = {
        name: fraction
        for name, layout in load_layouts().items()
        if layout.kind == kind
        and (fraction := _compute_match_fraction(layout, sample)) > layout.detection_threshold
    }
    return max(fractions, key=fractions.__getitem__, default=None)


def _compute_match_fraction(layout: Layout, sample: list[tuple[str, list[str]]]) -> float:
    """The fraction is 0 if the layout would take other labels, such as splits, for subjects."""
    patterns = layout.unlabelled + layout.patterns
    subjects = []
    for directory, names in sample:
        matches = (match for pattern in patterns for match in pattern.match_files(directory, names))
        if match := next(filter(None, matches), None):
            subjects.append(match[0].subject)
    words = [subject for subject in subjects if not subject.isdecimal()]
    is_mislabelled = 2 * len(words) > len(subjects) and get_label_hint(words) not in ("", "subject")
    return 0 if is_mislabelled else len(subjects) / len(sample)


def _list_stems(files: Iterable[_File]) -> list[str]:
    return [join_path(directory, get_stem(normalise_name(file.name))) for directory, file in files]


def _infer_mask_pattern(files: Sequence[_File], reader: MaskReader) -> str | None:
    sample = sample_evenly(files, _DECODED_SAMPLE_SIZE)
    is_stack = [reader.is_stack(*item) for item in sample]
    pickle_count = sum(get_extension(file.name) == "pkl" for _, file in files)
    if 2 * pickle_count > len(files) or 2 * sum(is_stack) >= len(sample):
        # Files that are no stack of masks are other modalities, so a directory is one sequence.
        if 4 * sum(is_stack) < 3 * len(sample) and all(directory for directory, _ in files):
            return infer_pattern(sorted({directory for directory, _ in files}), "/*")
        return infer_pattern(_list_stems(files))
    # Each series of frames is a directory, a name prefix, and the text around the frame number.
    frame_counts = Counter(
        (directory, match[1], match[2], match[4])
        for directory, file in files
        if (match := _FRAME_NAME.fullmatch(get_stem(normalise_name(file.name))))
    )
    series = [key for key, count in frame_counts.items() if count > 2] or list(frame_counts)
    directories = sorted({key[0] for key in series} - {""})
    prefixed_paths = [join_path(*key[:2]) for key in series if key[1]]
    if len(series) < 1.5 * len(directories):
        has_prefixes = len({key[1] for key in series}) > 1 and len(prefixed_paths) == len(series)
        pattern = infer_pattern(directories, "/*", require_repeats=has_prefixes)
        if pattern or not has_prefixes:
            return pattern
    if not prefixed_paths:
        return None
    before, after = Counter(key[2:] for key in series).most_common(1)[0][0]
    suffix = f"{escape_literal(before)}{{frame}}{escape_literal(after)}"
    return infer_pattern(prefixed_paths, suffix)
