"""The masks of one pass, whether they come from a segmenter, a store or an export."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from gaitpipe.datasets.sequences import Frame

if TYPE_CHECKING:
    from gaitpipe.silhouettes.video.detections import Pass


@dataclass(frozen=True)
class MaskPass:
    """One person's masks while they walk one way. Iterating yields the frames, once."""

    frames: Iterable[Frame]
    track_id: int
    start_seconds: float
    end_seconds: float

    @classmethod
    def from_detections(cls, detections: Pass) -> Self:
        """Wrap a pass of `find_passes`. Its masks are drawn as they are read."""
        frames = (Frame(detection.number, detection.pixels()) for detection in detections)
        first, last = detections[0], detections[-1]
        return cls(frames, first.track_id, first.time, last.time)

    def __iter__(self) -> Iterator[Frame]:
        return iter(self.frames)
