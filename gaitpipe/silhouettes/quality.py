"""Whether sequences are good enough to identify someone, and whether they show one walker."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from gaitpipe.io.video_errors import VideoError
from gaitpipe.silhouettes.sequence import SilhouetteSequence
from gaitpipe.silhouettes.video.errors import MESSAGES, REASON_CROWDED, REASON_PARTIAL

MIN_STEP_COUNT = 1.8  # A study scores shorter walks too, but a name needs a whole cycle.
MIN_HEIGHT = 40  # Pixels. Below this, limbs are one or two pixels wide.
MIN_CROWDED_COUNT = 8  # Detections from which a second person is real and not a false positive.


def select_identifiable(sequences: Sequence[SilhouetteSequence]) -> list[SilhouetteSequence]:
    """Select the sequences that show a whole person for a gait cycle, at a sufficient size.

    Raises
    ------
    VideoError
        If none does. The message is the reason.
    """
    selected = [sequence for sequence in sequences if _has_full_cycle(sequence)]
    if not selected:
        reason = max(sequences, key=len).reason or "less than a gait cycle"
        raise VideoError(f"The walk is too short ({reason}). Film at least four steps.")
    for test, message in (
        (lambda sequence: not sequence.has_cropped_legs, MESSAGES[REASON_PARTIAL]),
        (_is_tall_enough, f"The walker is under {MIN_HEIGHT} pixels tall. Film from nearer."),
        (_is_walking, "No walking rhythm shows. Film at least four steps, in good light."),
    ):
        if not (selected := list(filter(test, selected))):
            raise VideoError(message)
    return selected


def has_multiple_walkers(
    sequences: Sequence[SilhouetteSequence], skipped: Mapping[str, int]
) -> bool:
    """Return whether two people walk at the same time, or meet, after which either may go on.

    `sequences` and `skipped` are those of one call to `load_sequences`.
    """
    spans = sorted((sequence.start_seconds, sequence.end_seconds) for sequence in sequences)
    are_concurrent = any(start <= end for (_, end), (start, _) in pairwise(spans))
    return are_concurrent or skipped.get(REASON_CROWDED, 0) >= MIN_CROWDED_COUNT


def _has_full_cycle(sequence: SilhouetteSequence) -> bool:
    is_long = sequence.usable and sequence.step_count >= MIN_STEP_COUNT
    return is_long and len(sequence.half_cycles) > 0


def _is_tall_enough(sequence: SilhouetteSequence) -> bool:
    return bool(np.median(sequence.boxes[:, 2]) >= MIN_HEIGHT)


def _is_walking(sequence: SilhouetteSequence) -> bool:
    """A walk too brief to show its period still travels and changes shape."""
    aspect_ratios = sequence.boxes[:, 3] / sequence.boxes[:, 2]
    return bool(sequence.step or (sequence.direction and np.ptp(aspect_ratios) > 0.1))
