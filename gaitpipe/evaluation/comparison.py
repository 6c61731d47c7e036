"""Paired sign-flip tests between methods, over subjects."""

import numpy as np

MAX_EXACT_SUBJECTS = 13  # With more subjects, 2 ** 13 sign vectors are sampled.


def compute_paired_p_values(hits: np.ndarray) -> np.ndarray:
    """Test every pair of methods for equal rates, without correction for multiplicity.

    Under the null hypothesis each subject's difference is as likely to have either sign. The
    p-value is the fraction of sign vectors whose sum is as far from 0 as the observed sum.

    Parameters
    ----------
    hits : ndarray of shape (subjects, methods)
        Each subject's contribution to each method's rate.

    Returns
    -------
    ndarray of shape (methods, methods)
        Two-sided p-values.
    """
    sums = _sum_with_flipped_signs(hits)
    return np.array([_get_tail_fraction(np.abs(sums - row)) for row in sums])


def compute_best_p_values(hits: np.ndarray) -> np.ndarray:
    """Test each method for being among the best, controlling the family-wise error rate.

    This is a step-down test on the largest studentised difference between any two remaining
    methods. Each step removes the worse method of that pair. The methods with p ≥ α are the model
    confidence set at level 1 − α. With two methods it is the paired test.

    Parameters
    ----------
    hits : ndarray of shape (subjects, methods)

    Returns
    -------
    ndarray of shape (methods,)
        Adjusted p-values; 1 for a method with the highest rate.
    """
    sums = _sum_with_flipped_signs(hits)
    # A difference's root sum of squares does not change with the signs.
    scales = np.array([np.linalg.norm(hits - column[:, None], axis=0) for column in hits.T])
    scales[scales < 1e-12] = np.inf
    deficits = (sums[:, 0] - sums[:, :1]) / scales
    remaining, order = list(range(len(sums))), []
    while remaining:
        worst = deficits[np.ix_(remaining, remaining)].max(axis=1).argmax()
        order.append(remaining.pop(worst))

    # In reverse order of removal, each step adds one method's pairs to the running maximum.
    p_values, maxima = np.ones(len(order)), np.zeros(sums.shape[1])
    for step in reversed(range(len(order) - 1)):
        method, rivals = order[step], order[step + 1 :]
        statistics = np.abs(sums[rivals] - sums[method]) / scales[method, rivals, None]
        maxima = np.maximum(maxima, statistics.max(axis=0))
        p_values[step] = _get_tail_fraction(maxima)
    return np.maximum.accumulate(p_values)[np.argsort(order)]


def _sum_with_flipped_signs(hits: np.ndarray) -> np.ndarray:
    """Sum over subjects: shape (methods, sign vectors). The first vector flips nothing."""
    subject_count = len(hits)
    if subject_count <= MAX_EXACT_SUBJECTS:
        flips = np.arange(2**subject_count)[:, None] >> np.arange(subject_count) & 1
    else:
        shape = 2**MAX_EXACT_SUBJECTS, subject_count
        flips = np.random.default_rng(0).integers(2, size=shape, dtype=np.int8)
        flips[0] = 0
    return np.ascontiguousarray(((1 - 2 * flips) @ hits.astype(float)).T)


def _get_tail_fraction(statistics: np.ndarray) -> np.ndarray:
    return (statistics >= statistics[..., :1] - 1e-12).mean(axis=-1)
