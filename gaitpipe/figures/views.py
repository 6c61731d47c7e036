"""Figures of rank-1 against the views of the gallery and the probe."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from gaitpipe.datasets.sequences import sort_naturally
from gaitpipe.evaluation.scores import Scores
from gaitpipe.figures.accuracy import RATE_COLUMNS, Curves, collect_curves, tabulate_curves
from gaitpipe.figures.layout import FigureLayout, Table, split_evenly
from gaitpipe.figures.lines import draw_rate_panels, measure_rotated_labels, set_category_axis
from gaitpipe.figures.text import escape_controls

CELL_COLUMNS = ("gallery_view", "probe_view", "probes", *RATE_COLUMNS)
MIN_NUMBERED_CELL_WIDTH = 0.15


def draw_views(layout: FigureLayout, scores: Scores) -> Table:
    """Draw a heat map of probe view against gallery view, for each probe set and method."""
    panels = collect_curves(scores, "cells")
    table = tabulate_curves(panels, *CELL_COLUMNS)
    if not table.rows:
        return table
    panels = _merge_probe_sets(panels)
    gallery_views, probe_views = (
        sort_naturally({row[index] for row in table.rows}) for index in (2, 3)
    )
    maps = [(name, label) for name, curves in panels.items() for label in curves]
    left, gap = 0.3 + max(layout.measure_text(view, 7) for view in probe_views), 0.12
    min_width = float(np.clip(0.175 * len(gallery_views), 1.0, 3.0))
    per_row, width = layout.plan_grid(len(maps), min_width, gap, left)
    cell_width = width / len(gallery_views)
    cell_height = min(cell_width, 0.3, 3.2 / len(probe_views))
    for members in [maps] if len(maps) <= per_row else _arrange_rows(panels, per_row):
        titles = [f"{label}\n{name}".strip() for name, label in members]
        height = cell_height * len(probe_views)
        row = layout.add_row(titles, width, height, left=left, gap=gap, below=0.42)
        for axes, (name, label) in zip(row, members, strict=True):
            rates = np.full((len(probe_views), len(gallery_views)), np.nan)
            for gallery_view, probe_view, _, rate, *_ in panels[name][label]:
                rates[probe_views.index(probe_view), gallery_views.index(gallery_view)] = 100 * rate
            image = axes.imshow(rates, cmap="Blues", vmin=0, vmax=100, aspect="auto")
            if cell_height >= MIN_NUMBERED_CELL_WIDTH:
                _draw_cell_values(axes, rates, layout.scale * min(7, 31 * cell_width))
            set_category_axis(axes, [view or "all" for view in gallery_views])
            axes.set(xlim=(-0.5, len(gallery_views) - 0.5), xlabel="Gallery view", yticks=[])
            axes.spines[:].set_visible(False)
        step = 1 + int(0.1 / cell_height)
        row[0].set_yticks(
            range(0, len(probe_views), step), map(escape_controls, probe_views[::step])
        )
        row[0].set_ylabel("Probe view")
        layout.top -= measure_rotated_labels(layout, row[0])
    bar_width = min(2, layout.width - left - 0.2)
    [bar] = layout.add_row([""], bar_width, 0.09, left=left)
    layout.figure.colorbar(image, bar, orientation="horizontal", label="Rank-1 (%)")
    return table


def draw_per_view(layout: FigureLayout, scores: Scores) -> Table:
    """Draw some probe views against every gallery view, or every view against itself."""
    cells = collect_curves(scores, "cells")
    header, rows = tabulate_curves(cells, *CELL_COLUMNS)
    gallery_views, probe_views = (sort_naturally({row[index] for row in rows}) for index in (2, 3))
    is_same_view = all(row[2] == row[3] for row in rows)
    if requested := layout.settings.probe_views:
        probe_views = [view for view in dict.fromkeys(requested) if view in probe_views]
    elif len(probe_views) > 3 and not is_same_view:
        last = len(probe_views) - 1
        probe_views = [probe_views[round(fraction * last)] for fraction in (0.3, 0.5, 0.7)]
    panels: Curves = {}
    for (name, cells_by_label), view in product(_merge_probe_sets(cells).items(), probe_views):
        title = name if is_same_view else ", ".join(filter(None, [name, f"probe view {view}"]))
        for label, label_cells in cells_by_label.items():
            points = [
                [gallery_views.index(cell[0]), *cell[3:]] for cell in label_cells if cell[1] == view
            ]
            if points:
                curves = panels.setdefault(title, {})
                curves[label] = sorted(curves.get(label, []) + points)
    if panels:
        set_up_x_axis = partial(set_category_axis, labels=[view or "all" for view in gallery_views])
        xlabel = "View" if is_same_view else "Gallery view"
        draw_rate_panels(layout, panels, xlabel, "Rank-1", set_up_x_axis)
    if absent := [view for view in requested if view not in probe_views]:
        layout.add_note(f"No probe has the view {', '.join(absent)}, which probe_views lists.")
    return Table(header, [row for row in rows if row[3] in probe_views])


def draw_view_difference(layout: FigureLayout, scores: Scores) -> Table:
    panels = collect_curves(scores, "differences")
    table = tabulate_curves(panels, "difference", *RATE_COLUMNS)
    max_angle = max([1, *(row[2] for row in table.rows)])

    def set_up_x_axis(axes: Axes) -> None:
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 1.5, 1.8, 3, 3.6, 4.5, 9]))
        axes.set_xlim(-0.04 * max_angle, 1.04 * max_angle)

    draw_rate_panels(layout, panels, "Difference in view (°)", "Rank-1", set_up_x_axis)
    return table


def _merge_probe_sets(panels: Curves) -> Curves:
    """Merge the probe sets into one unnamed set, if no two of them share a cell."""
    pairs = [tuple(row[:2]) for curves in panels.values() for row in next(iter(curves.values()))]
    if len(panels) == 1 or len(set(pairs)) < len(pairs):
        return panels
    labels = next(iter(panels.values()))
    return {"": {key: [row for curves in panels.values() for row in curves[key]] for key in labels}}


def _arrange_rows(panels: Curves, per_row: int) -> list[Sequence[tuple[str, str]]]:
    """Make a row per method if its probe sets fill one, or else rows per probe set."""
    labels = list(next(iter(panels.values())))
    if len(panels) == per_row or len(labels) < len(panels):
        groups = [[(name, label) for name in panels] for label in labels]
    else:
        groups = [[(name, label) for label in labels] for name in panels]
    return [row for group in groups for row in split_evenly(group, per_row)]


def _draw_cell_values(axes: Axes, rates: np.ndarray, font_size: float) -> None:
    """Thousands of numbers are drawn far faster as outlines than as text."""
    rows, columns = np.nonzero(np.isfinite(rates))
    numbers = PathCollection(
        [_make_centred_outline(f"{rate:.0f}", font_size) for rate in rates[rows, columns]],
        sizes=[1],
        offsets=np.column_stack([columns, rows]),
        offset_transform=axes.transData,
        transform=Affine2D(),
        facecolors=np.where(rates[rows, columns] > 60, "white", "black"),
        linewidths=0,
    )
    axes.add_collection(numbers, autolim=False)


@cache
def _make_centred_outline(digits: str, size: float) -> Path:
    path = TextPath((0, 0), digits, size=size)
    return path.transformed(Affine2D().translate(-0.318 * size * len(digits), -0.365 * size))
