from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import eigh, subspace_angles
from scipy.spatial.distance import cdist

from gaitpipe.learning import graphs
from gaitpipe.learning.tensors import fit_tensor_lpp, project_tensors

shapes = st.lists(st.integers(1, 5), min_size=1, max_size=4)


def make_problem(shape, seed=0):
    generator = np.random.default_rng(seed)
    labels = np.arange(24) // 4
    tensors = (
        generator.standard_normal((24, *shape)) + generator.standard_normal((6, *shape))[labels]
    )
    weights = (
        graphs.symmetrise_codes(generator.random((24, 24))) * graphs.mask_class_pairs(labels)[0]
    )
    return tensors - tensors.mean(axis=0), weights


def compute_naive_scatters(unfolded, weights):
    """Compute the paper's H₁ / 2 and H₂ from each tensor's mode unfolding."""
    pairs = [(w, unfolded[i] - unfolded[j]) for (i, j), w in np.ndenumerate(weights)]
    degrees = zip(weights.sum(axis=1), unfolded, strict=True)
    return sum(w * d @ d.T for w, d in pairs) / 2, sum(d * y @ y.T for d, y in degrees)


@given(shapes)
def test_projection_equals_kronecker_product_of_factors(shape):
    tensors = make_problem(shape)[0]
    factors = [np.random.default_rng(side).random((side, 2)) for side in shape]
    expected = tensors.reshape(24, -1) @ reduce(np.kron, factors)
    assert_allclose(
        project_tensors(tensors, factors), expected.reshape(24, *[2] * len(shape)), atol=1e-12
    )


def test_vectors_give_locality_preserving_projection():
    vectors, weights = make_problem([7])
    expected = eigh(*compute_naive_scatters(vectors[..., None], weights))[1][:, :3]
    [actual], _ = fit_tensor_lpp(vectors, weights, [3])
    assert_allclose(subspace_angles(actual, expected), 0, atol=1e-4)


def test_converged_factors_solve_their_eigenproblems():
    tensors, weights = make_problem([6, 5, 4])
    factors, _ = fit_tensor_lpp(tensors, weights, [3, 2, 2], iterations=300, tolerance=1e-12)
    for mode, output_subscripts in enumerate(("nayz", "nbxz", "ncxy")):
        fixed_modes = [i for i in range(3) if i != mode]
        subscripts = ",".join(["nabc", *(("ax", "by", "cz")[i] for i in fixed_modes)])
        unfolded = np.einsum(
            f"{subscripts}->{output_subscripts}", tensors, *(factors[i] for i in fixed_modes)
        )
        scatters = compute_naive_scatters(unfolded.reshape(*unfolded.shape[:2], -1), weights)
        expected = eigh(*scatters)[1][:, : factors[mode].shape[1]]
        assert_allclose(subspace_angles(factors[mode], expected), 0, atol=1e-3)


def test_objective_follows_formula():
    tensors, weights = make_problem([5, 4, 3])
    factors, objectives = fit_tensor_lpp(tensors, weights, [3, 2, 2], ridge=0.5)
    original, projected = tensors.reshape(24, -1), project_tensors(tensors, factors).reshape(24, -1)
    costs = [
        (weights * cdist(rows, rows, "sqeuclidean")).sum() / 2 for rows in (original, projected)
    ]
    penalty = 0.5 * costs[0] / 60 * np.prod([np.square(factor).sum() for factor in factors])
    denominator = weights.sum(axis=1) @ np.square(projected).sum(axis=1)
    assert objectives[-1] == pytest.approx((costs[1] + penalty) / denominator)


@given(shapes, st.integers(1, 6), st.sampled_from([0, 0.1, 3]), st.integers(0, 999))
def test_objective_never_increases(shape, rank, ridge, seed):
    tensors, weights = make_problem(shape, seed)
    objectives = fit_tensor_lpp(tensors, weights, [rank] * len(shape), ridge, tolerance=0)[1]
    assert (np.diff(objectives) < 1e-4 * objectives[0]).all()


def test_planted_directions_are_recovered_in_few_iterations():
    generator = np.random.default_rng(0)
    labels, vertical, horizontal = np.arange(60) // 5, generator.random(6), generator.random(5)
    signal = 9 * (labels - 5.5)[:, None, None] * np.outer(vertical, horizontal)
    weights = 1.0 * graphs.mask_class_pairs(labels)[0]
    noisy = signal + generator.standard_normal(signal.shape)
    factors, objectives = fit_tensor_lpp(noisy, weights, [1, 1], ridge=10, iterations=50)
    assert len(objectives) < 10
    for factor, planted in zip(factors, (vertical, horizontal), strict=True):
        assert subspace_angles(factor, planted[:, None]) < 0.1
