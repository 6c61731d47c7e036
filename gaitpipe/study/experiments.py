"""The plan of each experiment: its methods, checked against the data, its sweep and its figures."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.errors import GaitpipeError, UnsupportedDataError, suggest_choice
from gaitpipe.evaluation.protocols import match_labels
from gaitpipe.evaluation.selection import describe_partition_gaps
from gaitpipe.evaluation.trials import Split, make_splits
from gaitpipe.evaluation.tuning import make_inner_splits
from gaitpipe.figures.settings import (
    DATA,
    DIAGNOSTIC_FIGURES,
    EXPERIMENT_FIGURES,
    SAMPLE_FIGURES,
    list_table_kinds,
)
from gaitpipe.io.digests import CodeDigester
from gaitpipe.methods.base import Method
from gaitpipe.study.methods import check_grid_size, create_method, expand_labels, plan_method
from gaitpipe.study.settings import Experiment, Study
from gaitpipe.study.stores import (
    Preprocessing,
    StorePlan,
    expand_preprocessing,
    list_sweepable_settings,
    list_unused_groups,
)


@dataclass
class ExperimentPlanner:
    """Plans a study's experiments, and collects the stores that they need.

    Attributes
    ----------
    ids : sequence of SequenceId, or None
        None until a download has been listed; the protocols are then checked by the jobs.
    skipped : list of dict
        The `experiment`, `method` and `reason` of each method that cannot run in an experiment.
    notes : list of str
        Sentences that tell the user what else the run omits.
    """

    study: Study
    ids: Sequence[SequenceId] | None
    stores: StorePlan
    digester: CodeDigester
    skipped: list[dict[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def plan_all(self) -> dict[str, Any]:
        """Return the plan of each selected experiment that has a method to run, by file name."""
        study, plans = self.study, dict[str, Any]()
        for label in [*study.settings, *expand_labels(study, study.methods or ())]:
            create_method(study, label)
        for name in _select_experiments(study):
            try:
                plans[make_file_name(name)] = self._plan_experiment(name)
            except GaitpipeError as error:
                hint = " To run other experiments alone, name them with --only." if plans else ""
                raise GaitpipeError(f"In the experiment {name}: {error}{hint}") from None
        labels = {
            run["method"]["label"] for plan in plans.values() for run in plan["runs"].values()
        }
        for skip in self.skipped:
            if skip["method"] not in labels:
                raise GaitpipeError(f"{skip['method']} cannot run in this study: {skip['reason']}.")
            self.notes.append("{experiment} skips {method}: {reason}.".format(**skip))
        if not (study.methods or study.only) and (unused := study.settings.keys() - labels):
            self.notes.append(f"No experiment lists these settings: {', '.join(sorted(unused))}.")
        return {name: plan for name, plan in plans.items() if plan["runs"]}

    def _plan_experiment(self, name: str) -> dict[str, Any]:
        study, experiment = self.study, self.study.experiments[name]
        protocol = experiment.protocol
        splits = make_splits(protocol, self.ids) if self.ids else []
        methods = self._select_methods(name, splits)
        base = Preprocessing.from_study(study)
        base = base.override({"features.size": experiment.size} if experiment.size else {})
        points = expand_preprocessing(base, _get_preprocessing_sweep(study, experiment))
        runs = {}
        for label in methods:
            run = plan_method(study, label, experiment.sweep, self.digester)
            if run["method"]["tune"] and self.ids:
                make_inner_splits(protocol, self.ids, splits[0].training)
            for point, settings in points:
                suffix = "".join(f"@{make_file_name(f'{key}-{point[key]}')}" for key in point)
                runs[make_file_name(label) + suffix] = run | {
                    "method": run["method"] | {"point": point},
                    "fit_count": run["fit_count"] * protocol.repeats,
                    "store": self.stores.add(settings),
                    "variant": make_file_name(name) + suffix,
                }
        figures = _select_figures(experiment, list(methods.values()))
        if runs:
            self.notes += self._describe_omissions(name, splits, figures)
        return {
            "name": name,
            "protocol": protocol.model_dump(mode="json", exclude_defaults=True),
            "partition": protocol.partition and self.digester.digest_file(protocol.partition),
            "runs": runs,
            "figures": figures,
            "tables": list(list_table_kinds(protocol, bool(experiment.sweep))),
            "plots": experiment.plots.model_dump(mode="json"),
            "sample_store": self.stores.add(base) if runs and SAMPLE_FIGURES & {*figures} else None,
            "unenrolled": protocol.unenrolled,
            "has_sweep": bool(experiment.sweep),
        }

    def _select_methods(self, name: str, splits: list[Split]) -> dict[str, Method]:
        study, experiment = self.study, self.study.experiments[name]
        labels = expand_labels(study, study.methods or experiment.methods)
        check_distinct_names(labels)
        methods = {label: create_method(study, label) for label in labels}
        parameters = {key for method in methods.values() for key in method.get_params(deep=False)}
        unknown = [key for key in experiment.sweep if "." not in key and key not in parameters]
        if unknown and not study.methods:
            hint = suggest_choice(unknown[0], [*parameters, *list_sweepable_settings()])
            raise GaitpipeError(f"no listed method has the swept parameter {unknown[0]!r}. {hint}")
        for label in labels:
            try:
                self._check_method(methods[label], experiment, splits)
                if unknown:
                    raise UnsupportedDataError(
                        f"the experiment sweeps {unknown[0]}, which is not its parameter"
                    )
            except UnsupportedDataError as error:
                self.skipped.append({"experiment": name, "method": label, "reason": str(error)})
                del methods[label]
        return methods

    def _check_method(self, method: Method, experiment: Experiment, splits: list[Split]) -> None:
        method.check_features(self.study.dataset.data_kind, self.study.features)
        if "view_pairs" not in method.needs:
            return
        if "view" in (*experiment.protocol.sets_across, *experiment.protocol.gallery_sets_across):
            raise UnsupportedDataError(
                "it needs single views, and these templates are sets of views"
            )
        ids = self.ids or ()
        if any(len({ids[rows[0]].view for rows in split.training}) < 2 for split in splits):
            raise UnsupportedDataError(
                "it needs two or more views to train on, and here there is one"
            )

    def _describe_omissions(
        self, name: str, splits: list[Split], figures: list[str]
    ) -> Iterator[str]:
        experiment = self.study.experiments[name]
        present = {probe_set for split in splits for probe_set in split.probe_sets}
        if splits and (absent := [key for key in experiment.protocol.probes if key not in present]):
            yield f"{name} leaves out probe sets that the data lacks: {', '.join(absent)}."
        for gap in describe_partition_gaps(experiment.protocol, self.ids) if self.ids else ():
            yield f"{name} {gap}"
        views = {id.view for id in self.ids or ()}
        absent = [view for view in experiment.plots.probe_views if view not in views]
        if views and absent and "per-view" in figures:
            yield f"{name} leaves out plots.probe_views that the data lacks: {', '.join(absent)}."
        omitted = [kind for kind in experiment.figures or () if kind not in figures]
        if omitted and not self.study.methods:
            yield f"{name} leaves out figures that none of its methods gives: {', '.join(omitted)}."


def make_file_name(label: str) -> str:
    """Return a label as it appears in paths, valid on any file system."""
    return re.sub(r"[^\w.-]+", "-", label).strip(".-") or "unnamed"


def check_distinct_names(labels: Sequence[str]) -> None:
    """Raise a GaitpipeError if two labels give one file name on a case-insensitive file system."""
    names = [make_file_name(label).casefold() for label in labels]
    for label, name in zip(labels, names, strict=True):
        if names.count(name) > 1:
            raise GaitpipeError(f"{label!r} would share its files with a similar name. Rename it.")


def _select_experiments(study: Study) -> list[str]:
    for pattern in study.only or ():
        if not match_labels([pattern], study.experiments):
            hint = suggest_choice(pattern, study.experiments)
            raise GaitpipeError(f"The study has no experiment {pattern!r}. {hint}")
    # Unselected experiments count, since their outputs stay in the same directory.
    check_distinct_names([*study.experiments, DATA])
    selected = match_labels(study.only or ["*"], study.experiments)
    return [name for name in study.experiments if name in selected]


def _get_preprocessing_sweep(study: Study, experiment: Experiment) -> Mapping[str, Any]:
    check_grid_size(experiment.sweep)
    sweep = {key: values for key, values in experiment.sweep.items() if "." in key}
    for key in sweep:
        if key.partition(".")[0] in list_unused_groups(study):
            raise GaitpipeError(f"{key} has no effect on a dataset of {study.dataset.data_kind}.")
    if experiment.size and "features.size" in sweep:
        raise GaitpipeError("give size or a sweep of features.size, not both.")
    return sweep


def _select_figures(experiment: Experiment, methods: list[Method]) -> list[str]:
    for kind in experiment.figures or ():
        if kind not in EXPERIMENT_FIGURES:
            hint = suggest_choice(kind, EXPERIMENT_FIGURES)
            raise GaitpipeError(f"unknown figure {kind!r}. {hint}")
    if experiment.figures is not None:
        kinds = list(experiment.figures)
    elif experiment.sweep:
        kinds = ["sweep"]
    else:
        by_view = ["views"] if experiment.protocol.views == "different" else []
        kinds = ["rank1", "cmc", "roc", "det", "open-set", *by_view, "confusions"]
        kinds += [kind for method in methods for kind in method.default_diagnostics]
    available = {kind for method in methods for kind in method.diagnostic_names}
    return [
        kind for kind in dict.fromkeys(kinds) if kind in available or kind not in DIAGNOSTIC_FIGURES
    ]
