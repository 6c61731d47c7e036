"""Tracking and naming everyone in a video."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gaitpipe.io.video import VideoFrame
from gaitpipe.io.video_errors import VideoError, resolve_input_path
from gaitpipe.silhouettes.video.detections import TrackedDetection
from gaitpipe.silhouettes.video.errors import MESSAGES, REASON_CROWDED, REASON_TOO_SHORT
from gaitpipe.silhouettes.video.passes import split_track
from gaitpipe.silhouettes.video.segmentation import segment_frames
from gaitpipe.silhouettes.video.tracks import MAX_SEGMENT_FRAMES, link_detections
from gaitpipe.tracking.boxes import interpolate_boxes
from gaitpipe.tracking.outputs import check_output_directory, write_outputs
from gaitpipe.tracking.results import Track, TrackingResult

if TYPE_CHECKING:
    from gaitpipe.gallery import Gallery
    from gaitpipe.silhouettes.sequence import SilhouetteSequence

MIN_TRACK_HEIGHT = 40  # Pixels. The gallery names nobody smaller, and detection is erratic.
MIN_CROWDED_SECONDS = 1.0  # A shorter track within a group is usually part of someone else.
MAX_TRACK_SILHOUETTES = 1500  # More would not improve a name, and would make memory grow.
MAX_PENDING_BYTES = 2**25  # Finished tracks are identified in batches of this many mask bytes.
MAX_CONCURRENT_SECONDS = 0.5  # The two parts of a split track can overlap for this long.
_REASONS = MESSAGES | {REASON_CROWDED: "The walker is too close to other people."}


def track_video(
    video: str | os.PathLike[str],
    gallery: Gallery | str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    segmenter: str = "person",
    far: float = 0.05,
    top: int = 5,
) -> TrackingResult:
    """Track everyone in a video, and name those who are enrolled in a gallery.

    Parameters
    ----------
    video : path
        A video, or a directory of numbered frames.
    gallery : Gallery or path, optional
        Without it, people are only tracked.
    out : path, optional
        A directory for `tracks.csv`, `boxes.txt`, `annotated.mp4` and `timeline.html`. Only files
        that an earlier call wrote there are replaced.
    segmenter : {"person", "background"}
    far : float
        The false accept rate of each track's name.
    top : int
        The number of candidates listed for each track.

    Returns
    -------
    TrackingResult
        It has no tracks if nobody is in view.

    Raises
    ------
    VideoError
        If the video cannot be read.
    """
    path = resolve_input_path(video)
    directory = None if out is None else Path(out).expanduser()
    if directory:
        check_output_directory(directory)
    collector = _TrackCollector(open_gallery(gallery, far, top), far, top)
    for segment in link_detections(collector.read_detections(path, segmenter), Counter()):
        collector.add_segment(segment)
    result = collector.make_result(os.fspath(video))
    if directory:
        write_outputs(result, path, directory)
    return result


def open_gallery(
    gallery: Gallery | str | os.PathLike[str] | None, far: float, top: int
) -> Gallery | None:
    """Open a gallery, and raise any error in it or in `far` and `top` before long work starts."""
    if gallery is None:
        return None
    from gaitpipe.gallery import Gallery

    gallery = gallery if isinstance(gallery, Gallery) else Gallery(gallery)
    gallery.identify_sequences([], far, top)
    return gallery


def _withdraw_concurrent_names(tracks: list[Track]) -> None:
    """Of tracks with one name that are in view together, only the best match keeps the name."""
    kept: dict[str, list[Track]] = {}
    named = [(track.match, track) for track in tracks if track.match]
    for name, track in sorted(named, key=lambda item: item[1].candidates[0].chance):
        for other in kept.setdefault(name, []):
            start = max(track.start_seconds, other.start_seconds)
            if min(track.end_seconds, other.end_seconds) - start > MAX_CONCURRENT_SECONDS:
                track.match = None
                track.reason = (
                    f"Track {other.track}, in view at the same time, matches {name} better."
                )
                break
        else:
            kept[name].append(track)


@dataclass
class _OpenTrack:
    rows: list[np.ndarray] = field(default_factory=list)
    """For each segment, (n, 7): the source frame, the time, the detection's box and `crowded`."""
    sequences: list[SilhouetteSequence] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)


class _TrackCollector:
    """Reduces a stream of track segments to boxes and names, keeping few masks at a time."""

    def __init__(self, gallery: Gallery | None, far: float, top: int) -> None:
        self._gallery, self._far, self._top = gallery, far, top
        self._open: dict[int, _OpenTrack] = {}
        self._pending: dict[Track, list[SilhouetteSequence]] = {}
        self._tracks: list[Track] = []
        self._last_frame: VideoFrame | None = None

    def read_detections(self, path: Path, segmenter: str) -> Iterator[list[TrackedDetection]]:
        for self._last_frame, detections in segment_frames(path, segmenter):
            yield detections

    def add_segment(self, segment: list[TrackedDetection]) -> None:
        track_id = segment[0].track_id
        state = self._open.setdefault(track_id, _OpenTrack())
        rows = [
            (item.source_number, item.time, *item.detection.box, item.crowded) for item in segment
        ]
        state.rows.append(np.array(rows))
        if self._gallery and sum(map(len, state.sequences)) < MAX_TRACK_SILHOUETTES:
            from gaitpipe.silhouettes.loading import clean_passes

            state.sequences += clean_passes(split_track(segment, state.skipped))
        if len(segment) < MAX_SEGMENT_FRAMES:
            self._close_track(track_id)
        sequences = (sequence for clip in self._pending.values() for sequence in clip)
        if sum(sequence.words.nbytes for sequence in sequences) > MAX_PENDING_BYTES:
            self._identify_pending()

    def make_result(self, input: str) -> TrackingResult:
        if self._last_frame is None:
            raise VideoError("The input holds no readable frame.")
        for track_id in list(self._open):
            self._close_track(track_id)
        self._identify_pending()
        tracks = sorted(self._tracks, key=lambda track: track.track)
        _withdraw_concurrent_names(tracks)
        duration = round(self._last_frame.time, 3)
        return TrackingResult(input, tracks, duration, self._gallery is not None)

    def _close_track(self, track_id: int) -> None:
        assert self._last_frame is not None
        state, size = self._open.pop(track_id), self._last_frame.source_size
        rows = np.concatenate(state.rows)
        numbers, times, edges = rows[:, 0].astype(int), rows[:, 1], rows[:, 2:6]
        is_fragment = np.ptp(times) < MIN_CROWDED_SECONDS and rows[:, 6].mean() > 0.5
        if is_fragment or np.median(edges[:, 2] - edges[:, 0]) < MIN_TRACK_HEIGHT:
            return
        scale = np.tile(np.divide(size, self._last_frame.pixels.shape[:2]), 2)
        boxes = interpolate_boxes(numbers, times, scale * edges, size)
        start, end = times[[0, -1]].round(3).tolist()
        track = Track(track_id, start, end, int(numbers[0]), boxes)
        self._tracks.append(track)
        if state.sequences:
            from gaitpipe.silhouettes.quality import select_identifiable

            try:
                self._pending[track] = select_identifiable(state.sequences)
            except VideoError as error:
                track.reason = str(error)
        elif self._gallery:
            counts = state.skipped
            track.reason = _REASONS[max(counts, key=counts.__getitem__, default=REASON_TOO_SHORT)]

    def _identify_pending(self) -> None:
        if self._gallery and self._pending:
            clips = list(self._pending.values())
            answers = self._gallery.identify_sequences(clips, self._far, self._top)
            for track, answer in zip(self._pending, answers, strict=True):
                track.match, track.candidates = answer.match, answer.candidates
                track.reason = answer.reason or answer.explanation
        self._pending = {}
