import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gaitpipe.errors import GaitpipeError, UnsupportedDataError
from gaitpipe.features.templates import Templates
from gaitpipe.methods import tlpp
from gaitpipe.methods.tlpp import TensorLpp
from tests.support.image_sets import make_image_sets

SHAPE = (12, 9, 4)
TRAINING, SUBJECTS = make_image_sets(takes=3, seed=1, shape=SHAPE)
PROBES, PROBE_SUBJECTS = make_image_sets(takes=3, seed=2, shape=SHAPE)

for_each_solver = pytest.mark.parametrize("solver", ["eigen", "spectral-regression"])


@for_each_solver
@pytest.mark.parametrize("supervised", [True, False])
@pytest.mark.parametrize("shape", [(20,), (12, 9), SHAPE, (9, 8, 3, 2)])
def test_tensors_of_any_order_are_identified(solver, supervised, shape):
    method = TensorLpp(solver=solver, supervised=supervised).fit(
        *make_image_sets(3, 1, shape=shape)
    )
    assert method.score(*make_image_sets(3, 2, shape=shape)) == 1


@for_each_solver
def test_labels_matter_only_if_supervised(solver):
    def compute_distances(supervised, subjects):
        method = TensorLpp(solver=solver, supervised=supervised).fit(TRAINING, subjects)
        return method.distances(PROBES, TRAINING)

    assert_array_equal(
        compute_distances(False, SUBJECTS), compute_distances(False, np.roll(SUBJECTS, 1))
    )
    assert not np.allclose(
        compute_distances(True, SUBJECTS), compute_distances(True, np.roll(SUBJECTS, 1))
    )


@pytest.mark.parametrize(("ranks", "size"), [(None, 4 * 3), ([2, 3, 4], 24), ([99, 1, 1], 12)])
def test_ranks_set_embedding_size(ranks, size):
    assert TensorLpp(ranks=ranks).fit(TRAINING, SUBJECTS).compute_embeddings(PROBES)[0].shape == (
        2,
        size,
    )


def test_spectral_regression_keeps_one_direction_fewer_than_subjects():
    method = TensorLpp(solver="spectral-regression").fit(TRAINING, SUBJECTS)
    assert method.compute_embeddings(PROBES)[0].shape == (2, 5)
    assert not method.compute_diagnostics(PROBES, TRAINING)


def test_diagnostics_hold_decreasing_objective():
    objectives = (
        TensorLpp().fit(TRAINING, SUBJECTS).compute_diagnostics(PROBES, TRAINING)["convergence"]
    )
    assert objectives[-1] < objectives[0]
    assert (np.diff(objectives) < 1e-4).all()


@for_each_solver
def test_coincident_and_isolated_tensors_give_finite_distances(solver):
    first_tensors = [stack[:1] for stack in TRAINING[::3].sets("tensors")]
    stacks = [first_tensors[0], *(stack.repeat(3, axis=0) for stack in first_tensors[1:])]
    training = Templates.from_features({"tensors": stacks})
    method = TensorLpp(solver=solver).fit(training, SUBJECTS[::3])
    assert np.isfinite(method.distances(PROBES, training)).all()
    assert method.score(training, SUBJECTS[::3]) == 1


@for_each_solver
def test_degenerate_training_sets_are_refused(solver):
    with pytest.raises(UnsupportedDataError, match="two half cycles"):
        TensorLpp(solver=solver).fit(*make_image_sets(1, 1, sizes=[1]))
    with pytest.raises(UnsupportedDataError, match="tensors that differ"):
        TensorLpp(solver=solver).fit(
            Templates.from_features({"tensors": np.ones((2, 3, 4, 4))}), [0, 1]
        )


def test_mismatched_shapes_are_refused():
    with pytest.raises(GaitpipeError, match=r"ranks is \[2, 2\].* need 3"):
        TensorLpp(ranks=(2, 2)).fit(TRAINING, SUBJECTS)
    with pytest.raises(GaitpipeError, match=r"\(12, 9, 4\)"):
        TensorLpp().fit(TRAINING, SUBJECTS).compute_embeddings(
            make_image_sets(1, 1, shape=(12, 9, 1))[0]
        )


def test_large_training_set_is_sampled(monkeypatch):
    monkeypatch.setattr(tlpp, "_MAX_NODES", 60)
    monkeypatch.setattr(tlpp, "_TEMPLATES_PER_BLOCK", 7)
    assert TensorLpp().fit(*make_image_sets(15, 1, shape=SHAPE)).score(PROBES, PROBE_SUBJECTS) == 1
