"""Adapting the prior to a training set, and weighting it against that set's metric."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gaitpipe.learning.distances import normalise_rows
from gaitpipe.learning.whitening import Whitener, fit_whitener, subtract_class_means
from gaitpipe.methods.prior import Prior

REFERENCE_SUBJECT_COUNT, REFERENCE_REPEAT_COUNT = 10, 200
RIDGE = 0.01
COVERAGE_RADIUS = 20  # Degrees.
_VIEW_GRID = np.arange(91)


@dataclass(frozen=True, eq=False)
class AdaptedPrior:
    """The prior, whitened by a training set's within-subject covariance."""

    prior: Prior
    whitener: Whitener
    view_gains: np.ndarray
    """(91,): for each degree of view, the length of the trained part of an embedding."""

    def extend_embeddings(self, vectors: np.ndarray, geis: np.ndarray) -> np.ndarray:
        """Append the prior's embeddings of `geis` to trained `vectors` (n, d), and normalise."""
        embeddings, views = self.prior.analyse_geis(geis)
        gains = np.interp(views, _VIEW_GRID, self.view_gains).astype(np.float32)
        trained = gains[:, None] * normalise_rows(vectors)
        return normalise_rows(np.hstack([trained, normalise_rows(self.whitener.apply(embeddings))]))


def adapt_prior(
    prior: Prior, gei_blocks: Iterable[np.ndarray], subjects: np.ndarray
) -> AdaptedPrior:
    """Adapt `prior` to n training GEIs, in blocks (k, height, width), and their subjects (n,).

    A trained metric misleads in views that it has not seen. So its gain in a view is proportional
    to the view's coverage: the fraction of training subjects with a walk near that view.
    """
    embeddings, views = map(np.concatenate, zip(*map(prior.analyse_geis, gei_blocks), strict=True))
    residuals = subtract_class_means(embeddings, subjects)
    # A flat top, so that the noise in view estimates does not weight a gallery's subjects unevenly.
    proximities = np.exp(-(((views[:, None] - _VIEW_GRID) / COVERAGE_RADIUS) ** 4))
    by_subject = [proximities[subjects == subject].max(axis=0) for subject in np.unique(subjects)]
    weight = compute_trained_weight(len(by_subject), len(subjects))
    whitener = fit_whitener(residuals, RIDGE, embeddings.shape[1])
    return AdaptedPrior(prior, whitener, weight**0.5 * np.mean(by_subject, axis=0))


def compute_trained_weight(subject_count: int, walk_count: int) -> float:
    """Compute the trained metric's weight in a fully covered view, against 1 for the prior.

    It grows with the subjects, which fix the mean, and up to twofold with their repeated walks,
    which fix the within-subject covariance.
    """
    repeat_count = walk_count - subject_count
    repeat_factor = 1 + repeat_count / (repeat_count + REFERENCE_REPEAT_COUNT)
    return max(subject_count / REFERENCE_SUBJECT_COUNT, 1) ** 0.5 * repeat_factor
