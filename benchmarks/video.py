"""The speed, memory and coverage of the person segmenter, through the real commands.

python benchmarks/video.py speed VIDEO...     clips of one size with one walker each, joined
python benchmarks/video.py empty VIDEO        a minute of its first frame, against decoding alone
python benchmarks/video.py memory VIDEO N     peak memory for the clip repeated N/10 and N times
python benchmarks/video.py kth DIRECTORY      how many of the passes that KTH lists are found
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterable
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from gaitpipe.io.video import read_video_frames
from gaitpipe.silhouettes.video.segmentation import find_passes

FRAME_RATE = 25


class Usage(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float


def measure_command(*arguments: object) -> Usage:
    """Run gaitpipe, including its start-up."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "gaitpipe", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed.")
    seconds = time.perf_counter() - start
    return Usage(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def write_video(target: Path, frames: Iterable[np.ndarray]) -> Path:
    """Encode RGB frames as H.264."""
    frames = iter(frames)
    first = next(frames)
    with av.open(target, "w") as container:
        stream = container.add_stream("h264", FRAME_RATE, {"preset": "veryfast"})
        stream.codec_context.height, stream.codec_context.width, _ = first.shape
        for pixels in chain([first], frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))))
        container.mux(stream.encode())
    return target


def repeat_video(source: Path, target: Path, count: int) -> int:
    """Write the packets of `source` `count` times, and return the number of frames."""
    with av.open(target, "w") as writer:
        offset, frame_count, stream = 0, 0, None
        for _ in range(count):
            with av.open(source) as reader:
                stream = stream or writer.add_stream_from_template(reader.streams.video[0])
                for packet in reader.demux(video=0):
                    if packet.size:
                        packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                        packet.stream, frame_count = stream, frame_count + 1
                        writer.mux(packet)
                offset += reader.streams.video[0].duration
    return frame_count


def join_videos(videos: Iterable[str], work: Path) -> Path:
    frames = chain.from_iterable(read_video_frames(Path(video)) for video in videos)
    return write_video(work / "joined.mp4", (frame.pixels for frame in frames))


def measure_speed(work: Path, *videos: str) -> None:
    video = work / "repeated.mp4"
    frame_count = repeat_video(join_videos(videos, work), video, 3)
    for arguments in ["track"], ["track", "--out", work], ["silhouettes", "--out", work / "masks"]:
        usage = measure_command(*arguments, video)
        print(
            f"{' '.join(map(str, arguments[:2]))}, {frame_count} frames: "
            f"{frame_count / usage.wall_seconds:.0f} per second, "
            f"{1000 * usage.cpu_seconds / frame_count:.1f} ms of CPU time each"
        )


def measure_empty_scene(work: Path, source: str) -> None:
    pixels, rng = next(read_video_frames(Path(source))).pixels, np.random.default_rng(0)
    noisy = [
        (pixels + rng.normal(0, 3, pixels.shape)).clip(0, 255).astype(np.uint8) for _ in range(5)
    ]
    video = work / "empty.mp4"
    frame_count = repeat_video(write_video(work / "second.mp4", 10 * noisy), video, 30)
    durations = []
    for read in read_video_frames, find_passes:
        start = np.array([time.perf_counter(), time.process_time()])
        deque(read(video), 0)
        durations.append([time.perf_counter(), time.process_time()] - start)
    wall, cpu = durations[1] / durations[0]
    print(f"{frame_count} empty frames: {wall:.2f}× the time of decoding, {cpu:.2f}× its CPU time")


def measure_memory(work: Path, source: str, count: str) -> None:
    joined, video = join_videos([source], work), work / "repeated.mp4"
    for repeat_count in max(int(count) // 10, 1), int(count):
        minutes = repeat_video(joined, video, repeat_count) / FRAME_RATE / 60
        print(f"{minutes:.1f} minutes: {measure_command('track', video).peak_megabytes:.0f} MB")


def count_kth_passes(_: Path, directory: str) -> None:
    """A listed pass is found if the middle of a detected pass lies in it."""
    with Path(directory, "passes.csv").open() as file:
        rows = list(csv.DictReader(file))
    found_count = 0
    for name, clip_rows in groupby(rows, lambda row: row["file"]):
        passes = find_passes(Path(directory, name))
        middles = [(detections[0].number + detections[-1].number) / 2 for detections in passes]
        for row in clip_rows:
            first, last = int(row["first_frame"]), int(row["last_frame"])
            found_count += any(first <= middle <= last for middle in middles)
    print(f"Passes found: {found_count} of {len(rows)}")


if __name__ == "__main__":
    benchmarks = {
        "speed": measure_speed,
        "empty": measure_empty_scene,
        "memory": measure_memory,
        "kth": count_kth_passes,
    }
    if len(sys.argv) < 3 or sys.argv[1] not in benchmarks:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        benchmarks[sys.argv[1]](Path(temporary), *sys.argv[2:])
