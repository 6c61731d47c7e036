"""From a video, or a directory of frames, to its detections and passes."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from gaitpipe.errors import GaitpipeError, suggest_choice
from gaitpipe.io.video import VideoFrame
from gaitpipe.io.video_errors import resolve_input_path
from gaitpipe.silhouettes.video.background import segment_by_background
from gaitpipe.silhouettes.video.detections import Detection, Pass, TrackedDetection
from gaitpipe.silhouettes.video.passes import split_passes
from gaitpipe.silhouettes.video.person import segment_people

SEGMENTERS = {"person": segment_people, "background": segment_by_background}
MIN_THUMBNAIL_HEIGHT = 96


def find_passes(
    path: Path | str, segmenter: str = "person", skipped: Counter[str] | None = None
) -> Iterator[Pass]:
    """Find the passes of every person in a video.

    Parameters
    ----------
    path : Path or str
        A video, or a directory of numbered frames.
    segmenter : {"person", "background"}
    skipped : Counter, optional
        Counts the detections that are in no pass, by reason.

    Yields
    ------
    list of TrackedDetection
        Each pass, when its track ends. Its items share a `track_id`.

    Raises
    ------
    VideoError
        If the input cannot be read.
    """
    frames = (detections for _, detections in segment_frames(path, segmenter))
    return split_passes(frames, Counter() if skipped is None else skipped)


def segment_frames(
    path: Path | str, segmenter: str = "person"
) -> Iterator[tuple[VideoFrame, list[TrackedDetection]]]:
    """Yield each frame of a video with its detections, which have no `track_id` yet."""
    if segmenter not in SEGMENTERS:
        raise GaitpipeError(
            f"Unknown segmenter {segmenter!r}. {suggest_choice(segmenter, SEGMENTERS)}"
        )
    return (
        (frame, [_attach_frame(detection, frame) for detection in detections])
        for frame, detections in SEGMENTERS[segmenter](resolve_input_path(path))
    )


def _attach_frame(detection: Detection, frame: VideoFrame) -> TrackedDetection:
    step = max(len(detection.mask) // MIN_THUMBNAIL_HEIGHT, 1)
    thumbnail = frame.pixels[detection.slices][::step, ::step].copy()
    shape = frame.pixels.shape[:2]
    return TrackedDetection(
        frame.number, frame.time, shape, detection, thumbnail, source_number=frame.source_number
    )
