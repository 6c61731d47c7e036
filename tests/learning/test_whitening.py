import numpy as np
import pytest
from scipy.linalg import fractional_matrix_power

from gaitpipe.learning.whitening import fit_whitener


@pytest.mark.parametrize("shape", [(40, 12), (12, 40)])
def test_the_whitener_is_the_inverse_root_of_the_regularised_covariance(shape):
    rng = np.random.default_rng(0)
    residuals = rng.normal(size=shape) * rng.uniform(0.1, 3, shape[1])
    covariance, identity = np.cov(residuals.T), np.eye(shape[1])
    expected = fractional_matrix_power(identity + covariance / (0.01 * covariance.trace()), -0.5)
    assert np.allclose(fit_whitener(residuals, 0.01, 100).apply(identity), expected)


def test_the_rank_drops_axes_without_changing_the_ridge():
    residuals = np.random.default_rng(0).normal(size=(50, 20))
    full, truncated = fit_whitener(residuals, 0.01, 20), fit_whitener(residuals, 0.01, 3)
    assert np.allclose(truncated.losses, full.losses[:3])
    assert np.allclose(truncated.apply(full.axes[:, 3:].T), full.axes[:, 3:].T)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [1, 5])
def test_zero_residuals_give_the_identity(count):
    assert np.array_equal(fit_whitener(np.zeros((count, 4)), 0.01, 3).apply(np.eye(4)), np.eye(4))
