import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import LassoLars

from gaitpipe.learning.graphs import mask_all_pairs, mask_class_pairs
from gaitpipe.learning.lasso import compute_lasso_codes


def make_unit_samples(count, dimensions, seed, offset=1.0):
    samples = offset + np.random.default_rng(seed).standard_normal((count, dimensions))
    return samples / np.linalg.norm(samples, axis=1, keepdims=True)


def assert_optimal(samples, allowed, penalty):
    """Check the KKT conditions, which hold even if the solution is not unique."""
    codes = compute_lasso_codes(samples @ samples.T, allowed, penalty)
    correlations = (samples - codes @ samples) @ samples.T
    is_active = abs(codes) > 1e-9
    assert not codes[~allowed].any()
    assert abs(correlations[allowed]).max() <= penalty + 1e-6
    assert_allclose(correlations[is_active], penalty * np.sign(codes[is_active]), atol=1e-6)


@pytest.mark.parametrize("penalty", [0.01, 0.1])
@pytest.mark.slow
def test_codes_agree_with_scikit_learn(penalty):
    samples, allowed = make_unit_samples(24, 15, 0), mask_class_pairs(np.arange(24) // 4)[1]
    lasso = LassoLars(penalty / 15, fit_intercept=False)
    codes = compute_lasso_codes(samples @ samples.T, allowed, penalty)
    for sample, atoms, code in zip(samples, allowed, codes, strict=True):
        assert_allclose(code[atoms], lasso.fit(samples[atoms].T, sample).coef_, atol=1e-4)


@given(
    st.integers(2, 40),
    st.integers(1, 20),
    st.integers(0, 999),
    st.sampled_from([0, 1, 30]),
    st.sampled_from([1e-4, 0.02, 0.5]),
)
def test_codes_are_optimal(count, dimensions, seed, offset, penalty):
    assert_optimal(
        make_unit_samples(count, dimensions, seed, offset), mask_all_pairs(count), penalty
    )


@given(st.integers(0, 999))
def test_duplicate_opposite_and_zero_samples_have_optimal_codes(seed):
    samples = make_unit_samples(12, 6, seed)
    samples = np.vstack([samples, samples[:4], -samples[2:6], np.zeros((1, 6))])
    assert_optimal(samples, mask_class_pairs(np.arange(21) % 4)[1], 0.01)


def test_tied_samples_have_optimal_codes():
    corners = np.eye(9) - 1 / 9
    assert_optimal(corners / np.linalg.norm(corners[0]), mask_all_pairs(9), 0.01)


def test_sample_without_atoms_has_zero_code():
    assert not compute_lasso_codes(np.ones((3, 3)), np.zeros((3, 3), bool), 0.1).any()


def test_code_is_limited_to_256_atoms():
    samples, allowed = make_unit_samples(400, 350, 0, offset=0), np.zeros((400, 400), bool)
    allowed[0, 1:] = True
    code = compute_lasso_codes(samples @ samples.T, allowed, 1e-5)[0]
    correlations = abs(samples @ (samples[0] - code @ samples))
    assert np.count_nonzero(code) == 256
    assert_allclose(correlations[code != 0], correlations[1:].max())
