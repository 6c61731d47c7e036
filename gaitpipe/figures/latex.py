"""An experiment's scores as LaTeX tables for the booktabs package."""

import math
import re
from collections.abc import Sequence
from itertools import batched

from gaitpipe.datasets.sequences import sort_naturally
from gaitpipe.evaluation.scores import METRIC_TITLES, Metric, Scores, list_probe_sets
from gaitpipe.figures.sweeps import arrange_sweep
from gaitpipe.figures.text import describe_gallery, escape_controls

DETAILED_METRICS = ("rank1", "rank5", "eer")
MAX_RATE_COLUMNS = 15  # More are split among blocks of rows, so that a table fits the page.
MAX_SWEEP_COLUMNS = 10

# In LaTeX's default font encoding, < > | and " print other characters. A row that starts with [ or
# * would be read as an option of the rule or line break before it.
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}
    | dict.fromkeys("\n\r\t", " ")
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
    }
)
_STANDING_FORMATS = {"best": r"\textbf{%s}", "tied": r"\underline{%s}", "": "%s"}
_STANDING_COMMENT = "Bold is the best rank-1; underlined is within the noise of it."


def format_table(kind: str, scores: Scores, metrics: Sequence[str] = ("rank1",)) -> str:
    """Format a `tabular` of rates in percent.

    Parameters
    ----------
    kind : {"detailed", "summary", "by-view", "sweep"}
        A row per probe set and method, with intervals; methods by probe sets; methods by probe
        views; or methods by the values of a swept setting.
    scores : Scores
    metrics : sequence of str
        The metrics of each probe set in the summary.
    """
    if kind == "detailed" or not scores["results"]:
        return _format_detailed(scores)
    if kind == "summary":
        return _format_summary(scores, metrics)
    return {"by-view": _format_by_view, "sweep": _format_sweep}[kind](scores)


def escape_latex(text: str) -> str:
    """Escape `text` so that LaTeX prints it as written."""
    return escape_controls(text, keep="\n\r\t").translate(_ESCAPES)


def _format_detailed(scores: Scores) -> str:
    titles = [METRIC_TITLES[name] for name in DETAILED_METRICS]
    lines = [
        f"% {escape_latex(scores['experiment'])}: percent, with 95% intervals over subjects.",
        f"% {_STANDING_COMMENT} Needs booktabs.",
        r"\begin{tabular}{ll" + "r" * (len(titles) + 2) + "}",
        r"\toprule",
        _format_row("Probe set", "Method", *titles, "Probes", "Failed"),
    ]
    for name in list_probe_sets(scores):
        lines.append(r"\midrule")
        for index, result in enumerate(scores["results"]):
            metrics, standing = result["sets"][name]["metrics"], scores["standings"][name][index]
            rates = [
                _format_rate_with_interval(metrics[key], standing if key == "rank1" else "")
                for key in DETAILED_METRICS
            ]
            counts = str(metrics["rank1"]["probes"]), str(metrics["rank1"]["failed"])
            heading = "" if index else escape_latex(name)
            lines.append(_format_row(heading, escape_latex(result["label"]), *rates, *counts))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _format_summary(scores: Scores, metrics: Sequence[str]) -> str:
    results, names = scores["results"], list_probe_sets(scores)
    # A column is its group's heading, its own heading, and a cell for each result.
    columns: list[tuple[str, str, list[str]]] = []
    groups = [(name, [name], scores["standings"][name]) for name in names]
    if len(names) > 1:
        groups.append(("Mean", names, scores["mean_standings"]))
    for heading, members, standings in groups:
        for metric in metrics:
            cells = []
            for result, standing in zip(results, standings, strict=True):
                values = [result["sets"][name]["metrics"][metric]["value"] for name in members]
                rates = [value for value in values if value is not None]
                mean = sum(rates) / len(rates) if len(rates) == len(values) else None
                cells.append(_format_rate(mean, standing if metric == "rank1" else ""))
            columns.append((escape_latex(heading), escape_latex(METRIC_TITLES[metric]), cells))

    # Headings are wider than rates, and count against the page's width.
    width = max(
        max(6, len(title), len(heading) // len(metrics)) + 1 for heading, title, _ in columns
    )
    groups_per_block = _balance(len(groups), max(1, 90 // width // len(metrics)))
    blocks = list(batched(columns, groups_per_block * len(metrics), strict=False))
    lines = []
    for block in blocks:
        headings, titles, block_cells = zip(*block, strict=True)
        if len(metrics) == 1:
            lines.append(_format_row("Method", *headings))
        else:
            lines += _format_group_headings(headings[:: len(metrics)], len(metrics))
            lines.append(_format_row("Method", *titles))
        lines.append(r"\midrule")
        for result, *cells in zip(results, *block_cells, strict=True):
            lines.append(_format_row(escape_latex(result["label"]), *cells))
        lines.append(r"\midrule")
    title = ", ".join(METRIC_TITLES[metric] for metric in metrics)
    return _wrap_tabular(scores, "l" + "r" * len(blocks[0]), lines[:-1], f"{title} (%).")


def _format_by_view(scores: Scores) -> str:
    results, names = scores["results"], list_probe_sets(scores)
    set_views = [view for name in names for view in results[0]["sets"][name]["probe_views"]]
    views = sort_naturally(set(set_views))
    # A group is a heading, and for each result its rate by view, their mean and its standing.
    groups = {
        name: [
            (scored["probe_views"], scored["metrics"]["rank1"]["value"], standing)
            for scored, standing in zip(
                (result["sets"][name] for result in results), scores["standings"][name], strict=True
            )
        ]
        for name in names
    }
    if len(set_views) == len(views) == len(names):  # Each probe set is one view.
        groups = {
            "all": [
                (
                    {
                        view: rate
                        for rows in groups.values()
                        for view, rate in rows[index][0].items()
                    },
                    results[index]["mean"][0],
                    standing,
                )
                for index, standing in enumerate(scores["mean_standings"])
            ]
        }
    block_size = _balance(len(views), MAX_RATE_COLUMNS - 1)
    lines = []
    for block in list(batched(views, block_size, strict=False)) or [()]:
        padding = [""] * (block_size - len(block))
        lines.append(_format_row("Probe", "Method", *map(_format_view, block), *padding, "Mean"))
        for name, rows in groups.items():
            lines.append(r"\midrule")
            for index, (rates, mean, standing) in enumerate(rows):
                cells = [_format_rate(rates.get(view)) for view in block]
                labels = map(escape_latex, ("" if index else name, results[index]["label"]))
                lines.append(_format_row(*labels, *cells, *padding, _format_rate(mean, standing)))
        lines.append(r"\midrule")
    note = "Rank-1 (%) by probe view."
    return _wrap_tabular(scores, "ll" + "r" * (block_size + 1), lines[:-1], note)


def _format_sweep(scores: Scores) -> str:
    if (sweep := arrange_sweep(scores)) is None:
        return _format_summary(scores, ["rank1"])
    block_size, lines = _balance(len(sweep.values), MAX_SWEEP_COLUMNS), []
    for block in batched(sweep.values, block_size, strict=False):
        lines += _format_group_headings([escape_latex(sweep.setting)], len(block), first_column=3)
        lines.append(_format_row("Probe", "Method", *map(escape_latex, block)))
        for name in list_probe_sets(scores):
            rows = {
                label: [
                    _format_rate(points[value]["sets"][name]["metrics"]["rank1"]["value"])
                    if value in points
                    else "--"
                    for value in block
                ]
                for label, points in sweep.series.items()
            }
            for label, result in sweep.baselines.items():
                rate = _format_rate(result["sets"][name]["metrics"]["rank1"]["value"])
                rows[label] = [rf"\multicolumn{{{len(block)}}}{{c}}{{\dotfill\ {rate} \dotfill}}"]
            lines.append(r"\midrule")
            for index, (label, cells) in enumerate(rows.items()):
                lines.append(
                    _format_row(*map(escape_latex, ("" if index else name, label)), *cells)
                )
        lines.append(r"\midrule")
    note = "Rank-1 (%) on the probes, so the highest is optimistic."
    return _wrap_tabular(scores, "ll" + "r" * block_size, lines[:-1], note)


def _wrap_tabular(scores: Scores, alignment: str, lines: list[str], note: str) -> str:
    gallery = describe_gallery(scores["results"][0]["gallery"])
    # A note has zero width, so that it cannot stretch the last column of a narrow table.
    notes = [
        _format_row(rf"\multicolumn{{{len(alignment)}}}{{l}}{{\makebox[0pt][l]{{{text}}}}}")
        for sentence in (note, *re.split(r"(?<=\.) ", gallery))
        for text in [r"\scriptsize " + escape_latex(sentence)]
    ]
    spacing = r"\footnotesize\setlength{\tabcolsep}{3pt}" if len(alignment) > 8 else ""
    return "\n".join(
        [
            f"% {escape_latex(scores['experiment'])}. {_STANDING_COMMENT} Needs booktabs.",
            f"{{{spacing}%",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            *lines,
            r"\bottomrule",
            *(f"{line}[-2pt]" for line in notes),
            r"\end{tabular}}",
            "",
        ]
    )


def _format_group_headings(headings: Sequence[str], span: int, first_column: int = 2) -> list[str]:
    cells = [rf"\multicolumn{{{span}}}{{c}}{{{heading}}}" for heading in headings]
    starts = range(first_column, first_column + span * len(headings), span)
    rules = "".join(rf"\cmidrule(lr){{{start}-{start + span - 1}}}" for start in starts)
    return [_format_row(*[""] * (first_column - 1), *cells), rules]


def _balance(count: int, limit: int) -> int:
    """Return the block size that splits `count` items evenly into blocks of at most `limit`."""
    return math.ceil(count / math.ceil(count / limit)) if count else 1


def _format_row(*cells: str) -> str:
    return " & ".join(cells) + r" \\"


def _format_view(view: str) -> str:
    # Three digits are an angle in CASIA-B and OU-MVLP; shorter numbers may be cameras.
    return rf"{int(view)}$^\circ$" if re.fullmatch("[0-2][0-9]{2}", view) else escape_latex(view)


def _format_rate(rate: float | None, standing: str = "") -> str:
    return "--" if rate is None else _STANDING_FORMATS[standing] % f"{100 * rate:.1f}"


def _format_rate_with_interval(metric: Metric, standing: str) -> str:
    if metric["value"] is None:
        return "--"
    low, high = _format_rate(metric["low"]), _format_rate(metric["high"])
    return _format_rate(metric["value"], standing) + rf" {{\footnotesize ({low}--{high})}}"
