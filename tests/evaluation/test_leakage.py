"""No method learns from a probe, in the code that studies run methods with."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.evaluation.matching import Matcher
from gaitpipe.evaluation.protocols import Protocol
from gaitpipe.evaluation.trials import make_splits
from gaitpipe.evaluation.tuning import (
    cross_validate,
    expand_grid,
    make_inner_splits,
    select_best_settings,
)
from gaitpipe.features.sources import FeatureArrays
from gaitpipe.methods.base import Method
from gaitpipe.methods.models import load_model, save_model
from gaitpipe.methods.registry import METHODS, create

SUBJECT_COUNT = 16
IDS = [
    SequenceId(f"{subject:02}", "nm", take, view)
    for subject, take, view in product(range(SUBJECT_COUNT), "1234", ("072", "090"))
]
PROTOCOL = Protocol(
    gallery={"take": "1..2"},
    probes={"normal": {"take": "3..4"}},
    views="different",
    training_subjects="half",
)
NAMES = [
    name for name in METHODS if name not in ("external", "gaitbase") and not name.startswith("gge-")
]


def make_features(seed=0):
    """Smooth patterns that differ more between subjects than between a subject's sequences."""
    rng = np.random.default_rng(seed)
    shapes = {"gei": (32, 24), "phases": (6, 32, 24), "tensors": (8, 6, 4), "curves": (13, 12)}
    stacks = {}
    for name, shape in shapes.items():
        patterns = np.repeat(
            rng.random((SUBJECT_COUNT, 1, *shape)), len(IDS) // SUBJECT_COUNT, axis=0
        )
        noisy = 0.8 * patterns + 0.2 * rng.random(patterns.shape)
        stacks[name] = gaussian_filter(noisy, 0.7, axes=(-2, -1))
    return stacks | {"cycle_geis": stacks["gei"]}


def make_matcher(stacks, ids=IDS):
    return Matcher(FeatureArrays(stacks), ids, np.ones(len(ids), bool), PROTOCOL)


def run_first_trial(name, stacks, usable=True):
    matcher, splits = make_matcher(stacks), make_splits(PROTOCOL, IDS)
    matcher.usable &= usable
    method = matcher.fit(create(name), splits[0].training)
    return next(matcher.run_trials(method, splits))


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_other_probes_leave_a_probes_distances_alone(name):
    stacks, noise = make_features(), make_features(seed=1)
    probes = [row for (row,) in make_splits(PROTOCOL, IDS)[0].probes]
    others = np.isin(np.arange(len(IDS)), probes[2:])
    changed = {key: stack.copy() for key, stack in stacks.items()}
    for key, stack in changed.items():
        stack[others] = 1 - noise[key][others]

    expected = run_first_trial(name, stacks).distances
    altered, removed = run_first_trial(name, changed), run_first_trial(name, stacks, usable=~others)
    assert np.isfinite(expected).all()
    assert not np.allclose(altered.distances[2:], expected[2:])
    assert np.isnan(removed.distances[2:]).all()
    for trial in (altered, removed):
        np.testing.assert_allclose(trial.distances[:2], expected[:2], atol=1e-4 * np.ptp(expected))


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_shuffled_labels_give_chance(name):
    def compute_rank1(stacks):
        trial = run_first_trial(name, stacks)
        return np.mean(trial.gallery[trial.distances.argmin(axis=1), 0] == trial.probes[:, 0])

    stacks, order = make_features(), np.random.default_rng(0).permutation(len(IDS))
    shuffled = compute_rank1({key: stack[order] for key, stack in stacks.items()})
    # Chance is 1/8, and 32 guesses pass 0.35 less than once in a thousand times.
    assert shuffled < 0.35 < compute_rank1(stacks)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_a_saved_model_gives_the_same_distances(name, tmp_path):
    matcher, [split, _] = make_matcher(make_features()), make_splits(PROTOCOL, IDS)
    method = matcher.fit(create(name), split.training)
    probes, gallery = matcher.get_templates(split.probes), matcher.get_templates(split.gallery)
    save_model(method, tmp_path / "model.h5")
    np.testing.assert_allclose(
        load_model(tmp_path / "model.h5").distances(probes, gallery),
        method.distances(probes, gallery),
        rtol=1e-4,
    )


@dataclass(kw_only=True, eq=False)
class Spy(Method):
    pixels: int = 1
    embedded_rows: set = field(default_factory=set)

    def learn(self, templates, subjects):
        self.embed(templates)

    def embed(self, templates):
        self.embedded_rows.update(row for members in templates.members for row in members)
        return templates.mean("gei").reshape(len(templates), -1)[:, : self.pixels]

    @classmethod
    def validate_params(cls, settings):
        return settings


@pytest.mark.parametrize("training_subjects", ["half", None])
def test_tuning_finds_the_better_setting_from_the_training_set_alone(training_subjects):
    protocol = Protocol(**PROTOCOL.model_dump() | {"training_subjects": training_subjects})
    training, spy = make_splits(protocol, IDS)[0].training, Spy()
    folds = make_inner_splits(protocol, IDS, training)
    grid = expand_grid({"pixels": [1, 500]})
    candidates = cross_validate(spy, grid, folds, make_matcher(make_features()))
    assert select_best_settings(candidates) == {"pixels": 500}
    assert spy.embedded_rows == {row for (row,) in training}


@pytest.mark.parametrize(("rank_by", "expected_rank"), [("subject", 2), ("template", 4)])
def test_tuning_ranks_a_probe_as_scoring_does(rank_by, expected_rank):
    ids = [SequenceId(subject, "nm", str(take), "") for take, subject in enumerate("aaabb")]
    geis = np.reshape([0.1, 0.1, 0.1, 0.9, 0.2], (5, 1, 1, 1))
    protocol = Protocol(gallery={"take": "0..3"}, probes={"all": {"take": "4"}}, rank_by=rank_by)
    matcher = Matcher(FeatureArrays({"gei": geis}), ids, np.ones(5, bool), protocol)
    [candidate] = cross_validate(Spy(), [{}], make_splits(protocol, ids), matcher)
    assert candidate["score"] == 1 / expected_rank
