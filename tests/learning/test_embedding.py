import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import eig, subspace_angles
from scipy.sparse.csgraph import laplacian
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.manifold import spectral_embedding

from gaitpipe.learning import embedding, graphs

GENERATOR = np.random.default_rng(0)
LABELS = np.repeat(np.arange(4), [5, 9, 7, 9])
SAMPLES = GENERATOR.standard_normal((30, 6)) + 2 * GENERATOR.standard_normal((4, 6))[LABELS]
SAMPLES -= SAMPLES.mean(axis=0)
WEIGHTS = graphs.symmetrise_codes(GENERATOR.random((30, 30)) ** 8) * graphs.mask_all_pairs(30)


def test_eigensolver_agrees_with_qz_algorithm_on_indefinite_gain():
    gain, cost = np.diag([3.0, -9, 1, 2, -1, 0]), SAMPLES.T @ SAMPLES
    regularised = cost + 0.5 * np.trace(cost) / 6 * np.eye(6)
    values, vectors = embedding.solve_eigenproblem(gain, cost, 3, ridge=0.5)
    assert_allclose(values, np.sort(eig(gain, regularised)[0].real)[:2:-1])
    assert_allclose(gain @ vectors, regularised @ vectors * values, atol=1e-12)
    assert_allclose(vectors.T @ regularised @ vectors, np.eye(3), atol=1e-12)
    assert (vectors.max(axis=0) > -vectors.min(axis=0)).all()


@pytest.mark.parametrize("cost", [np.zeros((3, 3)), np.ones((3, 3), np.float32)])
def test_singular_cost_gives_full_rank_vectors(cost):
    vectors = embedding.solve_eigenproblem(np.eye(3), cost, 9)[1]
    assert np.linalg.matrix_rank(vectors) == 3


def test_graph_scatters_match_degree_and_laplacian_formulas():
    degree_scatter, cost = embedding.compute_graph_scatters(SAMPLES, WEIGHTS)
    assert_allclose(degree_scatter, SAMPLES.T @ np.diag(WEIGHTS.sum(axis=1)) @ SAMPLES)
    assert_allclose(cost, SAMPLES.T @ laplacian(WEIGHTS) @ SAMPLES)


def test_class_scatters_give_scikit_learn_discriminants():
    actual = embedding.solve_eigenproblem(*embedding.compute_class_scatters(SAMPLES, LABELS), 3)[1]
    expected = LinearDiscriminantAnalysis().fit(SAMPLES, LABELS).scalings_
    assert_allclose(abs(actual / actual[0]), abs(expected / expected[0]), rtol=5e-3)


def test_class_scatters_are_graph_scatters():
    weights = (LABELS[:, None] == LABELS) / np.bincount(LABELS)[LABELS]
    between, within = embedding.compute_class_scatters(SAMPLES, LABELS)
    assert_allclose(embedding.compute_graph_scatters(SAMPLES, weights), [between + within, within])


def test_whitening_preserves_span():
    directions, scatter = SAMPLES[:2].T, SAMPLES.T @ SAMPLES
    actual = embedding.whiten_directions(directions, scatter)
    assert_allclose(actual.T @ scatter @ actual, np.eye(2), atol=1e-12)
    assert_allclose(subspace_angles(actual, directions), 0, atol=1e-7)


def test_spectral_regression_is_ridge_regression_on_laplacian_eigenmap():
    responses = spectral_embedding(WEIGHTS, n_components=3, random_state=0)
    alpha = 0.5 * np.square(SAMPLES).sum(axis=1).mean()
    expected = Ridge(alpha, fit_intercept=False).fit(SAMPLES, responses).coef_.T
    actual = embedding.fit_spectral_regression(SAMPLES, WEIGHTS, 3, ridge=0.5)
    assert_allclose(abs(actual), abs(expected), atol=1e-5)


def test_responses_separate_every_component_of_disconnected_graph():
    responses = embedding.compute_graph_responses(1.0 * graphs.mask_class_pairs(LABELS)[0], count=1)
    assert np.linalg.matrix_rank(responses) == 3
    for label in range(4):
        assert_allclose(responses[label == LABELS].std(axis=0), 0, atol=1e-9)
