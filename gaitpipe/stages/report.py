"""Gather the scores, the figures and the data quality summary into report.html."""

import csv
from collections import defaultdict
from pathlib import Path
from typing import Any

from gaitpipe.figures.report import render_report
from gaitpipe.figures.settings import DATA, DATA_FIGURES, EXPERIMENT_FIGURES
from gaitpipe.io.files import read_json, write_text


def run(
    scores: list[Path],
    figures: list[Path],
    sequences: Path,
    index: Path,
    report: Path,
    study: dict[str, Any],
    skipped: list[dict[str, str]],
    versions: dict[str, str],
) -> None:
    experiments = [read_json(path) for path in scores]
    # A figure's file name starts with the name of its experiment's scores file.
    keys_by_stem = {f"{DATA}-{kind}": (DATA, kind) for kind in DATA_FIGURES} | {
        f"{path.stem}-{kind}": (content["experiment"], kind)
        for path, content in zip(scores, experiments, strict=True)
        for kind in EXPERIMENT_FIGURES
    }
    svg_paths: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in figures:
        experiment, kind = keys_by_stem[path.stem]
        svg_paths[experiment][kind] = path.with_suffix(".svg")
    with sequences.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    page = render_report(study, experiments, svg_paths, rows, read_json(index), skipped, versions)
    write_text(report, page)
