"""The files that `gaitpipe track` writes for one video."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.files import write_csv
from gaitpipe.io.output_record import OutputRecord, replace_outputs
from gaitpipe.tracking.results import TrackingResult

TRACKS_NAME, BOXES_NAME = "tracks.csv", "boxes.txt"
VIDEO_NAME, TIMELINE_NAME = "annotated.mp4", "timeline.html"
_COLUMNS = (
    *("track", "start_seconds", "end_seconds", "first_frame", "last_frame", "match"),
    *("best_candidate", "score", "chance", "reason"),
)


def check_output_directory(directory: Path) -> None:
    """Raise a GaitpipeError if `write_outputs` would have to replace a file of the user's."""
    if file := next(filter(Path.is_file, [directory, *directory.parents]), None):
        raise GaitpipeError(f"The output directory {file} is a file. Choose another.")
    OutputRecord(directory).check_replaceable([TRACKS_NAME, BOXES_NAME, VIDEO_NAME, TIMELINE_NAME])


def write_outputs(result: TrackingResult, video: Path, directory: Path) -> None:
    """Write all four files, or none if an error occurs."""
    from gaitpipe.tracking.annotation import write_annotated_video
    from gaitpipe.tracking.timeline import render_timeline

    with replace_outputs(directory, "track") as staging:
        write_csv(staging / TRACKS_NAME, _COLUMNS, _make_rows(result))
        _write_boxes(result, staging / BOXES_NAME)
        write_annotated_video(result, video, staging / VIDEO_NAME)
        page = render_timeline(result, VIDEO_NAME)
        (staging / TIMELINE_NAME).write_text(page, encoding="utf-8", errors="replace")


def _make_rows(result: TrackingResult) -> Iterator[tuple[object, ...]]:
    for track in result.tracks:
        best = next(((item.name, item.score, item.chance) for item in track.candidates), [None] * 3)
        extent = track.start_seconds, track.end_seconds, track.first_frame, track.last_frame
        yield track.track, *extent, track.match, *best, track.reason


def _write_boxes(result: TrackingResult, path: Path) -> None:
    """Write MOTChallenge's format, ordered by frame and then by track."""
    tables = [np.zeros((0, 6))]
    for track in result.tracks:
        numbers = np.arange(track.first_frame, track.last_frame + 1)
        tables.append(np.column_stack([numbers, np.full_like(numbers, track.track), track.boxes]))
    table = np.concatenate(tables)
    order = np.argsort(table[:, 0], kind="stable")
    np.savetxt(path, table[order], "%d,%d,%.1f,%.1f,%.1f,%.1f,1,-1,-1,-1")
