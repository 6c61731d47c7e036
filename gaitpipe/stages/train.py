"""Fit one method on each training set of an experiment, and write each trial's distances."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gaitpipe.evaluation.distances import Outcome, write_outcomes
from gaitpipe.evaluation.experiment import generate_trials
from gaitpipe.evaluation.matching import group_by_training_set
from gaitpipe.evaluation.protocols import Protocol
from gaitpipe.evaluation.tuning import expand_grid, select_best_settings
from gaitpipe.io.files import read_json
from gaitpipe.methods.base import Method
from gaitpipe.methods.models import MODELS, write_model
from gaitpipe.stages.experiment import create_method, open_experiment


def run(
    features: list[Path],
    silhouettes: list[Path],
    kernels: list[Path],
    choices: list[Path],
    models: Path,
    distances: Path,
    protocol: dict[str, Any],
    method: dict[str, Any],
    checkpoints: str | None = None,
) -> None:
    """`choices` holds the tuning stage's file, if any. `checkpoints` is this job's directory."""
    matcher, splits = open_experiment(features, silhouettes, Protocol(**protocol), kernels)
    fit_count, points = len(group_by_training_set(splits)), expand_grid(method["sweep"])
    tuning = read_json(choices[0]) if choices else [[]] * len(points)
    settings = {"protocol": protocol, "method": method["method"], "settings": method["settings"]}

    def create_methods(point_index: int) -> Iterator[Method]:
        for index in range(fit_count):
            tuned = select_best_settings(tuning[point_index][index]) if choices else {}
            unfitted = create_method(method, **points[point_index] | tuned)
            if checkpoints is not None:
                unfitted.checkpoint_path = Path(checkpoints, f"point-{point_index}-fit-{index}")
            yield unfitted

    with MODELS.create(models, settings) as file:

        def save_model(index: int, fitted: Method) -> None:
            write_model(file.create_group(str(index)), fitted)

        outcomes = []
        for index, point in enumerate(points):
            outcome = Outcome(method["label"], method["point"] | point, tuning=tuning[index])
            # A sweep is run for its scores; its many models would only fill the disk.
            on_fit_done = None if outcome.point else save_model
            outcome.trials = generate_trials(
                outcome, create_methods(index), splits, matcher, on_fit_done
            )
            outcomes.append(outcome)
        write_outcomes(distances, outcomes, settings)
