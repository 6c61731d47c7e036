"""The documentation's tracking figures, from a video of synthetic walkers.

python benchmarks/tracking_figures.py WORK    writes WORK/track-frame.png and WORK/out/plaza/

A screenshot of WORK/out/plaza/timeline.html is the timeline figure.
"""

import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from video import write_video

from gaitpipe.datasets.synthetic.walks import walk
from gaitpipe.gallery import Gallery
from gaitpipe.tracking.annotation import draw_frames
from gaitpipe.tracking.pipeline import track_video

WIDTH, HEIGHT, FRAME_COUNT, FIGURE_FRAME = 900, 300, 480, 62
ENROLLED = {"alice": 1, "bob": 2, "carol": 3}
COLOURS = {
    1: ((170, 45, 50), (40, 45, 70)),
    2: ((40, 90, 150), (60, 55, 50)),
    3: ((50, 120, 80), (35, 35, 40)),
    4: ((120, 75, 140), (70, 60, 45)),
}
# Subject, first frame, direction and the y of the soles. Subject 4 is not enrolled.
WALKS = (2, -95, 1, 225), (4, -10, 1, 250), (1, -40, -1, 280), (3, 150, -1, 240), (1, 310, 1, 280)


def make_sprites(subject: int, take: int) -> list[tuple[np.ndarray, float]]:
    """Return each frame's mask with the x of its torso, for a walk across the whole scene."""
    masks = walk(subject, take=take, frames=70) > 0
    masks = ndimage.binary_closing(masks, np.ones((1, 3, 3)))
    for mask in masks:  # The renderer adds specks of noise.
        labels, _ = ndimage.label(mask)
        mask &= np.bincount(labels.ravel())[labels] > 100
    rows = np.flatnonzero(masks.any(axis=(0, 2)))
    masks = masks[:, rows[0] : rows[-1] + 1]
    x = np.array([np.nonzero(mask[: len(mask) // 2])[1].mean() for mask in masks])
    centred = np.array(
        [np.roll(mask, 160 - round(at), 1) for mask, at in zip(masks, x, strict=True)]
    )
    # The walk is extended by repeating its most periodic stretch.
    period = min(range(40, 64), key=lambda lag: (centred[lag : lag + 3] ^ centred[:3]).sum())
    speed = (x[0] - x[period]) / period
    count = int((WIDTH + 100) / speed)
    return [(centred[index % period, :, 100:220], index * speed - 50) for index in range(count)]


def render_scene() -> Iterator[np.ndarray]:
    y = np.arange(HEIGHT)[:, None, None]
    scene = np.where(y < 185, (222, 217, 206), (168, 170, 172) + (y - 185) / 6) * np.ones(
        (WIDTH, 1)
    )
    for left in range(50, WIDTH, 150):
        scene[25:85, left : left + 100] = 176, 198, 214
    walks = [(make_sprites(item[0], 3 + index), *item) for index, item in enumerate(WALKS)]
    for number in range(FRAME_COUNT):
        pixels = np.pad(scene.astype(np.uint8), ((0, 0), (120, 120), (0, 0)))
        for sprites, subject, start, direction, sole in sorted(walks, key=lambda item: item[-1]):
            for mask, distance in islice(
                sprites, max(number - start, 0), max(number - start + 1, 0)
            ):
                x = round(distance if direction > 0 else WIDTH - distance) + 120
                height = np.linspace(0, 1, len(mask))[:, None, None]
                upper, lower = COLOURS[subject]
                colours = np.select([height < 0.15, height < 0.52], [(120, 85, 65), upper], lower)
                region = pixels[sole - len(mask) : sole, x - 60 : x + 60]
                np.copyto(region, colours, "unsafe", mask[:, ::-direction, None])
        yield pixels[:, 120:-120]


def main(work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    gallery = Gallery(work / "people.db")
    for name, subject in ENROLLED.items():
        for take in 1, 2:
            directory = work / f"{name}-{take}"
            directory.mkdir(exist_ok=True)
            for number, mask in enumerate(walk(subject, take=take)):
                Image.fromarray(mask).save(directory / f"{number}.png")
            gallery.enroll(name, directory)
    video = write_video(work / "plaza.mp4", render_scene())
    result = track_video(video, gallery, work / "out/plaza")
    print(result)
    _, image = next(islice(draw_frames(result, video), FIGURE_FRAME, None))
    image.quantize(128).save(work / "track-frame.png", optimize=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
