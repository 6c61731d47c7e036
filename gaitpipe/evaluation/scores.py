"""One experiment's scores as plain values: all that tables, figures and the report read."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, TypedDict

if TYPE_CHECKING:
    from gaitpipe.evaluation.distances import Candidate

# Name in metrics.csv: the rank, or the false accept or false alarm rate, that it is read at.
RANKS = {"rank1": 1, "rank5": 5}
FALSE_ACCEPT_RATES = {"tar_at_far_0.01": 0.01, "tar_at_far_0.001": 0.001}
FALSE_ALARM_RATES = {"dir_at_far_0.1": 0.1, "dir_at_far_0.01": 0.01}
METRIC_TITLES = {
    **{name: f"Rank-{rank}" for name, rank in RANKS.items()},
    "map": "mAP",
    "minp": "mINP",
    "eer": "EER",
    **{name: f"TAR at {100 * rate:g}% FAR" for name, rate in FALSE_ACCEPT_RATES.items()},
    **{name: f"DIR at {100 * rate:g}% FAR" for name, rate in FALSE_ALARM_RATES.items()},
}
METRIC_COLUMNS = (
    *("experiment", "method", "probe_set", "metric"),
    *("value", "ci_low", "ci_high", "probes", "failed"),
)

type Standing = Literal["best", "tied", ""]
"""The highest rank-1; not significantly below the best; or neither."""


class Metric(TypedDict):
    value: float | None
    low: float | None
    high: float | None
    probes: int
    failed: int
    reason: str
    """Why it is undefined, if it is."""


class SetScores(TypedDict):
    """One method on one probe set. A rate in a row is three numbers: value, low and high."""

    subjects: int
    unenrolled: int
    metrics: dict[str, Metric]
    cmc: list[list[float]]
    """The rate at each rank, from 1."""
    roc: list[list[float]]
    """Rows of false and true accept rate."""
    open_set: list[list[float]]
    """Rows of false alarm rate, and detection and identification rate."""
    cells: list[list[Any]]
    """Rows of gallery view, probe view, probe count and the rank-1 rate."""
    differences: list[list[float]]
    """Rows of the angle between the views, and the rank-1 rate."""
    probe_views: dict[str, float]
    """The rank-1 rate of each probe view, over the gallery views that count."""
    subject_hits: dict[str, float]
    """Each subject's contribution to the rank-1 rate."""
    subject_weights: dict[str, float]
    """What that contribution would be if all the subject's probes were identified."""


class Confusion(TypedDict):
    """A misidentified probe. Templates are lists of subject, condition, take and view."""

    probe: list[str]
    wrong: list[str]
    true: list[str]
    rank: int


class GallerySize(TypedDict):
    """The smallest and the largest count over an experiment's trials."""

    subjects: list[int]
    templates: list[int]
    chance: float
    """The rank-1 rate of guessing an enrolled subject, averaged over the trials."""


class Result(TypedDict):
    """One method at one point of a sweep. The first seven entries are its Outcome's."""

    label: str
    method: str
    point: dict[str, Any]
    seconds: dict[str, float]
    settings: list[dict[str, Any]]
    tuning: list[list[Candidate]]
    uses_synthetic_prior: bool
    gallery_subjects: int
    """In the largest gallery."""
    gallery: GallerySize
    rank_by: str
    sets: dict[str, SetScores]
    mean: list[float]
    """The mean rank-1 over the probe sets: value, low and high. Empty if undefined."""
    confusions: list[Confusion]
    diagnostics: dict[str, list[Any]]


class Skip(TypedDict):
    method: str
    label: str
    reason: str


class Scores(TypedDict):
    experiment: str
    unenrolled: str
    results: list[Result]
    skipped: list[Skip]
    p_values: dict[str, list[list[float]]]
    """For each probe set, the uncorrected paired test of rank-1 between every two results."""
    standings: dict[str, list[Standing]]
    """For each probe set, the standing of each result."""
    mean_standings: list[Standing]
    """The standing of each result by its mean over the probe sets."""


def list_probe_sets(scores: Scores) -> list[str]:
    """List the probe sets that have probes, in the protocol's order."""
    return list(scores["p_values"])


def list_metric_rows(experiments: Iterable[Scores]) -> list[tuple[Any, ...]]:
    """List the sorted rows of `metrics.csv`, whose columns are `METRIC_COLUMNS`."""
    rows = [
        (
            *(scores["experiment"], result["label"], probe_set, name),
            *(metric["value"], metric["low"], metric["high"], metric["probes"], metric["failed"]),
        )
        for scores in experiments
        for result in scores["results"]
        for probe_set, set_scores in result["sets"].items()
        for name, metric in set_scores["metrics"].items()
    ]
    return sorted(rows, key=lambda row: row[:4])
