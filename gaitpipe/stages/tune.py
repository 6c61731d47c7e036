"""Cross-validate a method's candidate settings, for each sweep point and training set."""

from pathlib import Path
from typing import Any

from gaitpipe.evaluation.matching import group_by_training_set
from gaitpipe.evaluation.protocols import Protocol
from gaitpipe.evaluation.tuning import cross_validate, expand_grid, make_inner_splits
from gaitpipe.io.files import write_json
from gaitpipe.stages.experiment import create_method, open_experiment


def run(
    features: list[Path],
    silhouettes: list[Path],
    kernels: list[Path],
    choices: Path,
    protocol: dict[str, Any],
    method: dict[str, Any],
) -> None:
    matcher, splits = open_experiment(features, silhouettes, Protocol(**protocol), kernels)
    inner_splits_by_fit = [
        make_inner_splits(matcher.protocol, matcher.ids, fit_splits[0].training)
        for fit_splits in group_by_training_set(splits)
    ]
    grid = expand_grid(method["tune"])
    candidates = [
        [
            cross_validate(create_method(method, **point), grid, inner_splits, matcher)
            for inner_splits in inner_splits_by_fit
        ]
        for point in expand_grid(method["sweep"])
    ]
    write_json(choices, candidates)
