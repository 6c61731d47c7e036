"""Figures of the arrays that `Method.compute_diagnostics` returns."""

from collections.abc import Iterator, Mapping
from itertools import batched

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from gaitpipe.evaluation.scores import Scores
from gaitpipe.features.curves import DIRECTIONS
from gaitpipe.figures.layout import COLOURS, FigureLayout, Table
from gaitpipe.figures.lines import draw_line_panels
from gaitpipe.figures.strips import Tile, draw_strip

TRANSFORMED_CAPTIONS = ("probe", "transformed", "true")
MAX_MARKED_ITERATIONS = 40


def draw_convergence(layout: FigureLayout, scores: Scores) -> Table:
    """Draw a panel per method, since their objectives have different scales."""
    arrays = {
        label: values.reshape(len(values), -1)
        for label, values in _collect_arrays(scores, "convergence").items()
    }
    for axes, values in _add_panels(layout, arrays, min_width=1.3, left=0.75):
        marker = "o" if len(values) <= MAX_MARKED_ITERATIONS else ""
        axes.plot(np.arange(1, len(values) + 1), values, marker=marker, markersize=2.5)
        axes.set(xlabel="Iteration", ylabel="Objective")
        axes.yaxis.set_major_formatter("{x:.6g}")
        axes.grid()
        _set_integer_ticks(axes)
    return Table(("method", "iteration", "curve", "value"), _list_entries(arrays))


def draw_loss(layout: FigureLayout, scores: Scores) -> Table:
    """Draw both terms of a network's training loss, in a panel per method."""
    arrays = _collect_arrays(scores, "loss")
    panels = {
        label: {"triplet": values[:, [0, 1]], "classification": values[:, [0, 2]]}
        for label, values in arrays.items()
    }

    def set_up_axes(axes: Axes) -> None:
        _set_integer_ticks(axes)
        axes.set_ylim(0, 1.05 * max(np.nanmax(values[:, 1:]) for values in arrays.values()))

    draw_line_panels(layout, panels, "Step", "Loss", set_up_axes)
    rows = [
        [label, int(step), *losses]
        for label, values in arrays.items()
        for step, *losses in values.tolist()
    ]
    return Table(("method", "step", "triplet_loss", "classification_loss"), rows)


def draw_similarity(layout: FigureLayout, scores: Scores) -> Table:
    arrays = _collect_arrays(scores, "similarity")
    panels = _add_panels(layout, arrays, min_width=1.7, left=0.22, right=0.75, aspect=1, below=0.25)
    for axes, matrix in panels:
        image = axes.imshow(matrix, cmap="Blues", aspect="auto")
        axes.set(xlabel="Second view, by subject", ylabel="First view, by subject")
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set_visible(True)
        layout.figure.colorbar(image, axes.inset_axes((1.02, 0, 0.03, 1)), label="Similarity")
    return Table(("method", "row", "column", "similarity"), _list_entries(arrays))


def draw_transformed(layout: FigureLayout, scores: Scores) -> Table:
    """Draw probes transformed to the gallery's view, beside the subject's GEI in that view."""
    rows = []
    for label, examples in _collect_arrays(scores, "transformed").items():
        errors = np.sqrt(((examples[:, :2] - examples[:, 2:]) ** 2).mean(axis=(2, 3)))
        groups = [
            list(map(Tile, images, TRANSFORMED_CAPTIONS, strict=False)) for images in examples
        ]
        draw_strip(layout, label, groups, min_tile_width=0.8)
        rows += [[label, number, *pair] for number, pair in enumerate(errors.tolist(), start=1)]
    return Table(("method", "example", "probe_rms_error", "transformed_rms_error"), rows)


def draw_curves(layout: FigureLayout, scores: Scores) -> Table:
    """Draw the 13 correlation curves of one sequence, each on its own scale."""
    rows = []
    titles = [
        ", ".join(
            ("0", name, f"−{name}")[sign]
            for sign, name in zip(direction, ("dx", "dy", "dt"), strict=True)
        )
        for direction in DIRECTIONS.tolist()
    ]
    # The curves belong to the sequence, so methods with the same shifts repeat them.
    for label, curves in _drop_duplicates(_collect_arrays(scores, "curves")).items():
        layout.add_note(f"{label}: overlap in pixels at each shift in x, y and time")
        samples = np.arange(1, curves.shape[1] + 1)
        by_title = {f"({title})": curve for title, curve in zip(titles, curves, strict=True)}
        for axes, curve in _add_panels(layout, by_title, min_width=0.85, left=0.42, aspect=0.8):
            axes.plot(samples, curve, ".-")
            axes.set(xlabel="Sample", xticks=samples[[0, -1]])
            axes.yaxis.set_major_locator(MaxNLocator(3))
        for direction, curve in zip(DIRECTIONS.tolist(), curves.tolist(), strict=True):
            rows += [[label, *direction, *point] for point in enumerate(curve, start=1)]
    return Table(("method", "dx_sign", "dy_sign", "dt", "sample", "overlap"), rows)


def draw_normalised_curve(layout: FigureLayout, scores: Scores) -> Table:
    """Draw one raw correlation curve, with its mean half cycle repeated over it."""
    rows = []
    for label, values in list(_collect_arrays(scores, "curves-normalised").items())[:1]:
        panel = {label: {"raw": values[:, [0, 1]], "mean half cycle": values[:, [0, 2]]}}
        draw_line_panels(layout, panel, "Frame", "Overlap (pixels)", _set_integer_ticks)
        rows += [[label, *row] for row in values.tolist()]
    return Table(("method", "frame", "overlap", "mean_half_cycle"), rows)


def draw_principal_curves(layout: FigureLayout, scores: Scores) -> Table:
    """Draw the curves that PCA mixes from the 13 correlation curves of one sequence."""
    arrays = _collect_arrays(scores, "curves-components")
    for label, curves in sorted(arrays.items(), key=lambda item: -len(item[1]))[:1]:
        layout.add_note(label)
        by_title = {f"Component {number}": curve for number, curve in enumerate(curves, start=1)}
        for axes, curve in _add_panels(layout, by_title, min_width=0.95, left=0.5, aspect=0.8):
            axes.plot(np.arange(1, len(curve) + 1), curve, ".-")
            axes.set(xlabel="Sample", xticks=[1, len(curve)])
            axes.yaxis.set_major_locator(MaxNLocator(3))
        arrays = {label: curves}
    return Table(("method", "component", "sample", "value"), _list_entries(arrays))


def draw_shift_deviation(layout: FigureLayout, scores: Scores) -> Table:
    """Draw one panel: the deviations depend on the training set, not on the method's settings."""
    rows = []
    for label, values in list(_collect_arrays(scores, "shift-deviation").items())[:1]:
        method = label.partition("[")[0]
        panel = {method: {"dx": values[:, [0, 1]], "dy": values[:, [0, 2]]}}
        draw_line_panels(layout, panel, "Shift (pixels)", "Standard deviation", _set_integer_ticks)
        rows += [[method, *row] for row in values.tolist()]
    return Table(("method", "shift", "deviation_dx", "deviation_dy"), rows)


def _add_panels(
    layout: FigureLayout,
    arrays: Mapping[str, np.ndarray],
    min_width: float,
    left: float,
    right: float = 0.08,
    aspect: float = 0.75,
    below: float = 0.42,
) -> Iterator[tuple[Axes, np.ndarray]]:
    """Yield a titled panel for each array. Each has margins `left` and `right` for its labels."""
    per_row, width = layout.plan_grid(len(arrays), min_width, left + right, left + right)
    height = min(aspect * width, 2.4)
    for titles in batched(arrays, per_row, strict=False):
        row = layout.add_row(titles, width, height, left=left, gap=left + right, below=below)
        for axes, title in zip(row, titles, strict=True):
            axes.set_prop_cycle(color=COLOURS)
            yield axes, arrays[title]


def _collect_arrays(scores: Scores, name: str) -> dict[str, np.ndarray]:
    return {
        result["label"]: np.array(result["diagnostics"][name], float)
        for result in scores["results"]
        if np.size(result["diagnostics"].get(name, ()))
    }


def _drop_duplicates(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    first_labels = {array.tobytes(): label for label, array in reversed(list(arrays.items()))}
    return {label: array for label, array in arrays.items() if label in first_labels.values()}


def _list_entries(arrays: Mapping[str, np.ndarray]) -> list[list[object]]:
    """List each entry of each matrix, with its row and column counted from 1."""
    return [
        [label, row + 1, column + 1, float(value)]
        for label, array in arrays.items()
        for (row, column), value in np.ndenumerate(array)
    ]


def _set_integer_ticks(axes: Axes) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
