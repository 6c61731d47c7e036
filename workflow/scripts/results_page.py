"""Rewrite the tables of the results page. The YAML in the comment above each specifies it.

table        study, experiments, methods; optionally sets, metric, mean and column titles
sweep        study, experiments; optionally metric
differences  study, experiments, methods: rank-1 by the angle between the views
verdicts     claims, and defaults for their keys (see `judge_claim`)
"""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import yaml

from gaitpipe.evaluation.comparison import compute_paired_p_values
from gaitpipe.evaluation.intervals import SIGNIFICANCE
from gaitpipe.evaluation.protocols import match_labels, parse_list
from gaitpipe.evaluation.scores import Metric, Result, Scores, SetScores, list_probe_sets
from gaitpipe.evaluation.scoring import average_by_subject, estimate_mean_rank1, rank_methods
from gaitpipe.figures.sweeps import arrange_sweep
from gaitpipe.io.files import read_json, write_text
from gaitpipe.study import paths

BLOCK = re.compile(
    r"(?P<comment><!-- (?P<kind>table|sweep|differences|verdicts):(?P<request>.*?)-->\n)"
    r"(?:\|[^\n]*\n)*",
    re.DOTALL,
)
STANDING_FORMATS = {"best": "**{}**", "tied": "*{}*", "": "{}"}

type Request = dict[str, Any]
type Rows = list[list[str]]


def rewrite_page(page: str, results: Path) -> str:
    """Return `page` with the table under each specifying comment regenerated."""
    builders = {
        "table": tabulate_rates,
        "sweep": tabulate_sweep,
        "differences": tabulate_differences,
        "verdicts": tabulate_verdicts,
    }

    def replace_block(match: re.Match[str]) -> str:
        request = yaml.load(match["request"], yaml.BaseLoader) | {"results": results}
        header, *rows = builders[match["kind"]](request)
        lines = (f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])
        return match["comment"] + "".join(lines)

    return BLOCK.sub(replace_block, page)


def tabulate_rates(request: Request) -> Rows:
    """Make a row per method, and a column per probe set of each experiment."""
    experiments, metric = read_experiments(request), request.get("metric", "rank1")
    labels = select_labels(request["methods"], index_results(experiments[0]))
    columns = [["Method", *(f"`{label}`" for label in labels), "Probes; gallery"]]
    titles = iter(request.get("titles", ()))
    for scores in experiments:
        results = [index_results(scores)[label] for label in labels]
        for name in select_labels(request.get("sets", "*"), list_probe_sets(scores)):
            sets = [result["sets"][name] for result in results]
            rates = [format_metric(set_scores["metrics"][metric]) for set_scores in sets]
            if metric == "rank1":
                rates = mark_standings(rates, [[set_scores] for set_scores in sets])
            sizes = sets[0]["metrics"][metric]["probes"], results[0]["gallery_subjects"]
            columns.append([next(titles, name), *rates, "{:,}; {:,}".format(*sizes)])
    if "mean" in request:
        groups = [collect_sets(request, label) for label in labels]
        means = [format_percent(fmean(s["metrics"][metric]["value"] for s in g)) for g in groups]
        columns.append(
            ["Mean", *(mark_standings(means, groups) if metric == "rank1" else means), ""]
        )
    return [list(row) for row in zip(*columns, strict=True)]


def tabulate_sweep(request: Request) -> Rows:
    """Make a row per method, and a column per value of the swept setting."""
    [scores] = read_experiments(request)
    sweep, [name] = arrange_sweep(scores), list_probe_sets(scores)
    series = sweep.series | {
        label: dict.fromkeys(sweep.values, result) for label, result in sweep.baselines.items()
    }
    metric = request.get("metric", "rank1")
    return [[f"`{sweep.setting}`", *sweep.values]] + [
        [
            f"`{label}`",
            *(format_metric(r["sets"][name]["metrics"][metric]) for r in points.values()),
        ]
        for label, points in series.items()
    ]


def tabulate_differences(request: Request) -> Rows:
    [scores] = read_experiments(request)
    results, [name] = index_results(scores), list_probe_sets(scores)
    curves = {
        label: results[label]["sets"][name]["differences"]
        for label in select_labels(request["methods"], results)
    }
    header = ["Method", *(f"{angle:g}°" for angle, *_ in next(iter(curves.values())))]
    return [header] + [
        [f"`{label}`", *(format_percent(rate, 0) for _, rate, *_ in curve)]
        for label, curve in curves.items()
    ]


def tabulate_verdicts(request: Request) -> Rows:
    rows = [[claim["claim"], *judge_claim(request | claim)] for claim in request["claims"]]
    return [["Claim", "Rank-1", "p", "Verdict"], *rows]


def judge_claim(claim: Request) -> list[str]:
    """Return the rates, the p-value and the verdict of one claim.

    `higher` and `lower` select the methods whose mean rates are compared by the paired test.
    `lower_experiments` and `lower_sets` take the second from other experiments or probe sets, and
    `expect: equal` claims that the two do not differ. With `published`, the interval of `higher`
    is compared with that percentage.
    """
    higher = collect_sets(claim, claim["higher"])
    value, low, high = estimate_mean_rank1(higher)
    if "published" in claim:
        published = float(claim["published"]) / 100
        verdict = "Above it" if low > published else "Below it" if high < published else ""
        rates = format_metric({"value": value, "low": low, "high": high})
        verdict = "Held" if value == published else verdict
        return [rates, "", f"**{verdict}**" if verdict else "Within the noise of it"]
    overrides = {
        key.removeprefix("lower_"): claim[key] for key in claim if key.startswith("lower_")
    }
    lower = collect_sets(claim | overrides, claim["lower"])
    hits = np.column_stack([average_by_subject(higher), average_by_subject(lower)])
    p_value, rates = compute_paired_p_values(hits)[0, 1], hits.sum(axis=0)
    if p_value >= SIGNIFICANCE:
        verdict = "No difference found" if "expect" in claim else "Within the noise"
    elif "expect" in claim:
        verdict = "**They differ**"
    else:
        verdict = "**Held**" if rates[0] > rates[1] else "**Reversed**"
    p_text = "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"
    return [" against ".join(map(format_percent, rates)), p_text, verdict]


def collect_sets(request: Request, methods: Any) -> list[SetScores]:
    """Collect the scores of the matching methods on the requested experiments and probe sets."""
    return [
        index_results(scores)[label]["sets"][name]
        for scores in read_experiments(request)
        for label in select_labels(methods, index_results(scores))
        for name in select_labels(request.get("sets", "*"), list_probe_sets(scores))
    ]


def mark_standings(cells: list[str], groups: list[list[SetScores]]) -> list[str]:
    standings = rank_methods(np.column_stack([average_by_subject(sets) for sets in groups]))
    return [
        re.sub(r"^\S+", lambda match, mark=STANDING_FORMATS[standing]: mark.format(match[0]), cell)
        for cell, standing in zip(cells, standings, strict=True)
    ]


def read_experiments(request: Request) -> list[Scores]:
    directory = request["results"] / request["study"]
    names = parse_list(request["experiments"])
    return [read_scores(directory / paths.SCORES.format(experiment=name)) for name in names]


@cache
def read_scores(path: Path) -> Scores:
    return read_json(path)


def index_results(scores: Scores) -> dict[str, Result]:
    return {result["label"]: result for result in scores["results"]}


def select_labels(patterns: Any, labels: Iterable[str]) -> list[str]:
    """Return the labels that match, in the order of the patterns. Each pattern must match."""
    labels, selected = list(labels), []
    for pattern in parse_list(patterns):
        if not (matches := match_labels([pattern], labels)):
            raise ValueError(f"{pattern!r} matches none of {labels}.")
        selected += [label for label in labels if label in matches]
    return list(dict.fromkeys(selected))


def format_metric(metric: Metric | dict[str, float]) -> str:
    low, high = format_percent(metric["low"], 0), format_percent(metric["high"], 0)
    return f"{format_percent(metric['value'])} ({low}–{high})"


def format_percent(rate: float, digits: int = 1) -> str:
    return f"{100 * rate:.{digits}f}"


if __name__ == "__main__":
    params = snakemake.params  # noqa: F821 (Snakemake defines it)
    page = Path(params.page)
    write_text(page, rewrite_page(page.read_text(encoding="utf-8"), Path(params.results)))
