import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA, KernelPCA

from gaitpipe.learning import pca


def make_samples(count, dimensions):
    generator = np.random.default_rng(0)
    return 5 + generator.standard_normal((count, dimensions)) / np.arange(1, dimensions + 1)


def assert_agrees_with_scikit_learn(rows, count, tolerance):
    mean, axes, variances = pca.compute_principal_axes(rows, count)
    expected = PCA(count, svd_solver="full").fit(rows)
    assert_allclose(mean, expected.mean_)
    assert_allclose(axes, expected.components_.T, atol=tolerance)
    assert_allclose(variances, expected.explained_variance_, rtol=tolerance)


@pytest.mark.parametrize("shape", [(40, 9), (9, 40)])
def test_axes_agree_with_scikit_learn(shape):
    assert_agrees_with_scikit_learn(make_samples(*shape), 5, 1e-9)


def test_subspace_iteration_finds_leading_axes(monkeypatch):
    monkeypatch.setattr(pca, "_MAX_EXACT_SIZE", 10)
    assert_agrees_with_scikit_learn(make_samples(300, 200), 5, 1e-4)


def test_axis_count_is_limited_by_rank():
    rows = np.float32(make_samples(4, 30)).repeat(3, axis=0)
    assert pca.compute_principal_axes(rows, 10)[1].shape == (30, 3)


def test_kernel_axes_agree_with_scikit_learn_kernel_pca():
    rows = make_samples(12, 4)
    kernel = (rows @ rows.T / 100) ** 2
    actual = kernel @ pca.compute_kernel_axes(kernel)
    expected = KernelPCA(actual.shape[1], kernel="precomputed").fit_transform(kernel)
    assert_allclose(pdist(actual), pdist(expected), rtol=1e-6)


def test_indefinite_kernel_loses_negative_and_nearly_zero_parts():
    rows = make_samples(8, 4) - make_samples(8, 4).mean(axis=0)
    orthonormal = np.linalg.qr(rows)[0]
    kernel = orthonormal @ np.diag([3, 2, 0.01, -1]) @ orthonormal.T
    points = kernel @ pca.compute_kernel_axes(kernel)
    expected = orthonormal @ np.diag([3, 2, 0, 0]) @ orthonormal.T
    assert_allclose(points @ points.T, expected, atol=1e-9)
