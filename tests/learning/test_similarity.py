import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag, eigh
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from gaitpipe.learning.embedding import compute_graph_scatters
from gaitpipe.learning.similarity import (
    SampleGraph,
    align_sets,
    estimate_penalty,
    project_onto_simplex,
    solve_similarity,
)

SETTINGS = {"block_count": 2, "dimensions": 3, "neighbour_count": 3, "ridge": 0.1, "iterations": 12}


def make_problem(seed, counts=(25, 31)):
    generator = np.random.default_rng(seed)
    samples = [generator.standard_normal((count, 6)) for count in counts]
    graphs = [(np.exp(-cdist(points, points)) - np.eye(len(points))) for points in samples]
    return samples, graphs, generator.random(counts)


def align_dense(samples, graphs, distances, **settings):
    first, second = (
        SampleGraph(points, *compute_graph_scatters(points, graph))
        for points, graph in zip(samples, graphs, strict=True)
    )
    actual = align_sets(first, second, distances, **SETTINGS | settings)
    return actual._replace(similarity=actual.similarity.toarray())


def test_simplex_projection_agrees_with_general_solver():
    for point in np.random.default_rng(0).standard_normal((5, 7)):
        solution = minimize(
            lambda x, point=point: ((x - point) ** 2).sum(),
            np.full(7, 1 / 7),
            bounds=[(0, 1)] * 7,
            constraints={"type": "eq", "fun": lambda x: x.sum() - 1},
            tol=1e-12,
        )
        assert_allclose(project_onto_simplex(point[None]).toarray()[0], solution.x, atol=1e-5)


def test_penalty_leaves_expected_neighbour_count():
    distances = (np.arange(9)[:, None] + np.arange(9)) % 9.0
    similarity, _ = solve_similarity(distances, estimate_penalty(distances, 4))
    assert_allclose(similarity.toarray()[0], [0.4, 0.3, 0.2, 0.1, 0, 0, 0, 0, 0], atol=1e-12)


def test_first_projection_solves_eigenproblem_of_block_graph():
    samples, graphs, distances = make_problem(0)
    actual = align_dense(samples, graphs, distances, iterations=1, learn_similarity=False)
    graph = np.block([[graphs[0], actual.similarity], [actual.similarity.T, graphs[1]]])
    stacked, degrees = block_diag(*samples), np.diag(graph.sum(axis=1))
    constraint = stacked.T @ degrees @ stacked
    ridge = 0.1 * np.trace(constraint) / 12
    values, vectors = eigh(stacked.T @ (degrees - graph) @ stacked + ridge * np.eye(12), constraint)
    projection = vectors[:, :3]
    scaled = projection / np.sqrt(values[:3])
    assert_allclose(abs(np.vstack(actual.projections)), abs(scaled), rtol=1e-2, atol=1e-4)

    locality = (graph * cdist(*[stacked @ projection] * 2, "sqeuclidean")).sum() / 2
    squares = (projection.reshape(2, 2, -1) ** 2).sum(axis=(0, 2))
    expected = locality + ridge / 2 * (squares / actual.weights).sum()
    assert actual.objectives[0] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("learn", [True, False])
@pytest.mark.parametrize("seed", range(5))
def test_objective_never_increases(seed, learn):
    objectives = align_dense(*make_problem(seed), learn_similarity=learn).objectives
    assert (np.diff(objectives) <= 1e-7 * objectives[0]).all()
    assert objectives[-1] < objectives[0]


def test_permuting_either_set_only_permutes_similarity():
    samples, graphs, distances = make_problem(1)
    orders = [np.random.default_rng(2).permutation(len(points)) for points in samples]
    original = align_dense(samples, graphs, distances)
    shuffled = align_dense(
        [points[order] for points, order in zip(samples, orders, strict=True)],
        [graph[np.ix_(order, order)] for graph, order in zip(graphs, orders, strict=True)],
        distances[np.ix_(*orders)],
    )
    assert_allclose(shuffled.projections, original.projections, atol=1e-8)
    assert_allclose(shuffled.similarity, original.similarity[np.ix_(*orders)], atol=1e-8)


def test_learning_corrects_noisy_similarity():
    generator = np.random.default_rng(0)
    first = generator.standard_normal((60, 4))
    second = first @ np.linalg.qr(generator.standard_normal((4, 4)))[0]
    noisy_distances = cdist(first, first + generator.standard_normal(first.shape), "sqeuclidean")
    problem = [first, second], [np.zeros((60, 60))] * 2, noisy_distances
    fixed, learned = (
        align_dense(*problem, dimensions=4, learn_similarity=learn).similarity.argmax(axis=1)
        for learn in (False, True)
    )
    assert np.mean(fixed == np.arange(60)) < 0.4
    assert np.mean(learned == np.arange(60)) > 0.9
