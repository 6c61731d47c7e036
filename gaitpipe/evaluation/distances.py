"""Distance matrices with their labels, and their file: all that evaluation sees of a method."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

import h5py
import numpy as np

from gaitpipe.evaluation.embeddings import EmbeddingDistances, EmbeddingWriter, read_embeddings
from gaitpipe.evaluation.protocols import RankUnit
from gaitpipe.io.hdf5 import Format

# Version 2 adds embeddings in place of a matrix, a trial's ranking rules, and tuning scores.
DISTANCES = Format("distances", 2)

_LABEL_FIELDS = ("probes", "gallery", "probe_sets")
_ATTRIBUTE_FIELDS = {"gallery_view": str, "rank_by": str, "exclude_same_view": bool}
_DETAIL_FIELDS = (
    "method",
    "point",
    "skipped",
    "seconds",
    "settings",
    "tuning",
    "uses_synthetic_prior",
)


@dataclass(frozen=True)
class Trial:
    """One gallery and the probes matched against it: one per gallery view, fold and repeat."""

    distances: np.ndarray | h5py.Dataset | EmbeddingDistances
    """Float32 of shape (probes, gallery), NaN where either could not be scored. Index it to get
    an array: `distances[:]`, or a block of rows."""
    probes: np.ndarray
    """Text of shape (probes, 4): subject, condition, take, view. A set's labels are joined by +."""
    gallery: np.ndarray
    """Text of shape (gallery, 4), likewise."""
    probe_sets: np.ndarray
    """The name of each probe's set. A probe in two sets has two rows."""
    counted: np.ndarray
    """False for probes that only fill the diagonal of a view-by-view table."""
    gallery_view: str
    """Empty if the gallery pools its views. Otherwise a rate is the mean over cells: the pairs
    of gallery view and probe view, each pooled over its folds and repeats."""
    rank_by: RankUnit = "subject"
    """Whether ranks count subjects or templates."""
    exclude_same_view: bool = False
    """Whether scoring ignores the templates that have both the probe's subject and its view."""


class Candidate(TypedDict):
    """Settings that cross-validation tried, and their mean reciprocal rank on held-out data."""

    settings: dict[str, Any]
    score: float


@dataclass
class Outcome:
    """The trials of one method, at one point of a sweep, in one experiment."""

    method: str
    point: Mapping[str, Any] = field(default_factory=dict)
    """The swept settings; empty without a sweep."""
    trials: Iterable[Trial] = ()
    skipped: str = ""
    """Why the method could not run, if it could not."""
    seconds: dict[str, float] = field(default_factory=dict)
    """Processor time, under "training" and "matching"."""
    diagnostics: dict[str, np.ndarray] = field(default_factory=dict)
    settings: list[Mapping[str, Any]] = field(default_factory=list)
    """The settings of each fit, which differ only where cross-validation chose them."""
    tuning: list[list[Candidate]] = field(default_factory=list)
    """For each fit, the candidates of its cross-validation; empty if nothing was tuned."""
    uses_synthetic_prior: bool = False
    """Whether the method was pretrained on synthetic walkers."""

    @property
    def label(self) -> str:
        """The name in `metrics.csv`, such as `sparse-vtm[atoms=40]`."""
        point = ";".join(f"{name}={value}" for name, value in self.point.items())
        return f"{self.method}[{point}]" if point else self.method


def write_outcomes(path: Path, outcomes: Iterable[Outcome], settings: Mapping[str, Any]) -> None:
    """Write one trial at a time. An outcome's other fields are read after its last trial."""
    with DISTANCES.create(path, settings) as file:
        for outcome_index, outcome in enumerate(outcomes):
            group = file.create_group(str(outcome_index))
            trials, embeddings = group.create_group("trials"), EmbeddingWriter()
            for index, trial in enumerate(outcome.trials):
                _write_trial(trials.create_group(str(index)), trial, embeddings)
            if outcome.skipped:
                trials.clear()
            group.create_group("exhibits").update(outcome.diagnostics)
            details = {name: getattr(outcome, name) for name in _DETAIL_FIELDS}
            group["details"] = json.dumps(details, default=str)


@contextmanager
def open_outcomes(path: Path) -> Iterator[list[Outcome]]:
    """Open a distance file. Its outcomes' distances can be read until the block ends."""
    with DISTANCES.open(Path(path)) as file:
        yield [
            Outcome(
                trials=[_read_trial(trial) for trial in _list_subgroups(group["trials"])],
                diagnostics={name: array[()] for name, array in group["exhibits"].items()},
                **json.loads(group["details"][()]),
            )
            for group in _list_subgroups(file)
        ]


def _list_subgroups(group: h5py.Group) -> list[h5py.Group]:
    return [group[str(index)] for index in range(len(group))]


def _write_trial(group: h5py.Group, trial: Trial, embeddings: EmbeddingWriter) -> None:
    if isinstance(trial.distances, EmbeddingDistances):
        embeddings.write(group.create_group("embeddings"), trial.distances)
    else:
        group.create_dataset("distances", data=trial.distances, dtype="f4", fletcher32=True)
    group.create_dataset("counted", data=trial.counted, fletcher32=True)
    for name in _LABEL_FIELDS:
        group.create_dataset(name, data=np.char.encode(getattr(trial, name)), fletcher32=True)
    group.attrs.update({name: getattr(trial, name) for name in _ATTRIBUTE_FIELDS})


def _read_trial(group: h5py.Group) -> Trial:
    fields: dict[str, Any] = {name: np.char.decode(group[name][()]) for name in _LABEL_FIELDS}
    fields |= {name: _ATTRIBUTE_FIELDS[name](value) for name, value in group.attrs.items()}
    distances = (
        read_embeddings(group["embeddings"]) if "embeddings" in group else group["distances"]
    )
    return Trial(distances=distances, counted=group["counted"][()], **fields)
