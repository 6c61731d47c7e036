"""Confidence intervals in which the subject, not the probe, is the sampling unit."""

from functools import lru_cache

import numpy as np

DRAW_COUNT = 2000
SIGNIFICANCE = 0.05


@lru_cache(maxsize=2)
def draw_subject_weights(subject_count: int) -> np.ndarray:
    """Draw Bayesian bootstrap weights: shape (DRAW_COUNT, subject_count + 2), with a fixed seed.

    The last two columns are the prior: half a subject who is always recognised, and half of one
    who never is. Without them a rate of 100% would have an interval of zero width.
    """
    return np.random.default_rng(0).standard_gamma(
        [1] * subject_count + [0.5] * 2, (DRAW_COUNT, subject_count + 2)
    )


def resample_rates(hits: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Compute Σ wₛ hitsₛ / Σ wₛ totalsₛ for each draw of the subject weights w.

    Parameters
    ----------
    hits : ndarray of shape (subjects, k)
    totals : ndarray of shape (subjects, k) or (subjects, 1)

    Returns
    -------
    ndarray of shape (DRAW_COUNT, k)
    """
    weights = draw_subject_weights(len(hits))
    mean_total = totals.sum(axis=0) / np.count_nonzero(totals, axis=0)
    hits = np.vstack([hits, np.broadcast_to(mean_total, hits.shape[1]), np.zeros(hits.shape[1])])
    draws = weights @ hits
    draws /= weights @ np.vstack([totals, mean_total, mean_total])
    return draws


def attach_quantile_interval(value: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Stack a value and the central 95% of its draws, widened to contain it: shape (..., 3)."""
    low, high = np.quantile(draws, [SIGNIFICANCE / 2, 1 - SIGNIFICANCE / 2], axis=0)
    return np.stack([value, np.minimum(low, value), np.maximum(high, value)], axis=-1)


def attach_wilson_interval(
    value: float, draws: np.ndarray, subject_count: int, max_size: int
) -> np.ndarray:
    """Stack an error rate and its Wilson interval at an effective sample size: shape (3,).

    The effective size is that of a binomial rate with the variance of `draws`, which come from a
    bootstrap without the prior. It is at most `max_size`, since few errors underestimate their
    variance. With no errors, each subject counts as one genuine and one impostor attempt.
    """
    from scipy.special import stdtrit

    degrees_of_freedom = max(subject_count - 1, 1)
    # The Bayesian bootstrap's variance is (n - 1) / (n + 1) of the unbiased estimate.
    variance = draws.var() * (subject_count + 1) / degrees_of_freedom
    is_degenerate = variance < 1e-18 or not 1e-9 < value < 1 - 1e-9
    size = 2 * subject_count if is_degenerate else min(value * (1 - value) / variance, max_size)
    ratio = stdtrit(degrees_of_freedom, 1 - SIGNIFICANCE / 2) ** 2 / size
    centre = (value + ratio / 2) / (1 + ratio)
    radius = np.sqrt(ratio * value * (1 - value) + ratio**2 / 4) / (1 + ratio)
    return np.array([value, np.clip(centre - radius, 0, value), np.clip(centre + radius, value, 1)])


def estimate_rates(hits: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Estimate rates over all subjects: shape (k, 3), of value, lower bound and upper bound.

    The arguments are those of `resample_rates`. With one probe per subject, the interval is the
    Jeffreys interval of a proportion.
    """
    value = hits.sum(axis=0) / totals.sum(axis=0)
    return attach_quantile_interval(value, resample_rates(hits, totals))


def compute_cell_weights(cells: np.ndarray, attempts: np.ndarray) -> np.ndarray:
    """Compute the weight of each probe's attempts that turns their sum into a mean over cells."""
    totals = np.bincount(cells, attempts)
    return np.where(attempts, 1 / np.maximum(totals[cells] * np.count_nonzero(totals), 1), 0)


def sum_by_subject(
    subjects: np.ndarray, columns: np.ndarray, values: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """Sum `values` by subject and column, both given as indices into `shape`."""
    return np.bincount(subjects * shape[1] + columns, values, shape[0] * shape[1]).reshape(shape)
