"""From any input to the silhouette sequences of everyone who walks in it.

Studies, the gallery and the API all get their sequences here.
"""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gaitpipe.datasets.index.sampling import sample_evenly
from gaitpipe.datasets.sequences import Frame
from gaitpipe.io.formats import get_extension
from gaitpipe.io.frame_timing import DEFAULT_FRAME_RATE, compute_frame_indices
from gaitpipe.io.image_directories import FRAME_EXTENSIONS, LazyImage, list_images, load_image
from gaitpipe.io.images import are_photographs, convert_to_uint8, split_stack
from gaitpipe.io.video_errors import VideoError, resolve_input_path
from gaitpipe.silhouettes.cleaning import clean, clean_and_measure
from gaitpipe.silhouettes.figures import has_discontinuity, has_second_figure
from gaitpipe.silhouettes.mask_passes import MaskPass
from gaitpipe.silhouettes.masks import find_foreground
from gaitpipe.silhouettes.quality import has_multiple_walkers
from gaitpipe.silhouettes.sequence import SilhouetteSequence
from gaitpipe.silhouettes.settings import Cleaning
from gaitpipe.silhouettes.video.errors import REASON_CROWDED, make_no_pass_error
from gaitpipe.silhouettes.video.summary import read_summary

if TYPE_CHECKING:
    from gaitpipe.silhouettes.video.detections import Pass, TrackedDetection

type Input = str | os.PathLike[str] | np.ndarray | Iterable[Any]

SAMPLE_SIZE = 5  # Images that decide whether an input holds masks or a camera's frames.


def load_sequences(
    input: Input,
    segmenter: str = "person",
    cleaning: Cleaning | None = None,
    skipped: Counter[str] | None = None,
) -> list[SilhouetteSequence]:
    """Load a sequence for each pass of each walker in an input.

    Parameters
    ----------
    input : path, ndarray or iterable
        A video; a directory of numbered frames or masks; a directory that `export_silhouettes`
        wrote; a TIFF, GIF or `.npy` file that holds a stack of masks; masks in memory, of shape
        (n, height, width); or a re-iterable of 2-D masks or of (number, mask) pairs.
    segmenter : {"person", "background"}
        How a camera's frames become masks.
    cleaning : Cleaning, optional
    skipped : Counter, optional
        Receives the number of detections that are in no pass, by reason.

    Returns
    -------
    list of SilhouetteSequence
        At least one, in the order of their start. Some may not be `usable`:
        `gaitpipe.silhouettes.quality` selects those that can identify someone.

    Raises
    ------
    VideoError
        If the input is unreadable or holds no pass.
    """
    skipped = Counter() if skipped is None else skipped
    if isinstance(input, str | os.PathLike):
        sequences = _load_path(resolve_input_path(input), segmenter, cleaning, skipped)
    else:
        sequences = _load_masks(_wrap_masks(input), cleaning, skipped)
    if not sequences:
        raise make_no_pass_error(skipped)
    return sequences


def clean_pass(masks: MaskPass | Pass, cleaning: Cleaning | None = None) -> SilhouetteSequence:
    """Clean one pass, and label the sequence with the pass's track and times."""
    masks = masks if isinstance(masks, MaskPass) else MaskPass.from_detections(masks)
    return replace(
        clean(masks, cleaning),
        track_id=masks.track_id,
        start_seconds=masks.start_seconds,
        end_seconds=masks.end_seconds,
    )


def clean_passes(
    passes: Iterable[MaskPass | Pass], cleaning: Cleaning | None = None
) -> list[SilhouetteSequence]:
    """Apply `clean_pass` to a stream of passes, and sort the sequences by their start."""
    sequences = (clean_pass(masks, cleaning) for masks in passes)
    return sorted(sequences, key=lambda sequence: sequence.start_seconds)


@dataclass(frozen=True)
class _NumberedMasks:
    """Frames that can be read twice, from masks, (number, mask) pairs or (number, path) pairs."""

    items: Iterable[Any]

    def __iter__(self) -> Iterator[Frame]:
        for index, item in enumerate(self.items):
            number, mask = item if isinstance(item, tuple) else (index, item)
            yield Frame(number, load_image(mask))


def _wrap_masks(masks: np.ndarray | Iterable[Any]) -> _NumberedMasks:
    """Wrap masks in memory. A dataset's lazy frames were checked by their reader, and stay lazy."""
    if isinstance(masks, np.ndarray | Iterator | Sequence):
        masks = list(split_stack(masks) if isinstance(masks, np.ndarray) else masks)
        if _has_photographs(masks):
            raise VideoError(
                "The arrays are a camera's frames, not masks. Save them as a video or as numbered "
                "images, and give the path."
            )
    return _NumberedMasks(masks)


def _has_photographs(items: Sequence[Any]) -> bool:
    sample = _NumberedMasks(sample_evenly(items, SAMPLE_SIZE))
    return are_photographs(convert_to_uint8(pixels) for _, pixels in sample if pixels is not None)


def _load_path(
    path: Path, segmenter: str, cleaning: Cleaning | None, skipped: Counter[str]
) -> list[SilhouetteSequence]:
    if path.is_dir() and (summary := read_summary(path)):
        return clean_passes(_read_export(path, summary, skipped), cleaning)
    if masks := _list_masks(path):
        return _load_masks(_NumberedMasks(masks), cleaning, skipped)
    # This imports SciPy and the video extra, which masks do not need.
    from gaitpipe.silhouettes.video.segmentation import find_passes

    return clean_passes(find_passes(path, segmenter, skipped), cleaning)


def _list_masks(path: Path) -> list[tuple[int, LazyImage]]:
    """List the masks at a path, or nothing if it holds a camera's frames."""
    extension = "" if path.is_dir() else get_extension(path.name)
    if not (path.is_dir() or extension in FRAME_EXTENSIONS):
        return []
    try:
        images = list_images(path)
    except VideoError:
        if extension != "gif":  # FFmpeg streams a GIF that is too long to hold in memory.
            raise
        return []
    return [] if _has_photographs(images) else images


def _load_masks(
    frames: Iterable[Frame], cleaning: Cleaning | None, skipped: Counter[str]
) -> list[SilhouetteSequence]:
    """Clean masks as one pass, unless the tracker finds several passes or people in them."""
    sequence, figures, numbers = clean_and_measure(frames, cleaning)
    is_discontinuous = has_discontinuity(figures, sequence.times)
    is_accompanied = has_second_figure(figures)
    if not (is_discontinuous or is_accompanied):
        return [sequence]
    from gaitpipe.silhouettes.video.passes import split_passes

    untracked: Counter[str] = Counter()
    sequences = clean_passes(split_passes(_detect_figures(frames, numbers), untracked), cleaning)
    # Noise forms tracks and interrupts them too, but it does not walk.
    walks = [candidate for candidate in sequences if candidate.usable and candidate.step]
    crowded_count = untracked[REASON_CROWDED] if is_accompanied else 0
    is_split = bool(walks) and (is_discontinuous or has_multiple_walkers(walks, {}))
    if not is_split and 2 * crowded_count <= len(sequence):
        return [sequence]
    used_count = sum(len(walk) + sum(walk.dropped.values()) for walk in walks)
    counts = {
        REASON_CROWDED: crowded_count,
        "in no pass": len(numbers) - used_count - crowded_count,
    }
    skipped.update(+Counter(counts))
    return walks


def _detect_figures(
    frames: Iterable[Frame], numbers: list[int]
) -> Iterator[list[TrackedDetection]]:
    from gaitpipe.silhouettes.video.background import find_components
    from gaitpipe.silhouettes.video.detections import TrackedDetection

    indices = compute_frame_indices(numbers).tolist()
    for index, (_, pixels) in zip(indices, frames, strict=True):
        if pixels is not None and pixels.size:
            yield [
                TrackedDetection(index + 1, index / DEFAULT_FRAME_RATE, pixels.shape, detection)
                for detection in find_components(find_foreground(pixels))
            ]


def _read_export(
    directory: Path, summary: dict[str, Any], skipped: Counter[str]
) -> Iterator[MaskPass]:
    # The user may have deleted the passes of a bystander.
    entries = [entry for entry in summary["passes"] if (directory / entry["folder"]).is_dir()]
    if not entries:
        raise VideoError("Every exported pass was deleted. Export the video again.")
    if len(entries) == len(summary["passes"]):
        skipped.update(summary["skipped"])
    for index, entry in enumerate(entries, 1):
        frames = _NumberedMasks(list_images(directory / entry["folder"]))
        yield MaskPass(frames, entry.get("track", index), entry["start"], entry["end"])
