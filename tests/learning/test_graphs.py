import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

from gaitpipe.learning import graphs

POINTS = np.random.default_rng(0).standard_normal((12, 3))
SQUARED = cdist(POINTS, POINTS, "sqeuclidean")


def test_nearest_pairs_agree_with_scikit_learn():
    directed = kneighbors_graph(POINTS, 3).toarray() > 0
    assert_array_equal(
        graphs.mask_nearest_pairs(SQUARED, graphs.mask_all_pairs(12), 3), directed | directed.T
    )


def test_class_pairs_partition_all_pairs_by_label():
    within, between = graphs.mask_class_pairs(np.array(["b", "a", "b"]))
    assert_array_equal(within, [[0, 0, 1], [0, 0, 0], [1, 0, 0]])
    assert_array_equal(between, [[0, 1, 0], [1, 0, 1], [0, 1, 0]])


def test_excess_neighbours_stay_within_class():
    within = graphs.mask_class_pairs(np.arange(12) // 3)[0]
    assert_array_equal(graphs.mask_nearest_pairs(SQUARED, within, 50), within)


def test_tied_neighbours_are_all_included():
    assert graphs.mask_nearest_pairs(np.ones((4, 4)), graphs.mask_all_pairs(4), 1).sum() == 12


def test_heat_weights_follow_formula_at_any_scale():
    pairs = graphs.mask_class_pairs(np.arange(12) // 3)[0]
    expected = np.exp(-SQUARED / (2 * SQUARED[pairs].mean())) * pairs
    assert_allclose(graphs.compute_heat_weights(1e6 * SQUARED, pairs, width=2), expected)


def test_coincident_samples_have_unit_heat_weight():
    assert_array_equal(
        graphs.compute_heat_weights(np.zeros((3, 3)), graphs.mask_all_pairs(3)), 1 - np.eye(3)
    )


def test_signed_codes_become_symmetric_magnitudes():
    assert_array_equal(graphs.symmetrise_codes(np.array([[0, -3], [1, 0]])), [[0, 2], [2, 0]])


def test_sample_of_many_classes_keeps_several_samples_per_class():
    labels = np.arange(6000) // 10
    nodes = graphs.sample_indices(labels, 200)
    assert len(set(nodes)) == 200
    assert np.median(np.unique(labels[nodes], return_counts=True)[1]) >= 7
    assert_array_equal(graphs.sample_indices(labels, 200), nodes)


def test_sample_of_singleton_classes_reaches_limit():
    assert len(set(graphs.sample_indices(np.arange(500), 200))) == 200
