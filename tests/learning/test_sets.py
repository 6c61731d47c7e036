import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from gaitpipe.learning import sets


def average_nearest(distances):
    return (distances.min(axis=0).mean() + distances.min(axis=1).mean()) / 2


@pytest.mark.parametrize(
    ("function", "reduce"),
    [(sets.compute_minimum_distances, np.min), (sets.compute_chamfer_distances, average_nearest)],
)
def test_set_distances_follow_formulas(function, reduce, monkeypatch):
    monkeypatch.setattr(sets, "_MEMBERS_PER_BLOCK", 3)
    generator = np.random.default_rng(0)
    first = sets.make_ragged_array(generator.random((size, 5)) for size in (1, 4, 2, 2, 3))
    second = sets.make_ragged_array(generator.random((size, 5)) for size in (3, 1, 5))
    expected = [[reduce(cdist(a, b)) for b in second] for a in first]
    assert_allclose(function(first, second), expected, rtol=1e-6)


def test_sets_of_equal_size_stay_ragged():
    assert sets.make_ragged_array(np.zeros((3, 2, 5))).shape == (3,)
