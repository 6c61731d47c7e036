"""Laying out rows of panels from the top down, at the width of one or two printed columns.

Lengths are in inches at the reference font size, and scale with the font. Positions are computed
directly, so no layout engine has to draw the figure before it is saved.
"""

import io
import math
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import batched
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, get_font_names
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, Bbox

from gaitpipe.figures.settings import FigureSettings
from gaitpipe.figures.text import escape_controls

COLUMN_WIDTHS = {1: 3.4, 2: 7.0}  # inches
REFERENCE_FONT_SIZE = 8
PADDING = 0.05
LINE_HEIGHT = 0.14
GREY = "#555555"
# Okabe and Ito's colours for colour-blind readers, without the yellow that is faint on paper.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
CJK_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "Hiragino Sans GB")

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "axes.titlesize": "medium",
    # A fixed position spares matplotlib from measuring every tick to position the title.
    "axes.titley": 1.0,
    "axes.titlepad": 5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e2e2e2",
    "grid.linewidth": 0.5,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "lines.markeredgewidth": 0.8,
    "legend.frameon": False,
    "legend.handlelength": 2.6,
    "legend.columnspacing": 1.2,
    "legend.borderaxespad": 0,
    "legend.borderpad": 0,
    "image.interpolation": "none",
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "gaitpipe",
}


class Table(NamedTuple):
    """The numbers that a figure draws."""

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]


class NotebookFigure(Figure):
    """A figure that Jupyter displays without pyplot."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


class FigureLayout:
    """A figure under construction. `top` is where the next row starts, and only decreases."""

    def __init__(self, settings: FigureSettings) -> None:
        self.settings = settings
        self.scale = settings.font_size / REFERENCE_FONT_SIZE
        self.small_font_size = 7 * self.scale
        # Until `finish`, figure coordinates are the layout's units.
        self.figure = NotebookFigure(figsize=(self.scale, self.scale), dpi=120)
        self._to_figure = Affine2D()
        self.transform = self._to_figure + self.figure.transFigure
        self.top = 0.0
        self._column_count = settings.columns or 2

    @property
    def width(self) -> float:
        return COLUMN_WIDTHS[self._column_count] / self.scale - 2 * PADDING

    def request_width(self, width: float) -> None:
        """Use one column if `width` fits in it, unless the settings fix the number of columns."""
        if self.settings.columns is None:
            self._column_count = 1 if width <= COLUMN_WIDTHS[1] / self.scale - 2 * PADDING else 2

    def plan_grid(
        self, panel_count: int, min_width: float, gap: float, margins: float
    ) -> tuple[int, float]:
        """Return the number of panels in a row and their width, so that a row fills the figure."""
        self.request_width(margins + panel_count * (min_width + gap) - gap)
        available = self.width - margins + gap
        limit = max(1, int(available / (min_width + gap)))
        per_row = math.ceil(panel_count / math.ceil(panel_count / limit)) if panel_count else 1
        return per_row, max(available / per_row - gap, 0.4)

    def add_row(
        self,
        titles: Sequence[str],
        width: float,
        height: float,
        *,
        left: float = 0,
        gap: float = 0,
        below: float = 0,
    ) -> list[Axes]:
        """Add a panel per title, `gap` apart, and reserve `below` for their axis labels."""
        titles = [self.wrap_text(title, width + min(gap, 0.15) * 0.8) for title in titles]
        self.top -= LINE_HEIGHT * max(len(title.splitlines()) for title in titles) + 0.06
        bottom = self.top - height
        self.top = bottom - below
        row = []
        for index, title in enumerate(titles):
            row.append(self.figure.add_axes((left + index * (width + gap), bottom, width, height)))
            row[-1].set_title(title)
        return row

    def add_note(self, text: str, colour: str = GREY) -> None:
        text = self.wrap_text(text, self.width)
        self.figure.text(0, self.top, text, va="top", color=colour, transform=self.transform)
        self.top -= LINE_HEIGHT * len(text.splitlines())

    def measure_text(self, text: str, size: float = REFERENCE_FONT_SIZE) -> float:
        """Measure the widest line of `text`, whose font is `size` points at the reference size."""
        font = FontProperties(size=size)
        lines = escape_controls(text, keep="\n").splitlines() or [""]
        widths = (
            text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines
        )
        return 1.04 * max(widths) / 72  # Hinting widens the raster formats a little.

    def wrap_text(self, text: str, width: float, size: float = REFERENCE_FONT_SIZE) -> str:
        """Escape control characters in `text`, and break it into lines of at most `width`."""
        lines = escape_controls(text, keep="\n").splitlines()
        wrapped, limit = "\n".join(lines), max(map(len, lines), default=0)
        while limit > 4 and (measured := self.measure_text(wrapped, size)) > width:
            limit = max(4, min(limit - 1, math.ceil(limit * width / measured)))
            wrapped = "\n".join(textwrap.fill(line, limit) for line in lines)
        return wrapped

    def finish(self, is_synthetic: bool = False) -> Figure:
        """Size the figure to the column width and to the height of its content, and return it."""
        figure = self.figure
        for text in figure.findobj(Text):
            text.set_text(escape_controls(text.get_text(), keep="\n"))
        content = figure.get_tightbbox().transformed(Affine2D().scale(1 / self.scale))
        # Only text that cannot be wrapped makes a figure wider than its columns.
        width = max(self.width + 2 * PADDING, content.width)
        box = Bbox.from_bounds(
            content.x0 - (width - content.width) / 2,
            content.y0 - PADDING,
            width,
            content.height + 2 * PADDING + is_synthetic * LINE_HEIGHT,
        )
        if is_synthetic:
            position = box.x1 - PADDING, content.y1 + PADDING
            style: dict[str, Any] = {"ha": "right", "color": GREY, "size": self.small_font_size}
            figure.text(*position, "Synthetic data", transform=self.transform, **style)
        self._to_figure.translate(-box.x0, -box.y0).scale(1 / box.width, 1 / box.height)
        for axes in figure.axes:
            axes.set_position(axes.get_position(original=True).transformed(self._to_figure))
        figure.set_size_inches(box.width * self.scale, box.height * self.scale)
        return figure


@contextmanager
def use_style(settings: FigureSettings) -> Iterator[None]:
    """Apply the project's style, whatever the user's matplotlibrc says."""
    installed = get_font_names()
    fonts = ["DejaVu Sans", *(name for name in CJK_FONTS if name in installed), "sans-serif"]
    small = settings.font_size * 7 / REFERENCE_FONT_SIZE
    with mpl.rc_context():
        mpl.rcdefaults()
        mpl.rcParams.update(_STYLE | {"font.family": fonts, "font.size": settings.font_size})
        mpl.rcParams.update(
            {"xtick.labelsize": small, "ytick.labelsize": small, "legend.fontsize": small}
        )
        yield


def split_evenly[T](items: Sequence[T], max_size: int) -> list[tuple[T, ...]]:
    """Split `items` into the fewest batches of at most `max_size`, of about equal size."""
    size = math.ceil(len(items) / math.ceil(len(items) / max_size)) if items else 1
    return list(batched(items, size, strict=False))
