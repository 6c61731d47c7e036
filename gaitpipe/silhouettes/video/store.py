"""The mask store: one HDF5 file per shard, with the passes of each video.

Each pass has a row of arrays. The row after a video's passes holds its record: its labels, its
number of passes and its skipped detections.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gaitpipe.datasets.sequences import Frame, SequenceId
from gaitpipe.io.frame_timing import DEFAULT_FRAME_RATE
from gaitpipe.io.hdf5 import Format
from gaitpipe.io.ragged import Column, Row, read_records, write_rows
from gaitpipe.io.video_errors import VideoError
from gaitpipe.silhouettes.mask_passes import MaskPass
from gaitpipe.silhouettes.video.detections import Pass

MASKS = Format("masks", 2)  # Version 2 added "spans": each pass's track, start and end.


def write_passes(
    path: Path,
    clips: Iterable[tuple[SequenceId, Iterable[Pass], Counter[str]]],
    settings: Mapping[str, Any],
) -> None:
    """Write a stream of clips. Each clip's count of skipped detections is read after its passes.

    A clip that raises VideoError keeps no passes, and the message replaces its counts.
    """
    with MASKS.create(path, settings) as file:
        write_rows(file, (row for clip in clips for row in _make_rows(*clip)))


def read_passes(path: Path) -> Iterator[tuple[SequenceId, list[MaskPass], dict[str, int]]]:
    """Yield each video's labels, its passes, and its skipped detections by reason."""
    with MASKS.open(path) as file:
        columns = [Column(file, name) for name in ("boxes", "bits", "spans")]
        for row, record in enumerate(read_records(file)):
            if record:
                labels, pass_count, skipped = record
                passes = [
                    _restore_pass(*(column[pass_row] for column in columns))
                    for pass_row in range(row - pass_count, row)
                ]
                yield SequenceId(*labels), passes, skipped


def _make_rows(id: SequenceId, passes: Iterable[Pass], skipped: Counter[str]) -> Iterator[Row]:
    pass_count = 0
    try:
        for detections in passes:
            boxes, bits = [], []
            for tracked in detections:
                top, left, mask = (
                    tracked.detection.top,
                    tracked.detection.left,
                    tracked.detection.mask,
                )
                boxes.append((tracked.number, *tracked.shape, top, left, *mask.shape))
                bits.append(np.packbits(mask))
            masks = MaskPass.from_detections(detections)
            packed = np.concatenate(bits)
            span = np.array([masks.track_id, masks.start_seconds, masks.end_seconds], float)
            yield None, {"boxes": np.array(boxes, np.int32), "bits": packed, "spans": span}
            pass_count += 1
    except VideoError as error:
        pass_count, skipped = 0, Counter({str(error): 0})
    yield (id, pass_count, skipped), {}


def _restore_pass(boxes: Any, bits: Any, span: Any) -> MaskPass:
    if span is None:
        span = 1, *(boxes[[0, -1], 0] - 1) / DEFAULT_FRAME_RATE
    return MaskPass(_unpack_frames(boxes, bits), int(span[0]), float(span[1]), float(span[2]))


def _unpack_frames(boxes: np.ndarray, bits: np.ndarray) -> Iterator[Frame]:
    offset = 0
    for number, row_count, column_count, top, left, height, width in boxes.tolist():
        crop = np.unpackbits(bits[offset:], count=height * width).reshape(height, width)
        offset += -(-crop.size // 8)
        pixels = np.zeros((row_count, column_count), np.uint8)
        pixels[top : top + height, left : left + width] = crop * np.uint8(255)
        yield Frame(number, pixels)
