"""The results of tracking a video."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from gaitpipe.gallery.answers import Candidate

# Distinguishable with the common kinds of colour blindness, and light enough for black text.
_COLOURS = "#56b4e9", "#e69f00", "#2fc498", "#e58fbe", "#f0e442", "#ff7f4d", "#a9a0ff", "#b5d66b"
_UNKNOWN_COLOUR = "#c4c8cc"


@dataclass(eq=False)
class Track:
    """One person, from where they appear to where they are last detected."""

    track: int
    """Counts from 1 within the video, in order of appearance."""
    start_seconds: float
    end_seconds: float
    first_frame: int
    """The source frame of `boxes[0]`, counted from 1."""
    boxes: np.ndarray = field(repr=False)
    """Float32 (n, 4): left, top, width and height in source pixels, for consecutive frames."""
    match: str | None = None
    """The enrolled name, or None for an unknown walker and without a gallery."""
    candidates: list[Candidate] = field(default_factory=list, repr=False)
    """Best first."""
    reason: str | None = None
    """Why the walker is unknown, where that is known."""

    @property
    def last_frame(self) -> int:
        return self.first_frame + len(self.boxes) - 1


@dataclass(eq=False)
class TrackingResult:
    """The tracks of one video."""

    input: str
    tracks: list[Track]
    duration_seconds: float
    has_gallery: bool
    """Whether the tracks were compared with a gallery."""

    def __repr__(self) -> str:
        return f"TrackingResult({self.input!r}, tracks={list(map(self.get_label, self.tracks))})"

    def get_name(self, track: Track) -> str:
        """Return the match, "unknown", or an empty string without a gallery."""
        return track.match or "unknown" * self.has_gallery

    def get_label(self, track: Track) -> str:
        """Return the track's number and name, such as "2 alice"."""
        return f"{track.track} {self.get_name(track)}".rstrip()

    def assign_colours(self) -> dict[int, str]:
        """Map track numbers to colours: one for each name, or for each track without a gallery."""
        indices: dict[str | int, int] = {}
        colours = {}
        for track in self.tracks:
            key = track.match if self.has_gallery else track.track
            index = indices.setdefault(key, len(indices)) if key else None
            colours[track.track] = (
                _UNKNOWN_COLOUR if index is None else _COLOURS[index % len(_COLOURS)]
            )
        return colours

    def to_dict(self) -> dict[str, Any]:
        """Return the entry that `gaitpipe track --json` prints."""
        tracks = [
            {
                "track": track.track,
                "start_seconds": track.start_seconds,
                "end_seconds": track.end_seconds,
                "match": track.match,
                "candidates": list(map(asdict, track.candidates)),
                "reason": track.reason,
            }
            for track in self.tracks
        ]
        return {"input": self.input, "tracks": tracks}


def format_time(seconds: float) -> str:
    """Format seconds as "1:02.5", or as "1:00:02.5" from an hour on."""
    minutes, tenths = divmod(round(10 * seconds), 600)
    prefix = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{prefix}:{tenths / 10:04.1f}"
