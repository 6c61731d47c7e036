"""Regularised whitening, which attenuates the directions of within-class variation."""

from typing import NamedTuple

import numpy as np

from gaitpipe.learning.pca import compute_principal_axes


class Whitener(NamedTuple):
    """The map x → x (I + C / λ)^(−1/2), in low-rank form. Saved models hold its path and fields."""

    axes: np.ndarray
    """The leading eigenvectors of C, of shape (d, k)."""
    losses: np.ndarray
    """The fraction that is removed along each axis, of shape (k,)."""

    def apply(self, samples: np.ndarray) -> np.ndarray:
        """Whiten samples of shape (n, d)."""
        return samples - (samples @ self.axes * self.losses) @ self.axes.T


def fit_whitener(residuals: np.ndarray, ridge: float, rank: int) -> Whitener:
    """Fit a whitener to the covariance C of `residuals` (n, d).

    λ is `ridge` times the trace of C, and at most `rank` axes are kept.
    """
    _, axes, variances = compute_principal_axes(residuals, rank)
    trace = residuals.var(axis=0, ddof=min(len(residuals) - 1, 1)).sum()
    return Whitener(axes, (1 - (1 + variances / (ridge * trace)) ** -0.5).astype(residuals.dtype))


def subtract_class_means(samples: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return samples (n, ...) less the mean of the samples that share their label (n,)."""
    residuals = samples.copy()
    for label in np.unique(labels):
        residuals[labels == label] -= samples[labels == label].mean(axis=0)
    return residuals
