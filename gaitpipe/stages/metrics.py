"""Gather every experiment's metrics into metrics.csv."""

from pathlib import Path

from gaitpipe.errors import GaitpipeError
from gaitpipe.evaluation.scores import METRIC_COLUMNS, Scores, list_metric_rows
from gaitpipe.io.files import read_json, write_csv


def run(scores: list[Path], metrics: Path) -> None:
    experiments: list[Scores] = [read_json(path) for path in scores]
    scored = {result["method"] for experiment in experiments for result in experiment["results"]}
    for skip in (skip for experiment in experiments for skip in experiment["skipped"]):
        if skip["method"] not in scored:
            raise GaitpipeError(
                f"{skip['method']} can run none of the experiments: {skip['reason'].rstrip('.')}. "
                "Choose other methods or data."
            )
    write_csv(metrics, METRIC_COLUMNS, list_metric_rows(experiments))
