"""Videos and directories of frames as streams of frames, shown as a player shows them."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image

from gaitpipe.io.formats import get_extension
from gaitpipe.io.frame_timing import DEFAULT_FRAME_RATE, estimate_frame_interval
from gaitpipe.io.image_directories import list_images, load_image
from gaitpipe.io.video_errors import VideoError, require_video_extra

if TYPE_CHECKING:
    import av
    from av.container import InputContainer
    from av.video.stream import VideoStream

MAX_FRAME_RATE = 32  # Faster video is thinned: 50 frames per second to 25, and 60 or 240 to 30.
MAX_SIDE = 1280
MAX_PIXELS = 8192 * 4352
MAX_BAR_DEVIATION = 10  # Levels by which compression changes the colour of a letterbox bar.

# FFmpeg renders these text formats as video.
_TEXT_FORMATS = frozenset({"tty", "bin", "xbin", "adf", "idf"})
# These formats declare their duration. For the others, FFmpeg measures or guesses it.
_DURATION_FORMATS = frozenset({"asf", "avi", "flv", "matroska", "mov", "mxf"})
_UNKNOWN_FRAME_COUNT = 2**30  # The placeholder in an AVI that was written to a pipe.


class VideoFrame(NamedTuple):
    """One frame of a video or of a directory of frames."""

    number: int
    """The timestamp in frame intervals after thinning, from 1. Dropped frames leave gaps."""
    time: float
    """Seconds since the first frame."""
    pixels: np.ndarray
    """RGB uint8 of shape (height, width, 3)."""
    source_number: int
    """The frame's position in the source, from 1, before thinning."""
    source_size: tuple[int, int]
    """The height and width at which a player shows the source."""


def read_video_frames(
    path: Path, every: int = 1, max_side: int | None = MAX_SIDE
) -> Iterator[VideoFrame]:
    """Decode a video or a directory of frames as a stream.

    Parameters
    ----------
    path : Path
        Any video that FFmpeg decodes, a directory of numbered images, or a TIFF or `.npy` stack.
    every : int
        Yield only every n-th frame.
    max_side : int or None
        Frames with a longer side, in pixels, are scaled down to it.

    Raises
    ------
    VideoError
        If the input is truncated or is not a video. Damaged frames are skipped.
    """
    is_video_file = path.is_file() and get_extension(path.name) not in ("npy", "tif", "tiff")
    return (_read_video if is_video_file else _read_images)(path, every, max_side)


def is_video(path: Path) -> bool:
    """Return whether FFmpeg finds more than one frame of video in a file."""
    with suppress(VideoError), _open_video(path) as (container, stream):
        return len(list(islice(_decode_frames(container, stream), 2))) == 2
    return False


def find_content_box(pixels: np.ndarray) -> tuple[int, int, int, int]:
    """Find the top, left, bottom and right of an RGB frame without its letterbox bars.

    A bar has one colour, ends in an edge along most of its length, and is either black or has a
    twin on the opposite side.
    """
    top, bottom = _find_bars(pixels)
    left, right = _find_bars(pixels[top:bottom].swapaxes(0, 1))
    if (top, bottom) == (0, len(pixels)):  # Bars at the sides can hide the edges of the others.
        top, bottom = _find_bars(pixels[:, left:right])
    return top, left, bottom, right


def _find_bars(pixels: np.ndarray) -> tuple[int, int]:
    """Return the first row and the last row + 1 between the bars."""
    sample = pixels[:, :: pixels.shape[1] // 64 or 1].astype(np.int16)
    colours, sizes = [], []
    for rows in sample, sample[::-1]:
        colours.append(np.median(rows[0], axis=0))
        coverage = (np.abs(rows - colours[-1]).max(axis=2) > MAX_BAR_DEVIATION).mean(axis=1)
        # The edge is the first row that is mostly content; captions in a bar cover less.
        size = int((coverage > 0.5).argmax())
        sizes.append(size if size and np.median(coverage[max(size - 8, 0) : size]) < 0.1 else 0)
    are_twins = all(sizes) and np.abs(colours[0] - colours[1]).max() <= MAX_BAR_DEVIATION
    first, last = (
        size if are_twins or colour.max() <= 2 * MAX_BAR_DEVIATION else 0
        for size, colour in zip(sizes, colours, strict=True)
    )
    return first, len(pixels) - last


def _read_images(path: Path, every: int, max_side: int | None) -> Iterator[VideoFrame]:
    source_size = None
    for index, (number, image) in enumerate(list_images(path, colour=True)):
        if source_size and index % every:
            continue
        if (pixels := load_image(image, colour=True)) is not None:
            source_size = source_size or pixels.shape[:2]
            height, width = _fit_size(source_size, max_side)
            pixels = np.asarray(Image.fromarray(pixels).resize((width, height)))
            yield VideoFrame(number, (number - 1) / DEFAULT_FRAME_RATE, pixels, number, source_size)


def _read_video(path: Path, every: int, max_side: int | None) -> Iterator[VideoFrame]:
    with _open_video(path) as (container, stream):
        if stream.codec_context.width * stream.codec_context.height > MAX_PIXELS:
            raise VideoError(
                f"The frames exceed the limit of {MAX_PIXELS:,} pixels. Scale it down."
            )
        interval = _scan_packets(container, stream)
    with _open_video(path) as (container, stream):
        timed_frames = _assign_times(_decode_frames(container, stream), container, interval)
        display = None
        for number, time, source_number, frame in islice(
            _thin_frames(timed_frames, interval), 0, None, every
        ):
            display = display or _Display(frame, stream, max_side)
            yield VideoFrame(number, time, display.render(frame), source_number, display.size)
        if display is None:
            raise VideoError("No frame of the video can be decoded. Copy it again.")


@contextmanager
def _open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    with require_video_extra():
        import av

    # FFmpeg reads the open file and may use no protocol, so a playlist opens no file or address.
    options = {"protocol_whitelist": "none"}
    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", container_options=options) as container,
        ):
            streams = [
                stream
                for stream in container.streams.video
                if stream.codec_context
                and not stream.disposition & av.stream.Disposition.attached_pic
            ]
            if not streams or container.format.name in _TEXT_FORMATS:
                raise VideoError("The file is not a video.")
            stream = max(streams, key=lambda stream: stream.codec_context.height)
            stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
            yield container, stream
    except (av.FFmpegError, OSError) as error:
        raise VideoError(
            f"The file is empty, damaged or not a video ({error.strerror}). Copy it again."
        ) from error


def _scan_packets(container: InputContainer, stream: VideoStream) -> float:
    """Return the nominal frame interval in seconds. A truncated file is refused."""
    timestamps, start, end = [], math.inf, 0.0
    for packet in container.demux():
        timestamp = _get_timestamp(packet, container)
        if timestamp is not None:
            start = min(start, timestamp)
            end = max(end, timestamp + float((packet.duration or 0) * packet.time_base))
            if packet.stream is stream:
                timestamps.append(timestamp)
    format_name = container.format.name.partition(",")[0]
    if format_name in _DURATION_FORMATS and stream.frames < _UNKNOWN_FRAME_COUNT:
        declared = (container.duration or 0) / 1e6
        if format_name == "avi":  # FFmpeg shortens the duration of a truncated AVI to fit.
            declared = max(declared, float(stream.frames * (stream.time_base or 0)))
        start = min(max(start, 0), end)  # An edit list hides the frames before 0.
        # Matroska and fragmented MP4 declare the time of their end, and not their length.
        expected = declared - start if declared > start else declared
        if end - start < 0.95 * expected - 0.5:
            raise VideoError(
                f"The video is truncated: it holds {end - start:.1f} of {expected:.1f} seconds. "
                "Copy it again."
            )
    interval = estimate_frame_interval(np.diff(np.sort(timestamps)))
    return interval or 1 / float(stream.guessed_rate or DEFAULT_FRAME_RATE)


def _get_timestamp(item: av.Packet | av.VideoFrame, container: InputContainer) -> float | None:
    # AVI stores only the decoding order, and the presentation times that FFmpeg infers can fall.
    ticks = item.dts if item.pts is None or container.format.name == "avi" else item.pts
    return None if ticks is None or not item.time_base else float(ticks * item.time_base)


def _decode_frames(container: InputContainer, stream: VideoStream) -> Iterator[av.VideoFrame]:
    """Yield the frames that are not damaged."""
    from av import FFmpegError

    for packet in container.demux(stream):
        with suppress(FFmpegError):
            yield from packet.decode()


def _assign_times(
    frames: Iterable[av.VideoFrame], container: InputContainer, interval: float
) -> Iterator[tuple[float, av.VideoFrame]]:
    """Give increasing times from 0. A missing or falling timestamp advances by `interval`."""
    time, offset = -interval, None
    for frame in frames:
        timestamp = _get_timestamp(frame, container)
        if timestamp is not None and offset is not None and timestamp + offset > time + 1e-6:
            time = timestamp + offset
        else:
            time += interval
            offset = offset if timestamp is None else time - timestamp
        yield time, frame


def _thin_frames(
    timed_frames: Iterable[tuple[float, av.VideoFrame]], interval: float
) -> Iterator[tuple[int, float, int, av.VideoFrame]]:
    """Yield the number, time and source number of the first frame in each thinned interval."""
    stride = math.ceil(1 / (interval * MAX_FRAME_RATE) - 1e-6)
    index, previous_number, drift = -1, 0, 0.0
    for source_number, (time, frame) in enumerate(timed_frames, 1):
        # The tolerance exceeds half an interval, so that jitter cannot alternate the rounding.
        position = time / interval - drift
        index = index + 1 if abs(position - index - 1) < 0.75 else max(round(position), index)
        drift += 0.05 * (position - index)  # This absorbs the error of `interval`.
        if (number := index // stride + 1) > previous_number:
            previous_number = number
            yield number, time, source_number, frame


class _Display:
    """Applies a stream's pixel aspect ratio and display matrix, and limits the size."""

    def __init__(self, frame: av.VideoFrame, stream: VideoStream, max_side: int | None) -> None:
        side_data = frame.side_data.get("DISPLAYMATRIX")
        # A stored (x, y) is shown at (a x + c y, b x + d y). Scaling is part of the aspect ratio.
        a, b, _, c, d = np.frombuffer(side_data, np.int32)[:5] if side_data else (1, 0, 0, 0, 1)
        determinant = float(a) * d - float(b) * c
        angle = math.degrees(math.atan2(-c, d)) if determinant else 0
        self._is_mirrored = determinant < 0
        self._quarter_turns = round(angle / 90)  # Clockwise, after mirroring.
        self._tilt = round(angle - 90 * self._quarter_turns)
        size = frame.height, max(round(frame.width * (stream.sample_aspect_ratio or 1)), 1)
        self._stored_size = _fit_size(size, max_side)
        self.size = size[::-1] if self._quarter_turns % 2 else size

    def render(self, frame: av.VideoFrame) -> np.ndarray:
        height, width = self._stored_size
        pixels = frame.to_ndarray(width=width, height=height, format="rgb24", threads=1)
        pixels = np.rot90(pixels[:, ::-1] if self._is_mirrored else pixels, -self._quarter_turns)
        if self._tilt:
            pixels = np.asarray(
                Image.fromarray(pixels).rotate(-self._tilt, Image.Resampling.BILINEAR)
            )
        return np.ascontiguousarray(pixels)


def _fit_size(size: tuple[int, int], max_side: int | None) -> tuple[int, int]:
    scale = min(1, (max_side or math.inf) / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
