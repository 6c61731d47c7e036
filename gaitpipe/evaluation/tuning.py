"""Choosing settings by cross-validation inside a training set."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.errors import GaitpipeError
from gaitpipe.evaluation.distances import Candidate
from gaitpipe.evaluation.matching import Matcher, group_by_training_set
from gaitpipe.evaluation.protocols import Protocol
from gaitpipe.evaluation.ranking import rank_probes
from gaitpipe.evaluation.selection import Selection
from gaitpipe.evaluation.trials import Members, Split, make_fold_splits
from gaitpipe.methods.base import Method

FOLD_COUNT = 3


def expand_grid(values: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """List every combination of the settings' values: one empty combination if there are none."""
    return [dict(zip(values, point, strict=True)) for point in product(*values.values())]


def cross_validate(
    method: Method, grid: Iterable[dict[str, Any]], splits: list[Split], matcher: Matcher
) -> list[Candidate]:
    """Score each combination of settings by its mean reciprocal rank over `splits`."""
    candidates = []
    for settings in grid:
        ranks = []
        for fit_splits in group_by_training_set(splits):
            fitted = matcher.fit(replace(method, **settings), fit_splits[0].training)
            ranking = rank_probes(matcher.run_trials(fitted, fit_splits))
            ranks.append(ranking.rank[ranking.counted])
        score = float(np.mean(1 / np.concatenate(ranks)))
        candidates.append(Candidate(settings=settings, score=score))
    return candidates


def select_best_settings(candidates: Sequence[Candidate]) -> dict[str, Any]:
    """Return the settings of the first candidate with the highest score."""
    return max(candidates, key=lambda candidate: candidate["score"])["settings"]


def make_inner_splits(
    protocol: Protocol, ids: Sequence[SequenceId], training: list[Members]
) -> list[Split]:
    """Split the training templates alone: by subject if the protocol does, otherwise by walk."""
    splits = _hold_out_subjects(protocol, ids, training) if protocol.separates_subjects else []
    splits = splits or _hold_out_walks(ids, training)
    if not splits:
        raise GaitpipeError("tune needs two walks of a training subject, so as to hold one out.")
    return splits


def _hold_out_subjects(
    protocol: Protocol, ids: Sequence[SequenceId], training: list[Members]
) -> list[Split]:
    selection = Selection(protocol, ids)
    rows = sorted(row for template in training for row in template)
    subjects = sorted({ids[row].subject for row in rows})
    fold_count = min(FOLD_COUNT, len(subjects) // 2)
    splits: list[Split] = []
    for fold in range(fold_count if fold_count > 1 else 0):
        held_out = set(subjects[fold::fold_count])
        training_rows = [row for row in rows if ids[row].subject not in held_out]
        test_rows = [row for row in rows if ids[row].subject in held_out]
        splits += make_fold_splits(selection, training_rows, test_rows)
    return [split for split in splits if any(split.counted)]


def _hold_out_walks(ids: Sequence[SequenceId], training: list[Members]) -> list[Split]:
    by_subject: dict[str, dict[tuple, list[Members]]] = defaultdict(lambda: defaultdict(list))
    for template in training:
        sequence = ids[template[0]]
        by_subject[sequence.subject][sequence.condition, sequence.take].append(template)
    splits = []
    for fold in range(FOLD_COUNT):
        probes = [
            template
            for walks in by_subject.values()
            if len(walks) > 1
            for walk in list(walks.values())[fold::FOLD_COUNT]
            for template in walk
        ]
        if probes:
            gallery = sorted(set(training) - set(probes))
            splits.append(Split(gallery, gallery, probes, [""] * len(probes), [True] * len(probes)))
    return splits
