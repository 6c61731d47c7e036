"""Running methods under a protocol: the one path from features to outcomes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import repeat

import numpy as np

from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.errors import GaitpipeError, UnsupportedDataError
from gaitpipe.evaluation.distances import Outcome, Trial
from gaitpipe.evaluation.matching import Matcher, group_by_training_set
from gaitpipe.evaluation.protocols import Protocol
from gaitpipe.evaluation.trials import Split, make_splits
from gaitpipe.features.templates import FeatureSource
from gaitpipe.methods.base import Method


def evaluate_methods(
    source: FeatureSource,
    ids: Sequence[SequenceId],
    usable: np.ndarray,
    protocol: Protocol,
    methods: Mapping[str, Method],
) -> list[Outcome]:
    """Fit each method and match the probes, as a study's experiment does.

    Parameters
    ----------
    source : FeatureSource
        The features of n sequences.
    ids : sequence of SequenceId, length n
    usable : ndarray of bool, shape (n,)
        False for sequences that cannot train or be matched.
    protocol : Protocol
    methods : mapping of label to Method
        Left unchanged: each training set is fitted on a copy.

    Returns
    -------
    list of Outcome
        One per method. `skipped` holds the reason if the data does not suit it.
    """
    matcher, splits = Matcher(source, ids, usable, protocol), make_splits(protocol, ids)
    outcomes = []
    for label, method in methods.items():
        outcome = Outcome(label)
        trials = list(generate_trials(outcome, map(replace, repeat(method)), splits, matcher))
        outcomes.append(replace(outcome, trials=() if outcome.skipped else trials))
    return outcomes


def generate_trials(
    outcome: Outcome,
    unfitted_methods: Iterable[Method],
    splits: Sequence[Split],
    matcher: Matcher,
    on_fit_done: Callable[[int, Method], None] | None = None,
) -> Iterator[Trial]:
    """Yield the trials one at a time, and fill in the other fields of `outcome` meanwhile.

    `unfitted_methods` supplies a method for each training set. `on_fit_done` is called with the
    index of the training set and the fitted method, after its last trial.
    """
    outcome.seconds = matcher.seconds = {"training": 0.0, "matching": 0.0}
    fits = zip(group_by_training_set(splits), unfitted_methods, strict=False)
    try:
        for index, (fit_splits, method) in enumerate(fits):
            matcher.fit(method, fit_splits[0].training)
            yield from matcher.run_trials(method, fit_splits)
            outcome.settings.append(method.get_params(deep=False))
            if index == 0:
                outcome.uses_synthetic_prior = method.uses_synthetic_prior
                outcome.diagnostics = matcher.compute_diagnostics(method, fit_splits)
            if on_fit_done is not None:
                on_fit_done(index, method)
    except UnsupportedDataError as error:
        outcome.skipped = str(error)
    except GaitpipeError as error:
        raise GaitpipeError(f"In the method {outcome.label}: {error}") from None
