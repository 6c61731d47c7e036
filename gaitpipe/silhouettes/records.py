"""The result of preprocessing a sequence: the passes kept, and the frames dropped by reason."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from gaitpipe.datasets.sequences import SequenceId

if TYPE_CHECKING:
    from gaitpipe.silhouettes.precomputed import PrecomputedFeature
    from gaitpipe.silhouettes.sequence import SilhouetteSequence

STATUS_REASONS = {"ok": "", "short": "shorter than a step", "empty": "too few frames show a walker"}


class SequenceRecord(NamedTuple):
    """A row of `sequences.csv`."""

    subject: str
    condition: str
    take: str
    view: str
    frames_found: int
    frames_kept: int
    cycles: int
    status: str
    reason: str

    @property
    def id(self) -> SequenceId:
        return SequenceId(*self[:4])


class PreprocessingResult(NamedTuple):
    """A sequence after cleaning. It has several passes if the walker turns or returns."""

    record: SequenceRecord
    passes: Sequence[SilhouetteSequence | PrecomputedFeature]


def summarise_passes(
    id: SequenceId,
    passes: Sequence[SilhouetteSequence | PrecomputedFeature],
    skipped: Mapping[str, int] | None = None,
) -> PreprocessingResult:
    """Keep the passes of the best status. `skipped` counts the frames in no pass, by reason."""
    status = min((part.status for part in passes), key=list(STATUS_REASONS).index, default="empty")
    kept = [part for part in passes if part.status == status and len(part)]
    dropped = Counter(skipped)
    for part in passes:
        dropped.update(part.dropped)
        if part.status != status and len(part):
            dropped["in too short a pass"] += len(part)
    kept_count = sum(map(len, kept))
    record = SequenceRecord(
        *id,
        frames_found=kept_count + dropped.total(),
        frames_kept=kept_count,
        cycles=sum(part.cycles for part in kept),
        status=status,
        reason=format_reason(status, dropped, [note for part in kept for note in part.notes]),
    )
    return PreprocessingResult(record, kept)


def format_reason(status: str, dropped: Mapping[str, int], notes: Sequence[str]) -> str:
    """Format the `reason` column: why a sequence is unusable, and which frames it lost."""
    losses = [f"{count} {reason}" if count else reason for reason, count in dropped.items()]
    return "; ".join(filter(None, [STATUS_REASONS[status], *losses, *dict.fromkeys(notes)]))
