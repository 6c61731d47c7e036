"""Scoring one method on CASIA-B's cross-view protocol, against reading its distances and pyeer.

python benchmarks/scoring.py [--subjects 50]

500 subjects is ten times CASIA-B, and needs 3 GB of disk. pyeer is compared if it can be imported.
It is given the attempts ready in memory and finds one ROC and EER, without intervals; gaitpipe
starts from the file and finds every metric, curve and interval.
"""

import argparse
import tracemalloc
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from timing import measure_seconds, print_comparison

from gaitpipe.evaluation.distances import Outcome, Trial, open_outcomes, write_outcomes
from gaitpipe.evaluation.ranking import read_distance_blocks
from gaitpipe.evaluation.scoring import score_outcome

VIEWS = [f"{view:03}" for view in range(0, 181, 18)]
CONDITIONS = ("nm", "bg", "cl")


def generate_trials(subject_count: int) -> Iterator[Trial]:
    rng, names = np.random.default_rng(0), [f"{number:03}" for number in range(subject_count)]
    probes = np.array(list(product(names, CONDITIONS, "56", VIEWS)))
    for view in VIEWS:
        gallery = np.array(list(product(names, ["nm"], "1234", [view])))
        distances = rng.standard_normal((len(probes), len(gallery)), np.float32)
        distances[probes[:, :1] == gallery[:, 0]] -= 2
        yield Trial(distances, probes, gallery, probes[:, 1], probes[:, 3] != view, view)


def score_file(path: Path) -> float:
    with open_outcomes(path) as [outcome]:
        return score_outcome(outcome)["sets"]["nm"]["metrics"]["eer"]["value"]


def read_file(path: Path) -> None:
    with open_outcomes(path) as [outcome]:
        for trial in outcome.trials:
            trial.distances[:]


def compare_with_pyeer(subject_count: int, scoring_seconds: float, eer: float) -> None:
    from pyeer.eer_stats import calculate_roc, get_eer_values

    attempts = {condition: ([], []) for condition in CONDITIONS}
    for trial in generate_trials(subject_count):
        for block, name in product(read_distance_blocks(trial), CONDITIONS):
            rows, genuine, impostors = block.rows, block.genuine[:, 0], block.impostor_subjects
            is_selected = trial.counted[rows] & (trial.probe_sets[rows] == name)
            attempts[name][0].extend(genuine[is_selected].tolist())
            attempts[name][1].extend(
                impostors[is_selected][np.isfinite(impostors[is_selected])].tolist()
            )
    eers = []

    def run_pyeer() -> None:
        for genuine, impostors in attempts.values():
            _, false_accepts, false_rejects = calculate_roc(genuine, impostors, ds_scores=True)
            eers.append(get_eer_values(false_accepts, false_rejects)[-1])

    print_comparison(
        "Scoring", scoring_seconds, "pyeer's EER", measure_seconds(run_pyeer, repeats=1)
    )
    print(f"EER: {eer:.6f}; pyeer: {eers[0]:.6f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", type=int, default=50)
    subject_count = parser.parse_args().subjects
    repeats = 3 if subject_count <= 100 else 1
    with TemporaryDirectory() as directory:
        path = Path(directory, "distances.h5")
        write_outcomes(path, [Outcome("method", trials=generate_trials(subject_count))], {})
        scoring_seconds = measure_seconds(lambda: score_file(path), repeats)
        print_comparison(
            "Scoring",
            scoring_seconds,
            "reading the distances",
            measure_seconds(lambda: read_file(path), repeats),
        )
        tracemalloc.start()
        eer = score_file(path)
        peak, size = tracemalloc.get_traced_memory()[1], path.stat().st_size
        tracemalloc.stop()
        print(f"Peak allocation: {peak / 2**20:.0f} MiB, for {size / 2**20:,.0f} MiB of distances")
    # pyeer holds every attempt as a Python float.
    if find_spec("pyeer") and subject_count <= 100:
        compare_with_pyeer(subject_count, scoring_seconds, eer)


if __name__ == "__main__":
    main()
