"""`gaitpipe.evaluate`: one experiment in memory, with the numbers that the workflow gives."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd
from threadpoolctl import threadpool_limits

from gaitpipe.api.dataset import GaitDataset
from gaitpipe.datasets.discovery.study_template import draft_experiments
from gaitpipe.errors import GaitpipeError, UnsupportedDataError
from gaitpipe.evaluation.distances import Outcome
from gaitpipe.evaluation.experiment import evaluate_methods
from gaitpipe.evaluation.protocols import Protocol, Selector
from gaitpipe.evaluation.scores import METRIC_COLUMNS, Scores, list_metric_rows
from gaitpipe.evaluation.scoring import score_experiment
from gaitpipe.methods.base import Method
from gaitpipe.methods.estimators import wrap_estimator
from gaitpipe.methods.registry import create

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class EvaluationResult:
    """The scores of one experiment, as `evaluate` returns them.

    Attributes
    ----------
    dataset : GaitDataset
    protocol : Protocol
    outcomes : list of Outcome
        Each method's distance matrices, with their labels.
    scores : dict
        Every metric, curve and paired test, as plain values.
    """

    dataset: GaitDataset
    protocol: Protocol
    outcomes: list[Outcome]
    scores: Scores

    def __repr__(self) -> str:
        if (rates := self.metrics.query("metric == 'rank1'")).empty:
            return "<EvaluationResult: no probe was scored>"
        table = 100 * rates.pivot(index="method", columns="probe_set", values="value")
        text = table.rename_axis(index=None, columns=None).to_string(float_format="{:.1f}".format)
        return f"<EvaluationResult: rank-1 in percent\n{text}>"

    @property
    def metrics(self) -> pd.DataFrame:
        """The rows of `metrics.csv`."""
        return pd.DataFrame(list_metric_rows([self.scores]), columns=METRIC_COLUMNS)

    def plot(self, kind: str = "cmc", **settings: Any) -> Figure:
        """Draw a figure.

        Parameters
        ----------
        kind : str
            Any kind that a study can draw, such as "cmc", "roc", "rank1" or "views".
        **settings
            An experiment's `plots` settings, such as `columns` and `font_size`.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from gaitpipe.figures.drawing import draw_figure

        return draw_figure(kind, self.scores, self.dataset.store, **settings)


def evaluate(
    dataset: GaitDataset,
    methods: Iterable[Any] | Mapping[str, Any] | str = ("gei-nn", "recommended"),
    protocol: Mapping[str, Any] | Protocol | None = None,
    *,
    name: str = "experiment",
) -> EvaluationResult:
    """Fit and score methods under a protocol.

    Parameters
    ----------
    dataset : GaitDataset
    methods : list, or mapping of label to method
        Each is a method's name or import path, a `Method`, or a scikit-learn transformer or
        classifier, which receives flattened GEIs. Copies are fitted, and the originals unchanged.
    protocol : mapping, optional
        An experiment's `protocol` settings. `probes` may be one selector instead of named sets.
        By default, the first protocol that `gaitpipe inspect --write-study` writes.
    name : str
        The `experiment` column of the metrics.

    Returns
    -------
    EvaluationResult

    Raises
    ------
    GaitpipeError
        If the protocol is invalid, or a method cannot run on this data.
    """
    labelled, parsed = _label_methods(methods), _parse_protocol(protocol, dataset)
    if any("opengait_silhouettes" in method.needs for method in labelled.values()):
        cleaning = dataset.preprocessing.cleaning.model_copy(update={"opengait_frames": True})
        preprocessing = dataset.preprocessing._replace(cleaning=cleaning)
        dataset = GaitDataset(dataset.path, dataset.cache_directory, preprocessing)
    store, outcomes = dataset.store, []
    for label, method in labelled.items():
        # The workflow's jobs have the same limit, so that the sums are the same.
        with threadpool_limits(None if "threads" in method.get_resources() else 1):
            [outcome] = evaluate_methods(store, store.ids, store.usable, parsed, {label: method})
        if outcome.skipped:
            raise UnsupportedDataError(f"{label} cannot run: {outcome.skipped}.")
        outcomes.append(outcome)
    scores = score_experiment(name, outcomes, parsed.probes, parsed.unenrolled)
    return EvaluationResult(dataset, parsed, outcomes, scores)


def _label_methods(methods: Any) -> dict[str, Method]:
    if not isinstance(methods, Mapping):
        items = [methods] if isinstance(methods, str) or hasattr(methods, "fit") else list(methods)
        labels = [item if isinstance(item, str) else type(item).__name__ for item in items]
        methods = {
            label
            if labels.count(label) == 1
            else f"{label}-{labels[: index + 1].count(label)}": item
            for index, (label, item) in enumerate(zip(labels, items, strict=True))
        }
    if not methods:
        raise GaitpipeError("methods is empty; expected at least one, such as 'gei-nn'.")
    return {
        label: create(item) if isinstance(item, str) else wrap_estimator(item)
        for label, item in methods.items()
    }


def _parse_protocol(protocol: Any, dataset: GaitDataset) -> Protocol:
    if protocol is None:
        protocol = next(iter(draft_experiments(dataset.store.ids).values()))["protocol"]
    probes = protocol.get("probes") if isinstance(protocol, Mapping) else None
    if isinstance(probes, Mapping) and not any(
        isinstance(value, Mapping | Selector) for value in probes.values()
    ):
        protocol = {**protocol, "probes": {"probes": probes}}
    return Protocol.parse(protocol, "protocol")
