"""Masks, frames and videos of synthetic walkers."""

from fractions import Fraction

import numpy as np
from PIL import Image

from gaitpipe.datasets.synthetic.walks import walk
from gaitpipe.silhouettes.video.background import find_components
from gaitpipe.silhouettes.video.detections import TrackedDetection


def make_walker_masks(subject=1, take=1, frames=58, view=90):
    """Boolean masks (n, 240, 320) of a walk to the left."""
    return walk(subject, take=take, view=view, frames=frames) > 0


def make_empty_masks(count):
    return np.zeros((count, 240, 320), bool)


def merge_masks(first, second):
    count = min(len(first), len(second))
    return first[:count] | second[:count]


def render_frames(masks):
    """A dark walker against a light wall."""
    wall = np.linspace(150, 200, masks.shape[2])[:, None] * (1, 0.95, 0.9)
    return np.where(masks[..., None], np.uint8([50, 40, 60]), wall.astype(np.uint8))


def make_detections(masks, rate=25):
    """The detections of each frame, as a perfect segmenter would give them."""
    return [
        [
            TrackedDetection(index + 1, index / rate, mask.shape, detection)
            for detection in find_components(mask)
        ]
        for index, mask in enumerate(masks)
    ]


def save_images(directory, images, name="{}.png"):
    directory.mkdir(parents=True)
    for number, image in enumerate(images, 1):
        Image.fromarray(image).save(directory / name.format(number), compress_level=1)
    return directory


def save_video(path, images, rate=25, codec="mpeg4", rotation=0):
    """`rotation` is the anticlockwise angle that a player must apply, as a phone records it."""
    import av

    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, Fraction(rate))
        stored = np.rot90(images, -rotation // 90, (1, 2))
        stream.codec_context.height, stream.codec_context.width = stored.shape[1:3]
        stream.codec_context.bit_rate = 80_000 * rate
        if rotation:
            stream.set_display_rotation(rotation)
        for image in stored:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(image))))
        container.mux(stream.encode())
    return path


def compute_iou(first, second):
    return (first & second).sum() / (first | second).sum()
