"""The figures and tables by name, and their settings."""

from typing import Annotated

from pydantic import BeforeValidator, Field, field_validator

from gaitpipe.errors import suggest_choice
from gaitpipe.evaluation.protocols import Protocol, parse_list
from gaitpipe.evaluation.scores import METRIC_TITLES
from gaitpipe.settings import Settings

# Name: title. Each of these draws one experiment's scores.
SCORE_FIGURES = {
    "rank1": "Rank-1 identification",
    "cmc": "Cumulative match characteristic",
    "roc": "Verification: ROC",
    "det": "Verification: DET",
    "open-set": "Open-set identification",
    "views": "Rank-1 by pair of views",
    "per-view": "Rank-1 against the gallery's view",
    "view-difference": "Rank-1 against the difference in view",
    "sweep": "Accuracy against the swept settings",
    "confusions": "Worst confusions",
}
# Each of these draws the array of the same name in `Method.compute_diagnostics`.
DIAGNOSTIC_FIGURES = {
    "convergence": "Convergence",
    "loss": "Training loss",
    "similarity": "Learned cross-view similarity",
    "transformed": "Transformed GEIs",
    "curves": "Correlation curves",
    "curves-normalised": "A correlation curve and its normalised half cycle",
    "curves-components": "Principal curves",
    "shift-deviation": "Deviation of the curves against the shift",
}
# These draw the dataset rather than an experiment, under the name DATA.
DATA_FIGURES = {
    "silhouettes": "Normalised silhouettes",
    "geis": "Gait energy images",
    "cycles": "Detected gait cycles",
}
DATA = "data"
EXPERIMENT_FIGURES = SCORE_FIGURES | DIAGNOSTIC_FIGURES
FIGURES = EXPERIMENT_FIGURES | DATA_FIGURES
# The figures that read the feature and silhouette stores.
SAMPLE_FIGURES = frozenset({"confusions", *DATA_FIGURES})


class FigureSettings(Settings):
    """How one experiment's figures and tables are drawn."""

    probe_views: tuple[str, ...] = ()
    """The probe views that get a panel in `per-view`. By default three, spread over the range."""
    columns: Annotated[int, Field(ge=1, le=2)] | None = None
    """The width of the figures: 1 column (3.4 in) or 2 (7 in). By default, the narrower that holds
    a figure's panels side by side."""
    font_size: Annotated[float, Field(ge=5, le=14)] = 8
    """The size of axis labels in points, at the printed width. Other text scales with it."""
    table_metrics: Annotated[tuple[str, ...], BeforeValidator(parse_list), Field(min_length=1)] = (
        "rank1",
    )
    """The metrics of each probe set in the summary table, such as `[rank1, rank5, map, minp]`."""

    @field_validator("table_metrics")
    @classmethod
    def _check_metric_names(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name not in METRIC_TITLES:
                raise ValueError(f"unknown metric {name!r}. {suggest_choice(name, METRIC_TITLES)}")
        return names


def list_table_kinds(protocol: Protocol, has_sweep: bool) -> list[str]:
    """List the LaTeX tables of an experiment, besides the detailed one."""
    if has_sweep:
        return ["sweep"]
    return ["summary"] if protocol.views == "pooled" else ["summary", "by-view"]
