from dataclasses import dataclass
from itertools import product

import numpy as np
import pytest

from gaitpipe.datasets.sequences import Frame, SequenceId
from gaitpipe.evaluation.distances import open_outcomes
from gaitpipe.evaluation.experiment import evaluate_methods
from gaitpipe.evaluation.protocols import Protocol
from gaitpipe.features.settings import Features
from gaitpipe.features.store import FeatureStore, write_features
from gaitpipe.methods.gei_nn import GeiNearestNeighbour
from gaitpipe.methods.registry import create
from gaitpipe.silhouettes.precomputed import clean_images
from gaitpipe.silhouettes.records import summarise_passes
from gaitpipe.stages import train, tune

PROTOCOL = {
    "training_subjects": "half",
    "swap": True,
    "gallery": {"take": "1..2"},
    "probes": {"normal": {"take": "3"}},
}


@pytest.fixture(scope="module")
def features(tmp_path_factory):
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("store") / "features.h5"
    patterns, results = rng.integers(60, size=(36, 12, 8)), []
    for subject, take in product(range(36), "123"):
        pixels = np.pad(patterns[subject] + rng.integers(190, size=(12, 8)), 2).astype(np.uint8)
        id = SequenceId(str(subject), "", take, "")
        results.append(summarise_passes(id, [clean_images([Frame(0, pixels)])]))
    write_features(path, results, Features())
    return [path]


def run_stages(directory, features, name, checkpoints=None, **fields):
    method = {"label": "m", "method": name, "settings": {}, "sweep": {}, "point": {}} | fields
    choices = [directory / "choices.json"] if "tune" in method else []
    if choices:
        tune.run(features, [], [], choices[0], PROTOCOL, method)
    outputs = directory / "models.h5", directory / "distances.h5"
    train.run(features, [], [], choices, *outputs, PROTOCOL, method, checkpoints)
    return open_outcomes(outputs[1])


def test_the_stage_and_the_library_give_the_same_distances(tmp_path, features):
    store, methods = FeatureStore(features), {"m": create("gei-lda")}
    [expected] = evaluate_methods(store, store.ids, store.usable, Protocol(**PROTOCOL), methods)
    with run_stages(tmp_path, features, "gei-lda") as [outcome]:
        for trial, reference in zip(outcome.trials, expected.trials, strict=True):
            np.testing.assert_array_equal(trial.distances[:], reference.distances)


def test_each_fit_takes_its_best_candidate_and_keeps_the_scores(tmp_path, features):
    with run_stages(tmp_path, features, "gei-lda", tune={"components": [1, 10]}) as [outcome]:
        assert len(outcome.tuning) == 2
        for settings, (first, second) in zip(outcome.settings, outcome.tuning, strict=True):
            assert first["score"] != second["score"]
            assert settings["components"] == (1 if first["score"] > second["score"] else 10)


def test_every_fit_of_a_sweep_has_its_own_checkpoint_path(tmp_path, features, monkeypatch):
    paths = []

    @dataclass(kw_only=True, eq=False)
    class Recorder(GeiNearestNeighbour):
        steps: int = 0

        def learn(self, templates, subjects):
            paths.append(self.checkpoint_path)

    monkeypatch.setattr(train, "create_method", lambda run, **settings: Recorder(**settings))
    fields = {"sweep": {"steps": [1, 2]}, "point": {"features.size": "32x22"}}
    with run_stages(tmp_path, features, "", str(tmp_path / "checkpoints"), **fields) as outcomes:
        assert outcomes[1].label == "m[features.size=32x22;steps=2]"
    assert len(set(paths)) == 4
    assert {path.parent for path in paths} == {tmp_path / "checkpoints"}
