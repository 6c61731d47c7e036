"""Draw one experiment's figures, or the data's, as SVG, PDF and PNG beside a CSV of the numbers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gaitpipe.features.store import FeatureStore
from gaitpipe.figures.drawing import write_figure
from gaitpipe.io.files import read_json


def run(
    svg: list[Path],
    pdf: list[Path],
    png: list[Path],
    csv: list[Path],
    names: list[str],
    settings: dict[str, Any],
    synthetic: bool,
    scores: Path | None = None,
    features: Sequence[Path] = (),
    silhouettes: Sequence[Path] = (),
) -> None:
    content = read_json(scores) if scores else None
    store = FeatureStore(features, silhouettes) if features else None
    for name, table, *paths in zip(names, csv, svg, pdf, png, strict=True):
        write_figure(name, paths, table, content, store, synthetic=synthetic, **settings)
