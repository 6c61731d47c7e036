"""The contact sheet: a row for each pass, with each mask under the frame that it came from."""

import numpy as np
from PIL import Image, ImageDraw

from gaitpipe.silhouettes.video.detections import Pass, TrackedDetection

COLUMN_COUNT = 14
TILE_WIDTH, TILE_HEIGHT, CAPTION_HEIGHT = 88, 128, 18


def draw_pass_row(detections: Pass, caption: str) -> Image.Image:
    """Draw evenly spaced frames of a pass under a caption."""
    size = COLUMN_COUNT * TILE_WIDTH, CAPTION_HEIGHT + 2 * TILE_HEIGHT + 4
    row = Image.new("RGB", size, "#303030")
    ImageDraw.Draw(row).text((4, 2), caption, "white", font_size=12)
    indices = np.unique(np.linspace(0, len(detections) - 1, COLUMN_COUNT).round().astype(int))
    for column, index in enumerate(indices):
        row.paste(_draw_tile(detections[index]), (column * TILE_WIDTH + 1, CAPTION_HEIGHT))
    return row


def stack_rows(rows: list[Image.Image]) -> Image.Image:
    """Join the rows of `draw_pass_row` into one sheet."""
    return Image.fromarray(np.vstack([np.asarray(row) for row in rows]))


def _draw_tile(tracked: TrackedDetection) -> Image.Image:
    assert tracked.thumbnail is not None
    height, width = tracked.detection.mask.shape
    size = max(round(width * (TILE_HEIGHT - 4) / height), 1), TILE_HEIGHT - 4
    tile = Image.new("RGB", (TILE_WIDTH - 2, 2 * TILE_HEIGHT))
    for top, pixels in (2, tracked.thumbnail), (TILE_HEIGHT + 2, tracked.detection.mask):
        image = Image.fromarray(pixels).convert("RGB").resize(size)
        tile.paste(image, ((tile.width - image.width) // 2, top))
    return tile
