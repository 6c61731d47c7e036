"""Tracking accuracy on PETS 2009 S2.L1, through the real command.

python benchmarks/tracking.py DIRECTORY    DIRECTORY holds PETS09-S2L1.avi and gt.txt
"""

import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import av
import numpy as np
from scipy.optimize import linear_sum_assignment

from gaitpipe.tracking.pipeline import track_video

MIN_IOU = 0.5
# The constants were chosen on the first range alone.
FRAME_RANGES = (1, 200), (201, 400)


def compute_ious(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the IoU of each pair of boxes, given as left, top, width and height."""
    first, second = first[:, None], second[None]
    corner = np.minimum(first[..., :2] + first[..., 2:], second[..., :2] + second[..., 2:])
    area = (corner - np.maximum(first[..., :2], second[..., :2])).clip(0).prod(axis=2)
    return area / (first[..., 2:].prod(axis=2) + second[..., 2:].prod(axis=2) - area)


def score_boxes(boxes: np.ndarray, truth: np.ndarray, first: int, last: int) -> dict[str, float]:
    """Score rows of (frame, id, left, top, width, height), matched one to one in each frame.

    Purity is the fraction of the matched boxes that lie on their track's commonest person.
    """
    boxes, truth = (rows[(first <= rows[:, 0]) & (rows[:, 0] <= last)] for rows in (boxes, truth))
    people: dict[int, Counter[int]] = defaultdict(Counter)
    for number in range(first, last + 1):
        actual, expected = (rows[rows[:, 0] == number] for rows in (boxes, truth))
        ious = compute_ious(actual[:, 2:6], expected[:, 2:6])
        ious[ious < MIN_IOU] = 0
        for row, column in zip(*linear_sum_assignment(ious, maximize=True), strict=True):
            if ious[row, column]:
                people[actual[row, 1]][expected[column, 1]] += 1
    match_count = sum(counts.total() for counts in people.values())
    return {
        "recall": match_count / len(truth),
        "precision": match_count / len(boxes),
        "purity": sum(max(counts.values()) for counts in people.values()) / match_count,
        "lowest purity": min(max(counts.values()) / counts.total() for counts in people.values()),
        "tracks": len(set(boxes[:, 1])),
        "people": len(set(truth[:, 1])),
    }


def copy_frames(source: Path, target: Path, frame_count: int) -> Path:
    """Copy the first frames of a video without encoding them again."""
    with av.open(source) as reader, av.open(target, "w") as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0], opaque=True)
        for _, packet in zip(range(frame_count), reader.demux(video=0), strict=False):
            packet.stream = stream
            writer.mux(packet)
    return target


def main(directory: Path) -> None:
    frame_count = FRAME_RANGES[-1][1]
    with tempfile.TemporaryDirectory() as temporary:
        video = copy_frames(directory / "PETS09-S2L1.avi", Path(temporary, "pets.avi"), frame_count)
        wall_start, cpu_start = time.perf_counter(), time.process_time()
        result = track_video(video)
        wall_seconds, cpu_seconds = (
            time.perf_counter() - wall_start,
            time.process_time() - cpu_start,
        )
    print(
        f"{frame_count} frames: {frame_count / wall_seconds:.1f} per second, "
        f"{1000 * cpu_seconds / frame_count:.0f} ms of CPU time each"
    )
    boxes = np.array(
        [
            (number, track.track, *box)
            for track in result.tracks
            for number, box in enumerate(track.boxes, track.first_frame)
        ]
    )
    truth = np.loadtxt(directory / "gt.txt", delimiter=",")
    for first, last in FRAME_RANGES:
        scores = score_boxes(boxes, truth, first, last).items()
        print(f"Frames {first} to {last}:", ", ".join(f"{name} {x:.3g}" for name, x in scores))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
