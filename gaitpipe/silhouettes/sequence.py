"""A cleaned sequence: the silhouettes in camera pixels, their alignment and their gait phase."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from gaitpipe.silhouettes.cycles import DEFAULT_STEP_FRAMES
from gaitpipe.silhouettes.records import format_reason

type Status = Literal["ok", "empty", "short"]

MIN_FRAME_COUNT = 4
PHASE_TOLERANCE = 0.1  # The fraction of a half cycle that may lie outside the sequence.
MAX_PHASE_GAP = 0.45  # The fraction of a half cycle that may be missing between two frames.


@dataclass(frozen=True, eq=False)
class SilhouetteSequence:
    """The n frames kept from one pass of one walker. Unless it is `usable`, n may be 0.

    The names of the fields are part of the stored formats.
    """

    words: np.ndarray
    """The bit-packed crops, laid out as `gaitpipe.silhouettes.bits` describes."""
    boxes: np.ndarray
    """Int32 (n, 4): each crop's top, left, height and width in the frame."""
    centres: np.ndarray
    """(n,): the x of the centroid of each figure's upper half, in the frame."""
    steady: np.ndarray
    """Bool (n,): whether the frame has the sequence's commonest size, and so was not resized."""
    times: np.ndarray
    """Int (n,): frames since the first that was kept, counting the dropped and the missing."""
    signal: np.ndarray
    """(n,): the periodic signal, whose minima are where the legs pass each other."""
    phase: np.ndarray
    """(n,): half cycles walked, an integer at each minimum of `signal`."""
    step: float = 0.0
    """Frames in a half cycle; 0 if no period is clear, and `phase` then assumes the default."""
    direction: int = 0
    """−1 for a walk to the left, 1 to the right, 0 if neither is clear."""
    mirrored: bool = False
    """Whether `normalised` flips the frames."""
    dropped: dict[str, int] = field(default_factory=dict)
    """The number of frames dropped for each reason."""
    missing: int = 0
    """The number of frames that the numbering skips."""
    track_id: int = 1
    """Shared by the passes in which one person was followed without interruption."""
    start_seconds: float = 0.0
    """The time of the pass's first frame in its input."""
    end_seconds: float = 0.0
    """The time of the pass's last frame in its input."""
    has_cropped_legs: bool = False
    """Whether the bottom edge cuts off the legs throughout."""
    opengait_frames: np.ndarray | None = None
    """Uint8 (k, 64, 64): every input frame as OpenGait aligns it, if `Cleaning` asked for them."""

    def __len__(self) -> int:
        return len(self.times)

    def __repr__(self) -> str:
        return (
            f"SilhouetteSequence({len(self)} frames, {self.cycles} cycles, track {self.track_id}, "
            f"{self.start_seconds:.1f} to {self.end_seconds:.1f} s, {self.status})"
        )

    @property
    def usable(self) -> bool:
        """Whether the sequence has features."""
        return self.status == "ok"

    @cached_property
    def status(self) -> Status:
        """`ok`, `short` for less than one step, or `empty` for fewer than 4 frames."""
        if len(self) < MIN_FRAME_COUNT:
            return "empty"
        # One step shows every pose, though with only one leg in front.
        step_count = min(self.step_count, len(self) / (self.step or DEFAULT_STEP_FRAMES))
        return "ok" if step_count >= 1 - PHASE_TOLERANCE else "short"

    @property
    def reason(self) -> str:
        """Why the sequence is unusable, and which frames it lost."""
        return format_reason(self.status, self.dropped, self.notes)

    @property
    def notes(self) -> list[str]:
        """Defects that drop no frame."""
        notes = [f"{self.missing} missing from the numbering"] if self.missing else []
        if self.usable and not self.cycles:
            notes.append("shorter than a gait cycle" if self.step_count < 2 else "no clear period")
        if self.has_cropped_legs:
            notes.append("legs below the frame")
        return notes

    @cached_property
    def step_count(self) -> float:
        """Half cycles from the start of the first frame to the end of the last."""
        return float(np.ptp(self.phase) * (1 + 1 / self.times[-1])) if len(self) > 1 else 0.0

    @property
    def cycles(self) -> int:
        """The number of complete gait cycles, of two steps each."""
        return int((self.step_count + PHASE_TOLERANCE) // 2) if self.step else 0

    @cached_property
    def half_cycles(self) -> np.ndarray:
        """The phase at which each complete half cycle without a long gap starts."""
        first, last = self.phase[0] - PHASE_TOLERANCE, self.phase[-1] + PHASE_TOLERANCE
        starts = np.arange(np.ceil(first), np.floor(last))
        for gap in np.flatnonzero(np.diff(self.phase) > MAX_PHASE_GAP):
            before, after = self.phase[gap : gap + 2]
            overlaps = np.minimum(starts + 1, after) - np.maximum(starts, before)
            starts = starts[overlaps <= PHASE_TOLERANCE]
        return starts

    @property
    def cycle_boundaries(self) -> np.ndarray:
        """The `times` at which half cycles start and end; empty if no period is clear."""
        if not self.step:
            return np.zeros(0)
        return np.interp(np.union1d(self.half_cycles, self.half_cycles + 1), self.phase, self.times)

    def normalised(
        self, size: tuple[int, int] = (64, 64), start: int = 0, stop: int | None = None
    ) -> np.ndarray:
        """Render the frames from `start` to `stop`, scaled to the height and centred on the torso.

        Returns float32 of shape (frames, *size), from 0 to 1.
        """
        from gaitpipe.silhouettes.bits import render_crops  # Numba is slow to import.

        words = self.words[self._crop_offsets[start] :] if start else self.words
        images = render_crops(words, self.boxes[start:stop], self.centres[start:stop], size)
        return images[:, :, ::-1] if self.mirrored else images

    def align_like_opengait(self) -> np.ndarray:
        """Return unmirrored float32 frames (k, 64, 64), from 0 to 1, as OpenGait aligns them.

        They are `opengait_frames` where those were kept, and else made from the cleaned crops.
        """
        from gaitpipe.silhouettes.masks import align_opengait_frames

        frames = self.opengait_frames
        if frames is None:
            frames = align_opengait_frames(map(self._unpack_crop, range(len(self))))
        return frames / np.float32(255)

    def count_overlaps(self, shifts: np.ndarray) -> np.ndarray:
        """Count each frame's overlap in camera pixels at each (dx, dy, dt): shape (shifts, n)."""
        from gaitpipe.silhouettes.bits import count_overlaps

        shifts = shifts * [-1 if self.mirrored else 1, 1, 1]
        return count_overlaps(self.words, self.boxes, self._crop_offsets, shifts)

    def slice_frames(self, start: int, stop: int) -> Self:
        """Return the frames from `start` to `stop`, with the period and direction of the whole."""
        frames = slice(start, stop)
        return replace(
            self,
            words=self.words[self._crop_offsets[start] : self._crop_offsets[stop]],
            boxes=self.boxes[frames],
            centres=self.centres[frames],
            steady=self.steady[frames],
            times=self.times[frames] - self.times[frames][:1],
            signal=self.signal[frames],
            phase=self.phase[frames],
            opengait_frames=None,
        )

    def _unpack_crop(self, index: int) -> np.ndarray:
        """Return one crop as uint8, with a margin of background."""
        _, _, height, width = self.boxes[index]
        words = self.words[self._crop_offsets[index] : self._crop_offsets[index + 1]]
        bits = np.unpackbits(words.view(np.uint8), bitorder="little").reshape(height, -1)
        return np.pad(bits[:, :width] * np.uint8(255), ((1, 1), (height, height)))

    @cached_property
    def _crop_offsets(self) -> np.ndarray:
        """(n + 1,): where each crop starts in `words`, and where the last one ends."""
        sizes = self.boxes[:, 2] * ((self.boxes[:, 3] + 63) // 64)
        return np.append(0, sizes.cumsum(dtype=np.int64))
