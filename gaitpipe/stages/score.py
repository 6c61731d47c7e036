"""Score one experiment from its methods' distance files, and write its LaTeX tables."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from gaitpipe.evaluation.distances import DISTANCES, open_outcomes
from gaitpipe.evaluation.protocols import UnenrolledPolicy
from gaitpipe.evaluation.scoring import score_experiment
from gaitpipe.figures.latex import format_table
from gaitpipe.figures.settings import FigureSettings
from gaitpipe.io.files import write_json, write_text
from gaitpipe.io.hdf5 import read_settings


def run(
    distances: list[Path],
    scores: Path,
    table: Path,
    experiment: str,
    unenrolled: UnenrolledPolicy,
    tables: Sequence[Path] = (),
    kinds: Sequence[str] = (),
    settings: dict[str, Any] | None = None,
) -> None:
    """`table` gets the detailed table, and each of `tables` the one of the matching kind."""
    with DISTANCES.open(distances[0]) as file:
        probe_sets = read_settings(file)["protocol"]["probes"]
    # Only the file being scored is open, so a read error is attributed to that file.
    with ExitStack() as stack:

        def open_next(path: Path) -> list[Any]:
            stack.close()
            return stack.enter_context(open_outcomes(path))

        outcomes = (outcome for path in distances for outcome in open_next(path))
        content = score_experiment(experiment, outcomes, probe_sets, unenrolled)
    write_json(scores, content)
    metrics = FigureSettings.parse(settings).table_metrics
    for kind, path in zip(["detailed", *kinds], [table, *tables], strict=True):
        write_text(path, format_table(kind, content, metrics))
