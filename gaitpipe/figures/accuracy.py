"""Figures of an experiment's rates: by method, by rank, by threshold and by swept setting."""

from collections.abc import Mapping
from functools import partial
from itertools import batched
from statistics import NormalDist
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes

from gaitpipe.evaluation.scores import Result, Scores, list_probe_sets
from gaitpipe.figures.layout import COLOURS, FigureLayout, Table
from gaitpipe.figures.lines import draw_line_panels, draw_rate_panels, set_category_axis
from gaitpipe.figures.sweeps import arrange_sweep

RATE_COLUMNS = ("value", "ci_low", "ci_high")
DET_RATES = (0.001, 0.01, 0.05, 0.2, 0.5, 0.8)
VALUE_COLUMN_WIDTH = 0.38

type Curves = dict[str, dict[str, list[Any]]]
"""By probe set and method label: the rows of a curve."""

_compute_normal_deviates = np.vectorize(NormalDist().inv_cdf, otypes=[float])


def draw_rank1(layout: FigureLayout, scores: Scores) -> Table:
    """Draw a dot and an interval for each method, in a panel for each probe set."""
    results, names = scores["results"], list_probe_sets(scores)
    labels = [layout.wrap_text(result["label"], 1.9, 7) for result in results]
    left = 0.12 + max(layout.measure_text(label, 7) for label in labels)
    gap = VALUE_COLUMN_WIDTH + 0.14
    per_row, width = layout.plan_grid(len(names), 0.85, gap, left + VALUE_COLUMN_WIDTH)
    pitch = 0.05 + 0.11 * max(len(label.splitlines()) for label in labels)
    rows: list[list[object]] = []
    for row_names in batched(names, per_row, strict=False):
        counts = [results[0]["sets"][name]["metrics"]["rank1"]["probes"] for name in row_names]
        titles = [f"{name} (n\xa0=\xa0{n:,})" for name, n in zip(row_names, counts, strict=True)]
        row = layout.add_row(
            titles, width, pitch * len(labels) + 0.1, left=left, gap=gap, below=0.45
        )
        for axes, name, count in zip(row, row_names, counts, strict=True):
            rates = [_get_rank1(result, name) for result in results]
            rows += [
                [name, result["label"], *rate, count]
                for result, rate in zip(results, rates, strict=True)
            ]
            _draw_dots(layout, axes, 100 * np.array(rates, float))
        row[0].set_yticks(range(len(labels)), labels)
    return Table(("probe_set", "method", *RATE_COLUMNS, "probes"), rows)


def draw_cmc(layout: FigureLayout, scores: Scores) -> Table:
    first = scores["results"][0]
    max_rank = first["gallery"]["templates" if first["rank_by"] == "template" else "subjects"][1]
    panels = {
        name: {
            label: [[rank, *rate] for rank, rate in enumerate(rates[:max_rank], start=1)]
            for label, rates in curves.items()
        }
        for name, curves in collect_curves(scores, "cmc").items()
    }
    ticks = [1, *range(5, max_rank + 1, 5)[:4]] if max_rank > 9 else range(1, max_rank + 1)

    def set_up_x_axis(axes: Axes) -> None:
        axes.set(xticks=ticks, xlim=(0.5, min(max_rank, 20) + 0.5))

    draw_rate_panels(layout, panels, "Rank", "Identification rate", set_up_x_axis)
    return tabulate_curves(panels, "rank", *RATE_COLUMNS)


def draw_roc(layout: FigureLayout, scores: Scores) -> Table:
    panels = collect_curves(scores, "roc")
    _draw_against_false_rate(layout, panels, "False accept rate (%)", "True accept rate")
    return tabulate_curves(panels, "false_accept_rate", "true_accept_rate")


def draw_open_set(layout: FigureLayout, scores: Scores) -> Table:
    panels = collect_curves(scores, "open_set")
    _draw_against_false_rate(layout, panels, "False alarm rate (%)", "Detected and identified")
    return tabulate_curves(panels, "false_alarm_rate", "detection_identification_rate")


def draw_det(layout: FigureLayout, scores: Scores) -> Table:
    """Draw both error rates on normal-deviate axes."""
    errors = {
        name: {label: [[far, 1 - tar] for far, tar in rows] for label, rows in curves.items()}
        for name, curves in collect_curves(scores, "roc").items()
    }
    ticks, labels = _compute_normal_deviates(DET_RATES), [f"{100 * rate:g}" for rate in DET_RATES]
    limits = ticks[0] - 0.1, ticks[-1] + 0.5

    def convert_to_deviates(rows: list[Any]) -> np.ndarray:
        # A rate of 0 has an infinite deviate, which would hide a perfect method.
        rates = np.reshape(rows, (-1, 2)).clip([1e-6, DET_RATES[0]], 1 - 1e-6)
        return _compute_normal_deviates(rates)

    def set_up_axes(axes: Axes) -> None:
        axes.plot(limits, limits, color="#bbbbbb", linewidth=0.6, zorder=1)
        axes.set_xticks(ticks, labels)
        axes.set_yticks(ticks, [f"≤{labels[0]}", *labels[1:]])
        axes.set(xlim=limits, ylim=limits)

    panels = {
        name: {label: convert_to_deviates(rows) for label, rows in curves.items()}
        for name, curves in errors.items()
    }
    draw_line_panels(layout, panels, "False accept rate (%)", "False reject rate (%)", set_up_axes)
    return tabulate_curves(errors, "false_accept_rate", "false_reject_rate")


def draw_sweep(layout: FigureLayout, scores: Scores) -> Table:
    """Draw rank-1 along the setting with the most values. A method without it is a flat line."""
    if (sweep := arrange_sweep(scores)) is None:
        return Table(("probe_set", "method", *RATE_COLUMNS), [])
    panels: Curves = {}
    for name in list_probe_sets(scores):
        panels[name] = {
            label: [
                [sweep.values.index(value), *_get_rank1(result, name)]
                for value, result in points.items()
            ]
            for label, points in sweep.series.items()
        } | {
            label: [[x, *_get_rank1(result, name)] for x in (-1, len(sweep.values))]
            for label, result in sweep.baselines.items()
        }
    set_up_x_axis = partial(set_category_axis, labels=sweep.values)
    draw_rate_panels(layout, panels, sweep.setting, "Rank-1", set_up_x_axis, sweep.baselines)
    settings = list(dict.fromkeys(key for result in scores["results"] for key in result["point"]))
    rows = [
        [name, result["method"], *map(result["point"].get, settings), *_get_rank1(result, name)]
        for name in panels
        for result in scores["results"]
    ]
    return Table(("probe_set", "method", *settings, *RATE_COLUMNS), rows)


def collect_curves(
    scores: Scores, key: Literal["cmc", "roc", "open_set", "cells", "differences"]
) -> Curves:
    return {
        name: {result["label"]: result["sets"][name][key] for result in scores["results"]}
        for name in list_probe_sets(scores)
    }


def tabulate_curves(panels: Mapping[str, Mapping[str, list[Any]]], *columns: str) -> Table:
    rows = [
        [name, label, *row]
        for name, curves in panels.items()
        for label, curve in curves.items()
        for row in curve
    ]
    return Table(("probe_set", "method", *columns), rows)


def _get_rank1(result: Result, probe_set: str) -> list[float | None]:
    metric = result["sets"][probe_set]["metrics"]["rank1"]
    return [metric["value"], metric["low"], metric["high"]]


def _draw_dots(layout: FigureLayout, axes: Axes, rates: np.ndarray) -> None:
    values, lows, highs = rates.T
    positions = np.arange(len(rates))
    axes.hlines(positions, lows, highs, color=COLOURS[0], linewidth=1.2)
    axes.plot(values, positions, "o", color=COLOURS[0], markersize=4, clip_on=False)
    width = axes.get_position().width
    style: dict[str, Any] = {"ha": "right", "va": "center", "size": layout.small_font_size}
    for position, value in enumerate(values):
        text = "–" if np.isnan(value) else f"{value:.1f}"
        right = 1 + VALUE_COLUMN_WIDTH / width
        axes.text(right, position, text, transform=axes.get_yaxis_transform(), **style)
    axes.set(xticks=range(0, 101, 25 if width > 1.1 else 50), yticks=[], xlabel="Rank-1 (%)")
    axes.set(xlim=(0, 100), ylim=(len(rates) - 0.4, -0.6))
    axes.grid(axis="x")


def _draw_against_false_rate(
    layout: FigureLayout, panels: Curves, xlabel: str, ylabel: str
) -> None:
    starts = (rows[0][0] for curves in panels.values() for rows in curves.values() if rows)
    left = min([0.1, *starts]) / 1.3
    powers = np.arange(np.ceil(np.log10(left)), 1)

    def set_up_x_axis(axes: Axes) -> None:
        axes.set_xscale("log")
        axes.minorticks_off()
        axes.set_xticks(10**powers, [f"{10 ** (power + 2):g}" for power in powers])
        axes.set_xlim(left, 1.1)

    draw_rate_panels(layout, panels, xlabel, ylabel, set_up_x_axis)
