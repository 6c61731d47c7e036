"""Figures of the data itself: samples of each step, and the misidentified probes."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import batched, product
from typing import Any

import numpy as np

from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.errors import UnsupportedDataError
from gaitpipe.evaluation.scores import Scores
from gaitpipe.features.store import FeatureStore
from gaitpipe.figures.layout import COLOURS, FigureLayout, Table
from gaitpipe.figures.strips import Tile, draw_strip, format_caption

SEQUENCE_COUNT = 6
FRAME_COUNT = 12
GEI_COUNT = 36
MAX_CONFUSION_RESULTS = 60  # A sweep may have a thousand results.


def draw_silhouettes(layout: FigureLayout, store: FeatureStore) -> Table:
    """Draw frames spread over the first cycle of a few sequences."""
    rows = []
    for row in _sample_rows(store, SEQUENCE_COUNT):
        if (sequence := store.walk(row)) is not None:
            last = min(np.searchsorted(sequence.phase, sequence.phase[0] + 2), len(sequence) - 1)
            frames = np.unique(np.linspace(0, last, FRAME_COUNT).round().astype(int))
            images, times = sequence.normalised()[frames], sequence.times[frames].tolist()
        else:
            try:
                tensor = store.read("tensors", np.array([row]))[0][0]
            except UnsupportedDataError:
                break
            images = np.moveaxis(tensor, -1, 0)[:FRAME_COUNT]
            times = list(range(len(images)))
        timed_images = list(zip(times, images, strict=True))
        tiles = [[Tile(image, str(time))] for time, image in timed_images]
        draw_strip(layout, _format_title(store.ids[row]), tiles, min_tile_width=0.5)
        rows += [[*store.ids[row], time, float(image.mean())] for time, image in timed_images]
    return Table((*SequenceId._fields, "frame", "mean"), rows)


def draw_geis(layout: FigureLayout, store: FeatureStore) -> Table:
    rows = _sample_rows(store, GEI_COUNT)
    stacks = store.read("gei", np.array(rows, int)) if rows else []
    images = {store.ids[row]: stack[0] for row, stack in zip(rows, stacks, strict=True)}
    if images:
        draw_strip(layout, "", [[Tile(image, format_caption(id))] for id, image in images.items()])
    means = [[*id, float(image.mean())] for id, image in images.items()]
    return Table((*SequenceId._fields, "mean"), means)


def draw_cycles(layout: FigureLayout, store: FeatureStore) -> Table:
    """Draw the signal that cycles are detected in, with a line at each half-cycle boundary."""
    rows = []
    sequences = [
        (store.ids[row], sequence)
        for row in _sample_rows(store, SEQUENCE_COUNT)
        if (sequence := store.walk(row))
    ]
    per_row, width = layout.plan_grid(len(sequences), 1.8, gap=0.25, margins=0.3)
    for members in batched(sequences, per_row, strict=False):
        titles = [
            f"{_format_title(id)}\n"
            + (f"a cycle in {2 * sequence.step:.1f} frames" if sequence.step else "no clear period")
            for id, sequence in members
        ]
        row = layout.add_row(titles, width, 1.0, left=0.22, gap=0.25, below=0.45)
        for axes, (id, sequence) in zip(row, members, strict=True):
            times, signal = sequence.times.tolist(), sequence.signal.tolist()
            axes.plot(times, signal, ".-", color=COLOURS[0], markersize=2, linewidth=0.8)
            style: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "linewidth": 0.8}
            axes.vlines(sequence.cycle_boundaries, 0, 1, COLOURS[1], "--", **style)
            axes.set(xlabel="Frame", yticks=[])
            rows += [
                [*id, *frame] for frame in zip(times, signal, sequence.phase.tolist(), strict=True)
            ]
        row[0].set_ylabel("Stride signal")
    return Table((*SequenceId._fields, "frame", "signal", "half_cycles"), rows)


def draw_confusions(layout: FigureLayout, scores: Scores, store: FeatureStore) -> Table:
    """Draw each method's worst-ranked probes, each beside its wrong and its true match."""
    results = scores["results"][:MAX_CONFUSION_RESULTS]
    templates = {
        tuple(labels)
        for result in results
        for confusion in result["confusions"]
        for labels in (confusion["probe"], confusion["wrong"], confusion["true"])
    }
    images, rows = _read_template_geis(store, sorted(templates)), []
    for result in results:
        groups = []
        for confusion in result["confusions"]:
            probe, wrong, true = confusion["probe"], confusion["wrong"], confusion["true"]
            roles = {"probe": probe, "wrong match": wrong, f"true, rank {confusion['rank']}": true}
            groups.append(
                [
                    Tile(images[tuple(labels)], f"{role}\n{format_caption(labels)}")
                    for role, labels in roles.items()
                ]
            )
            rows.append([result["label"], *probe, *wrong, *true, confusion["rank"]])
        if groups:
            draw_strip(layout, result["label"], groups)
        else:
            layout.add_note(f"{result['label']} mistook no probe for another subject.")
            layout.top -= 0.1
    columns = map("_".join, product(("probe", "wrong", "true"), SequenceId._fields))
    return Table(("method", *columns, "rank"), rows)


def _read_template_geis(
    store: FeatureStore, templates: Sequence[tuple[str, ...]]
) -> dict[tuple[str, ...], np.ndarray]:
    """Read each template's GEI; for a set, whose labels are joined by +, its middle member's."""
    rows_by_subject = defaultdict(list)
    for row in range(len(store.ids)):
        rows_by_subject[store.ids[row].subject].append(row)
    rows = []
    for template in templates:
        subject_rows = rows_by_subject[template[0]]
        members = [row for row in subject_rows if store.ids[row] == template] or [
            row
            for row in subject_rows
            if store.usable[row]
            and all(
                f"+{label}+" in f"+{joined}+"
                for label, joined in zip(store.ids[row], template, strict=True)
            )
        ]
        rows.append(members[len(members) // 2])
    stacks = store.read("gei", np.array(rows, int))
    # A sequence that only a sweep's other cleaning settings kept has no GEI in this store.
    return {
        template: stack[0] if len(stack) else np.zeros(stack.shape[1:])
        for template, stack in zip(templates, stacks, strict=True)
    }


def _sample_rows(store: FeatureStore, count: int) -> list[int]:
    """Sample usable sequences across the views, and within those across conditions and subjects."""
    rows = sorted(np.flatnonzero(store.usable).tolist(), key=lambda row: store.ids[row][::-1])
    if len(rows) <= count:
        return rows
    # One row per stratum. Golden-ratio offsets avoid aliasing with the period of the labels.
    strata = np.array_split(rows, count)
    return [int(rows[int(len(rows) * (0.618 * index % 1))]) for index, rows in enumerate(strata)]


def _format_title(id: SequenceId) -> str:
    return ", ".join(filter(None, [id.subject, "-".join(filter(None, id[1:3])), id.view]))
