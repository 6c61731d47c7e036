"""The annotated video: the source with each track's box and label."""

from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from importlib.metadata import distribution
from itertools import chain, islice
from pathlib import Path

import av
from PIL import Image, ImageDraw, ImageFont

from gaitpipe.io.frame_timing import DEFAULT_FRAME_RATE
from gaitpipe.io.video import read_video_frames
from gaitpipe.silhouettes.video.detections import Box
from gaitpipe.tracking.results import Track, TrackingResult

MIN_SIDE = 640  # Pixels. A smaller video is enlarged, so that its labels are legible.
MAX_LABEL_LENGTH = 28
TIME_BASE = Fraction(1, 90_000)
# Pillow's built-in font has only basic Latin letters.
_FONT_PATH = "matplotlib/mpl-data/fonts/ttf/DejaVuSans-Bold.ttf"


def write_annotated_video(result: TrackingResult, video: Path, target: Path) -> None:
    """Encode H.264 that browsers play, with the source's timestamps and no audio."""
    images = draw_frames(result, video)
    first = list(islice(images, 2))
    interval = first[-1][0] - first[0][0] or 1 / DEFAULT_FRAME_RATE
    with av.open(str(target), "w", "mp4", options={"movflags": "+faststart"}) as container:
        stream = container.add_stream(
            "libx264",
            Fraction(1 / interval).limit_denominator(1001),
            {"preset": "superfast", "crf": "25"},
        )
        stream.codec_context.width, stream.codec_context.height = first[0][1].size
        stream.codec_context.time_base = TIME_BASE
        for time, image in chain(first, images):
            frame = av.VideoFrame.from_bytes(image.tobytes("raw", "RGBX"), *image.size, "rgba")
            frame.pts, frame.time_base = round(time / TIME_BASE), TIME_BASE
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def draw_frames(result: TrackingResult, video: Path) -> Iterator[tuple[float, Image.Image]]:
    """Yield the time and the annotated image of each frame. The images' sides are even."""
    upcoming = deque(sorted(result.tracks, key=lambda track: track.first_frame))
    active: list[Track] = []
    colours, font = result.assign_colours(), None
    for frame in read_video_frames(video):
        image = Image.fromarray(frame.pixels)
        zoom = -(-MIN_SIDE // max(image.size))
        width, height = (side * zoom + side * zoom % 2 for side in image.size)
        image = image.resize((width, height))
        font = font or ImageFont.truetype(
            str(distribution("matplotlib").locate_file(_FONT_PATH)), max(image.size) // 75 + 3
        )
        while upcoming and upcoming[0].first_frame <= frame.source_number:
            active.append(upcoming.popleft())
        active = [track for track in active if track.last_frame >= frame.source_number]
        scale = (width / frame.source_size[1], height / frame.source_size[0]) * 2
        boxes = [track.boxes[frame.source_number - track.first_frame] * scale for track in active]
        draw = ImageDraw.Draw(image)
        for track, (x, y, box_width, box_height) in zip(active, boxes, strict=True):
            right, bottom = x + box_width, y + box_height
            # The dark border keeps a light box visible on a light scene.
            draw.rectangle((x - 1, y - 1, right + 1, bottom + 1), outline="#333")
            draw.rectangle((x, y, right, bottom), outline=colours[track.track], width=2)
        label_boxes: list[Box] = []
        for track, box in zip(active, boxes, strict=True):
            label = _shorten_label(result.get_label(track))
            size = font.getlength(label) + 6, font.size + 4
            label_box = _position_label(box[0], box[1], size, width, label_boxes)
            label_boxes.append(label_box)
            top, left, bottom, right = label_box
            if bottom < box[1] - 1:  # A displaced label is joined to its box.
                draw.line((left, bottom, *box[:2]), colours[track.track], 2)
            draw.rectangle((left, top, right, bottom), colours[track.track], "#333")
            draw.text((left + 3, (top + bottom) / 2), label, "black", font, "lm")
        yield frame.time, image


def _shorten_label(label: str) -> str:
    return label if len(label) <= MAX_LABEL_LENGTH else label[: MAX_LABEL_LENGTH - 1] + "…"


def _position_label(
    x: float, y: float, size: tuple[float, float], frame_width: int, occupied: list[Box]
) -> Box:
    """Put a label above (x, y), inside the frame, and above any label that it would cover."""
    width, height = size
    left, top = max(min(x, frame_width - width), 0), max(y - height, 0)
    while True:
        box = Box(top, left, top + height, left + width)
        if top < height or not any(box.compute_intersection(other) > 1 for other in occupied):
            return box
        top -= height
