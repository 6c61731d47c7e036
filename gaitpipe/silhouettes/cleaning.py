"""From the masks of one pass to its silhouette sequence."""

from collections.abc import Iterable

import numpy as np

from gaitpipe.datasets.sequences import Frame
from gaitpipe.io.frame_timing import DEFAULT_FRAME_RATE, compute_frame_indices
from gaitpipe.silhouettes.bits import render_crops
from gaitpipe.silhouettes.components import BodyExtractor, Figure
from gaitpipe.silhouettes.cycles import MAX_LAG, SILHOUETTE_SIZE, estimate_cycles
from gaitpipe.silhouettes.direction import (
    estimate_direction_from_soles,
    estimate_direction_from_travel,
)
from gaitpipe.silhouettes.figures import (
    FIGURE_DTYPE,
    has_common_size,
    is_always_on_bottom_edge,
    select_frames,
)
from gaitpipe.silhouettes.masks import align_opengait_frames
from gaitpipe.silhouettes.sequence import SilhouetteSequence
from gaitpipe.silhouettes.settings import Cleaning

MIN_FOOT_CONTRAST = 0.065  # Typically 0.1 with feet, and 0.04 where the shins are cut off.


def clean(frames: Iterable[Frame], settings: Cleaning | None = None) -> SilhouetteSequence:
    """Clean the masks of one pass, and find its cycles and its direction.

    Parameters
    ----------
    frames : iterable of (int, ndarray of shape (height, width) or None)
        Each frame's number and its mask, or None if it is unreadable. Only bit-packed crops are
        held in memory, so this can be a stream.
    settings : Cleaning, optional

    Returns
    -------
    SilhouetteSequence
        Its `status` says whether enough frames were kept. Its times assume 25 frames per second.
    """
    return clean_and_measure(frames, settings)[0]


def clean_and_measure(
    frames: Iterable[Frame], settings: Cleaning | None = None
) -> tuple[SilhouetteSequence, np.ndarray, list[int]]:
    """Return the result of `clean`, the kept frames' `FIGURE_DTYPE` rows, and all frame numbers."""
    settings = settings or Cleaning()
    numbers, crops, figures, opengait_frames = _extract_bodies(frames, settings.opengait_frames)
    indices = compute_frame_indices(numbers, MAX_LAG)
    kept, dropped = select_frames(figures, settings.drop_outliers)
    figures, times = figures[kept], indices[kept] - indices[kept][:1]
    words = np.frombuffer(bytearray().join(crops[index] for index in kept.tolist()), np.uint64)
    boxes = np.stack([figures[name] for name in Figure._fields[:4]], axis=1).astype(np.int32)
    centres = figures["centre"].copy()
    step, signal, phase = 0.0, np.zeros(len(kept)), np.zeros(len(kept))
    direction, has_cropped_legs = 0, False
    if len(kept) > 1:
        silhouettes = render_crops(words, boxes, centres, SILHOUETTE_SIZE)
        step, signal, phase = estimate_cycles(silhouettes, times)
        offsets = (centres - figures["columns"] / 2) / figures["height"]
        direction = estimate_direction_from_travel(offsets, phase)
        direction = direction or estimate_direction_from_soles(silhouettes, step)
        has_cropped_legs = is_always_on_bottom_edge(figures) and not _has_feet(silhouettes)
    last_index = int(indices.max(initial=-1))
    sequence = SilhouetteSequence(
        words,
        boxes,
        centres,
        has_common_size(figures),
        times,
        signal,
        phase,
        step,
        direction,
        mirrored=settings.mirror and direction > 0,
        dropped=dropped,
        missing=last_index + 1 - len(indices),
        end_seconds=max(last_index, 0) / DEFAULT_FRAME_RATE,
        has_cropped_legs=has_cropped_legs,
        opengait_frames=opengait_frames,
    )
    return sequence, figures, numbers


def _extract_bodies(
    frames: Iterable[Frame], keep_opengait_frames: bool
) -> tuple[list[int], list[bytes], np.ndarray, np.ndarray | None]:
    numbers, crops, figures = [], [], []
    aligned = [align_opengait_frames([])]
    extractor = BodyExtractor()
    for number, pixels in frames:
        crop, figure, size = b"", Figure(), (0, 0)
        if pixels is not None and pixels.size:
            (crop, figure), size = extractor.extract_body(pixels), pixels.shape
            if keep_opengait_frames:
                aligned.append(align_opengait_frames([pixels]))
        numbers.append(number)
        crops.append(crop)
        figures.append(figure + size)
    opengait_frames = np.concatenate(aligned) if keep_opengait_frames else None
    return numbers, crops, np.array(figures, FIGURE_DTYPE), opengait_frames


def _has_feet(silhouettes: np.ndarray) -> bool:
    """Return whether the outline's width changes near the bottom, as a shin's does not."""
    sole_widths, ankle_widths = silhouettes[:, [-1, -3]].sum(axis=2).T
    contrasts = np.abs(sole_widths - ankle_widths) / (sole_widths + ankle_widths + 1e-9)
    return bool(np.median(contrasts) >= MIN_FOOT_CONTRAST)
