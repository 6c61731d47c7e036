"""The accuracy and speed figures of docs/methods/pretrained.md.

python benchmarks/pretrained.py [RESULTS] [--split validation|test]

RESULTS holds the output directories of the studies casia-a, casia-b-gei, casia-c, kth and usf.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from gaitpipe.datasets.synthetic.walks import walk
from gaitpipe.evaluation.experiment import evaluate_methods
from gaitpipe.evaluation.protocols import Protocol
from gaitpipe.evaluation.scores import list_metric_rows
from gaitpipe.evaluation.scoring import score_experiment
from gaitpipe.features.store import FeatureStore
from gaitpipe.features.templates import Templates
from gaitpipe.methods.prior import load_prior
from gaitpipe.methods.registry import create
from gaitpipe.pretraining.samples import WALKS_PER_SUBJECT, generate_samples
from gaitpipe.silhouettes.cleaning import clean

METHODS = {
    "`recommended`": create("recommended"),
    "`pretrained`": create("pretrained"),
    "`prior: false`": create("recommended", prior=False),
}
CASIA_B_VIEWS = [f"{view:03}" for view in range(0, 181, 18)]
CASIA_B_SUBJECTS = {"validation": "001..010", "test": "011..020"}
CASIA_C_SUBJECTS = {"validation": "001..030", "test": "031..075"}
CASIA_B_GALLERY = {"condition": "nm", "take": "01..04"}
CASIA_B_PROBES = {
    "normal": {"condition": "nm", "take": "05..06"},
    "bag": {"condition": "bg"},
    "coat": {"condition": "cl"},
}


class Experiment(NamedTuple):
    """A row of the table. Its rates are means over `protocols`."""

    title: str
    study: str
    protocols: list[dict[str, Any]]


def list_experiments(split: str) -> Iterator[Experiment]:
    subjects = CASIA_B_SUBJECTS[split]
    [other_subjects] = set(CASIA_B_SUBJECTS.values()) - {subjects}
    protocols = []
    for view in CASIA_B_VIEWS:
        selector = {"subject": subjects, "view": sorted(set(CASIA_B_VIEWS) - {view})}
        gallery = CASIA_B_GALLERY | {"subject": subjects, "view": view}
        probes = {name: labels | selector for name, labels in CASIA_B_PROBES.items()}
        protocols.append({"gallery": gallery, "probes": probes})
    yield Experiment("CASIA-B, no training subjects: normal, bag, coat", "casia-b-gei", protocols)

    protocol = {"gallery": CASIA_B_GALLERY, "probes": CASIA_B_PROBES, "views": "different"}
    protocols = [protocol | {"training_subjects": other_subjects}]
    yield Experiment("CASIA-B, ten training subjects: normal, bag, coat", "casia-b-gei", protocols)

    selector = {"subject": CASIA_C_SUBJECTS[split]}
    gallery = selector | {"condition": "fn", "take": "00..01"}
    protocols = [{"gallery": gallery, "probes": {"bag": selector | {"condition": "fb"}}}]
    yield Experiment("CASIA-C with a bag", "casia-c", protocols)

    if split == "validation":
        probes = {"indoors": {"condition": "d4"}, "clothes": {"condition": "d3"}}
        protocols = [{"gallery": {"condition": "d1"}, "probes": probes}]
        yield Experiment("KTH, enrolled outdoors: indoors, other clothes", "kth", protocols)
        return
    probes = {"45": {"view": "45", "take": [2, 4]}}
    protocols = [{"gallery": {"take": [1, 3]}, "probes": probes, "views": "same"}]
    yield Experiment("CASIA-A at 45°, opposite direction", "casia-a", protocols)
    probes = {name: {"condition": name} for name in "ABCDEFG"}
    protocols = [{"gallery": {"condition": "Gal"}, "probes": probes, "unenrolled": "miss"}]
    yield Experiment("USF, mean of A to G", "usf", protocols)


def compute_rates(experiment: Experiment, results_directory: Path) -> dict[str, list[float]]:
    """Compute each method's rank-1 rate in percent on each probe set."""
    cache = results_directory / experiment.study / "cache"
    store = FeatureStore(
        sorted(cache.glob("features/default/*.h5")), sorted(cache.glob("silhouettes/*.h5"))
    )
    rates = defaultdict(list)
    for settings in experiment.protocols:
        protocol = Protocol.parse(settings, "protocol")
        outcomes = evaluate_methods(store, store.ids, store.usable, protocol, METHODS)
        scores = score_experiment("", outcomes, protocol.probes, protocol.unenrolled)
        for _, label, probe_set, metric, value, *_ in list_metric_rows([scores]):
            if metric == "rank1":
                rates[label, probe_set].append(100 * value)
    probe_sets = experiment.protocols[0]["probes"]
    means = {label: [np.mean(rates[label, name]) for name in probe_sets] for label in METHODS}
    if experiment.study == "usf":
        return {label: [np.mean(values)] for label, values in means.items()}
    return means


def measure_cpu_milliseconds(function: Callable[[], object], repeats: int = 20) -> float:
    function()
    start = time.process_time()
    for _ in range(repeats):
        function()
    return 1000 * (time.process_time() - start) / repeats


def print_speed() -> None:
    sequence, method = clean(enumerate(walk(1))), create("pretrained")
    milliseconds = measure_cpu_milliseconds(lambda: generate_samples(range(20), 0), 3)
    print(f"Generating walks and GEIs: {20_000 * WALKS_PER_SUBJECT / milliseconds:.0f} a second")
    print(f"Loading the weights: {measure_cpu_milliseconds(load_prior.__wrapped__):.1f} ms")
    milliseconds = measure_cpu_milliseconds(
        lambda: method.transform(Templates.from_sequences([[sequence]]))
    )
    print(f"Embedding one walk of {len(sequence)} cleaned frames: {milliseconds:.1f} ms")
    geis = Templates.from_sequences([[sequence]]).mean("gei").repeat(500, axis=0)
    milliseconds = measure_cpu_milliseconds(lambda: method.transform(geis), 3) / len(geis)
    print(f"Embedding GEIs in a batch: {milliseconds:.2f} ms each")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="?", help="without it, only speed is measured")
    parser.add_argument("--split", choices=list(CASIA_B_SUBJECTS), default="validation")
    options = parser.parse_args()
    if not options.results:
        print_speed()
        return
    print("| Data |", " | ".join(METHODS), "|\n|" + " --- |" * (1 + len(METHODS)))
    for experiment in list_experiments(options.split):
        rates = compute_rates(experiment, options.results)
        cells = [", ".join(f"{rate:.1f}" for rate in values) for values in rates.values()]
        print("|", " | ".join([experiment.title, *cells]), "|", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
