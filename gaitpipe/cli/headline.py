"""The table of rank-1 rates that ends a run."""

import csv
from collections import defaultdict
from pathlib import Path
from typing import Any

from gaitpipe.cli.output import format_count, format_table

MAX_ROWS = 30
MAX_COLUMNS_WITH_INTERVALS = 4


def format_headline(metrics_path: Path, plan: dict[str, Any]) -> list[str]:
    """Return the lines of a table per experiment: methods by probe sets, in the study's order."""
    rows_by_experiment = defaultdict(list)
    with metrics_path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if row["metric"] == "rank1":
                # An apostrophe precedes text that a spreadsheet would evaluate.
                row = {key: value.removeprefix("'") for key, value in row.items()}
                rows_by_experiment[row["experiment"]].append(row)
    source = ", on synthetic walkers" if plan["synthetic"] else ""
    lines = [f"Rank-1 in percent, with 95% intervals where they fit{source}:"]
    for experiment in plan["experiments"].values():
        rows = rows_by_experiment[experiment["name"].removeprefix("'")]
        lines += ["", *_format_experiment(experiment, rows)] if rows else []
    return [*lines, ""]


def _format_experiment(experiment: dict[str, Any], rows: list[dict[str, str]]) -> list[str]:
    cells = {(row["method"], row["probe_set"]): row for row in rows}
    methods = _sort_by_reference(
        {method for method, _ in cells},
        [run["method"]["label"] for run in experiment["runs"].values()],
    )
    if experiment["has_sweep"] or len(methods) > MAX_ROWS:
        return [f"{experiment['name']}: {format_count(len(methods), 'row')} in metrics.csv"]
    probe_sets = _sort_by_reference(
        {name for _, name in cells}, [*experiment["protocol"]["probes"]]
    )
    has_intervals = len(probe_sets) <= MAX_COLUMNS_WITH_INTERVALS
    table = [
        [
            f"  {method}",
            *(_format_rate(cells.get((method, name)), has_intervals) for name in probe_sets),
        ]
        for method in methods
    ]
    return format_table([[experiment["name"], *probe_sets], *table])


def _sort_by_reference(names: set[str], reference: list[str]) -> list[str]:
    return [name for name in dict.fromkeys([*reference, *sorted(names)]) if name in names]


def _format_rate(row: dict[str, str] | None, has_interval: bool) -> str:
    if not row or not row["value"]:
        return "    -"
    text = f"{100 * float(row['value']):5.1f}"
    if has_interval and row["ci_low"]:
        text += f" [{100 * float(row['ci_low']):.1f}, {100 * float(row['ci_high']):.1f}]"
    return text
