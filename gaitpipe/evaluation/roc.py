"""True against false accepts over all thresholds: verification and open-set identification."""

from functools import cached_property

import numpy as np

from gaitpipe.evaluation.intervals import (
    attach_quantile_interval,
    attach_wilson_interval,
    compute_cell_weights,
    draw_subject_weights,
    resample_rates,
    sum_by_subject,
)

MAX_RESAMPLED_THRESHOLDS = 400
# The EER of n independent genuine attempts has the variance of a binomial rate over 2n attempts
# with as many impostor attempts, and over 4n with unlimited ones.
MAX_EFFECTIVE_SIZE_RATIO = 3


def compute_equal_error_rate(false_rates: np.ndarray, true_rates: np.ndarray) -> np.ndarray:
    """Interpolate where false accepts equal false rejects, on curves of shape (..., points)."""
    gaps = false_rates + true_rates - 1
    after = (gaps < 0).sum(axis=-1, keepdims=True).clip(1, gaps.shape[-1] - 1)
    ends = np.concatenate([after - 1, after], axis=-1)
    gaps, rates = np.take_along_axis(gaps, ends, -1), np.take_along_axis(false_rates, ends, -1)
    fraction = -gaps[..., 0] / np.maximum(gaps[..., 1] - gaps[..., 0], 1e-15)
    return rates[..., 0] + fraction * (rates[..., 1] - rates[..., 0])


def find_true_rate(false_rates: np.ndarray, true_rates: np.ndarray, limit: float) -> np.ndarray:
    """Find the highest true rate with a false rate within `limit`, on curves (..., points)."""
    last = (false_rates <= limit * (1 + 1e-9)).sum(axis=-1, keepdims=True) - 1
    return np.take_along_axis(true_rates, last, -1)[..., 0]


class RocCurve:
    """The rates of accepted genuine and impostor attempts (distance ≤ threshold), over cells.

    The curve has corners only at genuine distances, so counting impostors at and just below each
    of those gives it exactly, and impostors can be added a block at a time. Counts by subject, for
    the intervals, are kept at a few hundred of the thresholds.

    Parameters
    ----------
    subjects, cells : ndarray of int, shape (probes,)
        Each probe's subject index and cell index.
    genuine : ndarray of shape (probes,)
        Its genuine distance: infinite if never accepted, NaN if it makes no genuine attempt.
    impostor_counts : ndarray of shape (probes,)
        Its number of impostor attempts.
    """

    def __init__(
        self,
        subjects: np.ndarray,
        cells: np.ndarray,
        genuine: np.ndarray,
        impostor_counts: np.ndarray,
    ) -> None:
        self.impostor_count = int(impostor_counts.sum())
        self.genuine_count = int((~np.isnan(genuine)).sum())
        self._subjects = subjects
        self._impostor_weights = compute_cell_weights(cells, impostor_counts)
        is_finite = np.isfinite(genuine)
        corners = genuine[is_finite]
        ends = np.array([-np.inf, np.finfo(corners.dtype).max], corners.dtype)
        self._thresholds = np.unique(np.r_[corners, np.nextafter(corners, -np.inf), ends])
        self._resampled = _subsample_indices(len(self._thresholds))

        weights = compute_cell_weights(cells, ~np.isnan(genuine))
        self._totals = np.bincount(subjects, weights)[:, None]
        self._true, self._subject_true = self._count_accepts(
            corners, weights[is_finite], subjects[is_finite]
        )
        self._false = np.zeros_like(self._true)
        self._subject_false = np.zeros_like(self._subject_true)

    def add_impostors(self, probes: np.ndarray, distances: np.ndarray) -> None:
        """Count the finite `distances`, of shape (len(probes), k), as those probes' attempts."""
        is_finite = np.isfinite(distances)
        probes = np.repeat(probes, is_finite.sum(axis=1))
        overall, by_subject = self._count_accepts(
            distances[is_finite], self._impostor_weights[probes], self._subjects[probes]
        )
        self._false += overall
        self._subject_false += by_subject

    def get_rates(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the false and the true accept rate at every threshold."""
        return self._false / self._false[-1], self._true.clip(max=1)

    def estimate_true_rate(self, limit: float) -> np.ndarray:
        """Estimate the true rate at a false rate of at most `limit`, with its interval: (3,)."""
        draws = find_true_rate(self._resampled_false_rates, self._resampled_true_rates, limit)
        return attach_quantile_interval(find_true_rate(*self.get_rates(), limit), draws)

    def estimate_equal_error_rate(self) -> np.ndarray:
        """Estimate the equal error rate, with its interval: shape (3,)."""
        # The bootstrap's prior is left out: it adds false rejects at every threshold, and would
        # shift the whole interval upwards.
        weights = draw_subject_weights(len(self._totals))[:, :-2]
        true_rates = weights @ self._subject_true / (weights @ self._totals)
        draws = compute_equal_error_rate(self._resampled_false_rates, true_rates)
        value = float(compute_equal_error_rate(*self.get_rates()).clip(0, 1))
        subject_count = int(np.count_nonzero(self._totals))
        max_size = MAX_EFFECTIVE_SIZE_RATIO * self.genuine_count
        return attach_wilson_interval(value, draws, subject_count, max_size)

    @cached_property
    def _resampled_true_rates(self) -> np.ndarray:
        return resample_rates(self._subject_true, self._totals)

    @cached_property
    def _resampled_false_rates(self) -> np.ndarray:
        accepts = draw_subject_weights(len(self._totals))[:, :-2] @ self._subject_false
        accepts /= accepts[:, -1:].copy()
        return accepts

    def _count_accepts(
        self, distances: np.ndarray, weights: np.ndarray, subjects: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Sum the weight accepted at each threshold, and each subject's at the resampled ones."""
        # One vectorised sort is four times as fast as a binary search for every distance.
        order = np.argsort(distances)
        counts = np.searchsorted(distances[order], self._thresholds, side="right")
        shape = len(self._totals), len(self._resampled)
        bins = np.repeat(np.arange(shape[1]), np.diff(counts[self._resampled], prepend=0))
        weights = weights[order]
        by_subject = sum_by_subject(subjects[order], bins, weights, shape)
        return np.append(0.0, weights.cumsum())[counts], by_subject.cumsum(axis=1, dtype=float)


def _subsample_indices(count: int) -> np.ndarray:
    """Choose indices below `count`, densest at both ends, where the small rates are."""
    if count <= MAX_RESAMPLED_THRESHOLDS:
        return np.arange(count)
    fractions = np.sin(np.linspace(0, np.pi / 2, MAX_RESAMPLED_THRESHOLDS)) ** 2
    return np.unique(np.rint(fractions * (count - 1)).astype(int))
