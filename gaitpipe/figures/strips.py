"""Rows of captioned silhouettes and GEIs."""

from collections.abc import Sequence
from itertools import batched
from typing import Any, NamedTuple

import numpy as np

from gaitpipe.figures.layout import GREY, FigureLayout
from gaitpipe.figures.text import escape_controls

CAPTION_FONT_SIZE = 6
MAX_CAPTION_LENGTH = 13  # characters in a line
MAX_TILE_WIDTH = 1.1


class Tile(NamedTuple):
    image: np.ndarray
    """Shape (height, width), from 0 to 1."""
    caption: str = ""


def draw_strip(
    layout: FigureLayout, title: str, groups: Sequence[Sequence[Tile]], min_tile_width: float = 0.7
) -> None:
    """Draw equally long groups of tiles in as many rows as they need. A group is never split."""
    group_size = len(groups[0])
    gap = 0.12 if group_size > 1 else 0
    # Planning for a minimum count keeps the tiles of a short strip as small as those of a full one.
    per_row, group_width = layout.plan_grid(
        max(len(groups), 3 if group_size > 1 else 12), min_tile_width * group_size, gap, 0
    )
    tile_width = min(group_width / group_size, MAX_TILE_WIDTH)
    image_height, image_width = groups[0][0].image.shape
    height = tile_width * image_height / image_width
    style: dict[str, Any] = {
        "ha": "center",
        "va": "top",
        "size": CAPTION_FONT_SIZE * layout.scale,
        "color": GREY,
    }
    if title:
        layout.add_note(title, "black")
    for row in batched(groups, per_row, strict=False):
        line_count = max(len(tile.caption.splitlines()) for group in row for tile in group)
        pitch = tile_width * group_size + gap
        width = pitch * len(row) - gap
        layout.top += 0.05
        [axes] = layout.add_row([""], width, height, below=0.105 * line_count + 0.1)
        pixels = [np.hstack([tile.image for tile in group]) for group in row]
        # Adjacent tiles make one image, which is smaller and faster to draw than many.
        for index, image in enumerate(pixels if gap else [np.hstack(pixels)]):
            left = index * pitch
            extent = left, left + tile_width * image.shape[1] / image_width, 0, height
            levels = (255 * image.clip(0, 1)).round().astype(np.uint8)
            axes.imshow(levels, "gray", vmin=0, vmax=255, extent=extent, aspect="auto")
        for index, group in enumerate(row):
            for offset, tile in enumerate(group):
                axes.text(index * pitch + tile_width * (offset + 0.5), -0.04, tile.caption, **style)
        axes.set(xlim=(0, width), ylim=(0, height))
        axes.set_axis_off()


def format_caption(labels: Sequence[str]) -> str:
    """Format a template's subject above its condition, take and view, cut to a tile's width."""
    subject, condition, take, view = labels
    walk = " ".join(filter(None, ["-".join(filter(None, [condition, take])), view]))
    return "\n".join(
        line if len(line) <= MAX_CAPTION_LENGTH else line[: MAX_CAPTION_LENGTH - 1] + "…"
        for line in map(escape_controls, (subject, walk))
    )
