"""Drawing any figure by its name."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from gaitpipe.errors import GaitpipeError, suggest_choice
from gaitpipe.evaluation.scores import Scores
from gaitpipe.features.store import FeatureStore
from gaitpipe.figures import accuracy, diagnostics, samples, views
from gaitpipe.figures.layout import FigureLayout, Table, use_style
from gaitpipe.figures.settings import EXPERIMENT_FIGURES, SAMPLE_FIGURES, FigureSettings
from gaitpipe.io.files import write_atomically, write_csv

DPI = 250

_NO_PROBES = "no probe's subject is in the gallery"
_NO_IMPOSTORS = "it needs both genuine and impostor attempts"
_NO_FRAMES = "this dataset holds no frames"
_NO_DIAGNOSTIC = "no method gave this figure with its settings"
_NO_ANGLES = "it needs a gallery per view, and angles as views"

# Name: the function that draws it, and the reason to give if its table has no rows.
_FIGURES: dict[str, tuple[Callable[..., Table], str]] = {
    "rank1": (accuracy.draw_rank1, _NO_PROBES),
    "cmc": (accuracy.draw_cmc, _NO_PROBES),
    "roc": (accuracy.draw_roc, _NO_IMPOSTORS),
    "det": (accuracy.draw_det, _NO_IMPOSTORS),
    "open-set": (accuracy.draw_open_set, _NO_IMPOSTORS),
    "sweep": (accuracy.draw_sweep, "this experiment sweeps no setting"),
    "views": (views.draw_views, _NO_PROBES),
    "per-view": (views.draw_per_view, "no probe has one of the views in probe_views"),
    "view-difference": (views.draw_view_difference, _NO_ANGLES),
    "convergence": (diagnostics.draw_convergence, _NO_DIAGNOSTIC),
    "loss": (diagnostics.draw_loss, _NO_DIAGNOSTIC),
    "similarity": (diagnostics.draw_similarity, _NO_DIAGNOSTIC),
    "transformed": (diagnostics.draw_transformed, _NO_DIAGNOSTIC),
    "curves": (diagnostics.draw_curves, _NO_DIAGNOSTIC),
    "curves-normalised": (diagnostics.draw_normalised_curve, _NO_DIAGNOSTIC),
    "curves-components": (diagnostics.draw_principal_curves, _NO_DIAGNOSTIC),
    "shift-deviation": (diagnostics.draw_shift_deviation, _NO_DIAGNOSTIC),
    "confusions": (samples.draw_confusions, "no method mistook a probe for another subject"),
    "silhouettes": (samples.draw_silhouettes, _NO_FRAMES),
    "geis": (samples.draw_geis, "no sequence is usable"),
    "cycles": (samples.draw_cycles, _NO_FRAMES),
}
# Without dates, the same numbers give the same bytes.
_METADATA: dict[str, dict[str, Any]] = {
    "svg": {"Date": None, "Creator": None},
    "pdf": {"CreationDate": None},
    "png": {},
}


def draw_figure(
    name: str,
    scores: Scores | None = None,
    store: FeatureStore | None = None,
    synthetic: bool = False,
    **settings: Any,
) -> Figure:
    """Draw a figure at its printed size.

    Parameters
    ----------
    name : str
        A key of `gaitpipe.figures.settings.FIGURES`, such as "cmc".
    scores : Scores, optional
        Required by an experiment's figures.
    store : FeatureStore, optional
        Required by "confusions" and by the dataset's figures.
    synthetic : bool
        Whether to label the figure as showing synthetic data.
    **settings
        The fields of `FigureSettings`: `columns`, `font_size` and `probe_views`.
    """
    with _render_figure(name, scores, store, synthetic, settings) as (figure, _):
        return figure


def write_figure(
    name: str,
    paths: Sequence[Path],
    csv: Path,
    scores: Scores | None = None,
    store: FeatureStore | None = None,
    synthetic: bool = False,
    **settings: Any,
) -> None:
    """Write a figure to each of `paths`, in the format of its suffix, and its numbers to `csv`."""
    with _render_figure(name, scores, store, synthetic, settings) as (figure, table):
        for path in paths:
            format = path.suffix[1:]
            with write_atomically(path) as partial:
                figure.savefig(partial, format=format, dpi=DPI, metadata=_METADATA[format])
    write_csv(csv, *table)


@contextmanager
def _render_figure(
    name: str,
    scores: Scores | None,
    store: FeatureStore | None,
    synthetic: bool,
    values: dict[str, Any],
) -> Iterator[tuple[Figure, Table]]:
    """Yield the figure and its numbers, with the style still in effect for saving."""
    if name not in _FIGURES:
        raise GaitpipeError(f"unknown figure {name!r}. {suggest_choice(name, _FIGURES)}")
    settings = FigureSettings.parse(values)
    draw, reason = _FIGURES[name]
    sources: dict[str, Any] = {"scores": scores} if name in EXPERIMENT_FIGURES else {}
    sources |= {"store": store} if name in SAMPLE_FIGURES else {}
    if any(source is None for source in sources.values()):
        raise GaitpipeError(f"The figure {name!r} requires {' and '.join(sources)}.")
    with use_style(settings), warnings.catch_warnings():
        # The SVG, and so the report, keeps such characters for the reader's fonts to draw.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        layout = FigureLayout(settings)
        if "scores" in sources and not sources["scores"]["results"]:
            table, reason = Table(["method"], []), "no method could run in this experiment"
        else:
            table = draw(layout, **sources)
        if not table.rows:
            layout = FigureLayout(settings)
            layout.request_width(0)
            layout.add_note(f"Nothing to draw: {reason}.")
        yield layout.finish(synthetic), table
