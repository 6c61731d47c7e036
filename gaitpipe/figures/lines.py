"""Panels of curves, which stay legible for any number of methods."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import batched
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from gaitpipe.figures.layout import COLOURS, FigureLayout, split_evenly
from gaitpipe.figures.text import escape_controls

type Panels = Mapping[str, Mapping[str, ArrayLike]]
"""By panel title and curve label: rows of x and y, and optionally the bounds of y's interval."""
type AxesSetup = Callable[[Axes], object]

MAX_CURVES = 2 * len(COLOURS)
MAX_CURVES_WITH_INTERVALS = 3
MAX_MARKERS = 14
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)))
_MARKERS = "os^Dv"
_TICK_STEPS = {10: 2, 20: 5, 40: 10, 60: 20, 80: 20, 100: 20}  # by the span of an axis of rates
_LEFT, _RIGHT, _GAP = 0.52, 0.08, 0.22


def draw_line_panels(
    layout: FigureLayout,
    panels: Panels,
    xlabel: str,
    ylabel: str,
    set_up_axes: AxesSetup,
    baselines: Collection[str] = (),
) -> None:
    """Draw the panels once per batch of curves. `baselines` label curves drawn without markers."""
    labels = list(dict.fromkeys(label for curves in panels.values() for label in curves))
    per_row, width = layout.plan_grid(len(panels), 1.35, _GAP, _LEFT + _RIGHT)
    height = float(np.clip(0.72 * width, 1.3, 2.3))
    for group in split_evenly(labels, MAX_CURVES):
        styles = {
            label: _get_style(index) | ({"marker": ""} if label in baselines else {})
            for index, label in enumerate(group)
        }
        for titles in batched(panels, per_row, strict=False):
            row = layout.add_row(titles, width, height, left=_LEFT, gap=_GAP, below=0.4)
            for axes, title in zip(row, titles, strict=True):
                axes.set_xlabel(layout.wrap_text(xlabel, width + _GAP))
                axes.grid()
                set_up_axes(axes)
                _draw_curves(axes, panels[title], styles)
                axes.tick_params(labelleft=axes is row[0])
            row[0].set_ylabel(layout.wrap_text(ylabel, height + 0.45))
            layout.top -= measure_rotated_labels(layout, row[0])
        _draw_legend(layout, styles)


def draw_rate_panels(
    layout: FigureLayout,
    panels: Panels,
    xlabel: str,
    ylabel: str,
    set_up_x_axis: AxesSetup,
    baselines: Collection[str] = (),
) -> None:
    """Draw rates in percent, on a shared y axis that starts higher where all rates are high."""
    curves = [np.asarray(rows, float) for panel in panels.values() for rows in panel.values()]
    lowest = np.nanmin([1, *(rate for rows in curves if rows.size for rate in rows[:, 1])])
    span = min([100, *(span for span in _TICK_STEPS if 100 * lowest > 100 - span)])
    ticks = range(100 - span, 101, _TICK_STEPS[span])

    def set_up_axes(axes: Axes) -> None:
        set_up_x_axis(axes)
        axes.set_yticks(np.divide(ticks, 100), map(str, ticks))
        axes.set_ylim(1 - 0.0102 * span, 1 + 0.0002 * span)

    draw_line_panels(layout, panels, xlabel, f"{ylabel} (%)", set_up_axes, baselines)


def set_category_axis(axes: Axes, labels: Sequence[str]) -> None:
    """Label x = 0, 1, 2 and so on. Labels are rotated, and then thinned, where they collide."""
    labels = [escape_controls(label) for label in labels]
    width = axes.get_position().width
    step = 1 + int(0.11 * len(labels) / width)
    is_crowded = 0.065 * (max(map(len, labels)) + 0.6) * len(labels) > width
    axes.set_xticks(range(0, len(labels), step), labels[::step], rotation=90 * is_crowded)
    axes.set_xlim(-0.4, len(labels) - 0.6)


def measure_rotated_labels(layout: FigureLayout, axes: Axes) -> float:
    """Measure how much more height the x tick labels take than a horizontal line of text."""
    rotated = [label.get_text() for label in axes.get_xticklabels() if label.get_rotation()]
    return max([0.1, *(layout.measure_text(text, 7) for text in rotated)]) - 0.1


def _draw_curves(
    axes: Axes, curves: Mapping[str, ArrayLike], styles: Mapping[str, dict[str, Any]]
) -> None:
    marked = [label for label, style in styles.items() if style["marker"]]
    for index, (label, style) in enumerate(styles.items()):
        if not np.size(curves.get(label, ())):
            continue
        x, y, *bounds = np.asarray(curves[label], float).T
        step = 1 if len(x) <= MAX_MARKERS else len(x) // 5
        points = slice(index % step, None, step)
        axes.plot(x, y, markevery=points, **style)
        if bounds and label in marked and len(marked) <= MAX_CURVES_WITH_INTERVALS:
            # Thin bars, offset so that they do not overlap. Shaded bands would cover the panel.
            offset = 0.012 * np.ptp(axes.get_xlim()) * (marked.index(label) - (len(marked) - 1) / 2)
            low, high = (bound[points] for bound in bounds)
            axes.vlines(x[points] + offset, low, high, style["color"], linewidth=0.6, alpha=0.6)


def _get_style(index: int) -> dict[str, Any]:
    """No two curves of a panel share both dashes and marker, so they differ in greyscale too."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": _DASHES[index % len(_DASHES)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "markerfacecolor": "white" if index >= len(COLOURS) else None,
    }


def _draw_legend(layout: FigureLayout, styles: Mapping[str, dict[str, Any]]) -> None:
    labels = [layout.wrap_text(label, layout.width - 0.4, 7) for label in styles]
    entry_width = 0.46 + max(layout.measure_text(label, 7) for label in labels)
    row_count = math.ceil(len(labels) / max(1, int((layout.width + 0.1) / entry_width)))
    layout.figure.legend(
        [Line2D([], [], **style) for style in styles.values()],
        labels,
        loc="upper center",
        bbox_to_anchor=(layout.width / 2, layout.top - 0.02),
        bbox_transform=layout.transform,
        ncols=math.ceil(len(labels) / row_count),
    )
    layout.top -= 0.15 * (row_count + sum(label.count("\n") for label in labels)) + 0.12
