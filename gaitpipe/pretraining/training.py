"""Fitting the prior to synthetic GEIs, in closed form."""

import numpy as np
from scipy.linalg import eigh, solve

from gaitpipe.features.augmentation import augment_images
from gaitpipe.features.canvas import resample_to_canvas
from gaitpipe.features.descriptor import CUES, flip_descriptors
from gaitpipe.learning.pca import fix_signs
from gaitpipe.methods.prior import VIEWS, Prior, ViewModel, describe_geis

DIMENSION = 512
# Ridges are multiples of the mean eigenvalue of the covariance that they regularise.
WHITENING_RIDGE, REGRESSION_RIDGE = 4.0, 0.3
AUGMENTED_WALK_COUNT = 1  # Of each subject.
VIEW_BANDWIDTH = 9  # Degrees.
_BLOCK_SIZE = 1000  # Subjects.


def fit_prior(geis: np.ndarray, azimuths: np.ndarray, dimension: int = DIMENSION) -> Prior:
    """Fit the view model and the projection.

    Parameters
    ----------
    geis : uint8 ndarray of shape (subjects, walks, height, width)
        Walks towards the left.
    azimuths : ndarray of shape (subjects, walks)
        In degrees: 0 is the front, 90 the side and 180 the back.
    dimension : int
        The size of an embedding.
    """
    starts = range(0, len(geis), _BLOCK_SIZE)
    descriptors = np.concatenate([_describe_subjects(geis[i : i + _BLOCK_SIZE]) for i in starts])
    view_model = fit_view_model(descriptors.reshape(azimuths.size, -1), azimuths.ravel())
    residuals = descriptors  # Overwritten in place, to halve the memory.
    for walks in residuals:
        walks[:] = view_model.compute_residuals(walks)
    projection = fit_projection(residuals, dimension)
    scales = np.abs(projection).max(axis=0) / 127
    quantised = np.rint(projection / scales).astype(np.int8)
    mean = residuals.mean(axis=(0, 1), dtype=float) @ (quantised * scales)
    return Prior(view_model, quantised, scales, mean.astype(np.float32))


def fit_view_model(descriptors: np.ndarray, azimuths: np.ndarray) -> ViewModel:
    """Fit ridge regressions from descriptors (n, d) to functions of their azimuths (n,)."""
    # A silhouette is nearly the same from the front and from the back.
    sines = np.sin(np.radians(azimuths))
    views = np.degrees(np.arcsin(np.abs(sines)))
    targets = np.exp(-(((views[:, None] - VIEWS) / VIEW_BANDWIDTH) ** 2) / 2)
    targets /= targets.sum(axis=1, keepdims=True)
    mean = descriptors.mean(axis=0, dtype=float).astype(np.float32)
    weights = _solve_ridge(descriptors - mean, targets - targets.mean(axis=0))
    biases = targets.mean(axis=0) - mean @ weights

    # Antisymmetric weights give a flipped descriptor the opposite estimate.
    half_weights = _solve_ridge(descriptors - flip_descriptors(descriptors, CUES), sines)[None]
    facing_weights = (half_weights - flip_descriptors(half_weights, CUES))[0]

    memberships = ViewModel(facing_weights, weights, biases, mean).compute_memberships(descriptors)
    means = solve(memberships.T @ memberships, memberships.T @ descriptors)
    return ViewModel(facing_weights, weights, biases, means)


def fit_projection(residuals: np.ndarray, dimension: int) -> np.ndarray:
    """Whiten the within-subject covariance, then keep the leading axes of the total covariance.

    `residuals` has the shape (subjects, walks, d), and the float32 projection (d, dimension).
    Embeddings of the training walks have a mean squared length of 1.
    """
    subject_means = residuals.mean(axis=1)
    size = residuals.shape[-1]
    within = _compute_second_moment((residuals - subject_means[:, None]).reshape(-1, size))
    total = within + _compute_second_moment(subject_means - subject_means.mean(axis=0))
    regularised = _add_ridge(within, WHITENING_RIDGE)
    variances, axes = eigh(total, regularised, subset_by_index=(size - dimension, size - 1))
    return fix_signs(axes[:, ::-1] / np.sqrt(variances.sum())).astype(np.float32)


def _describe_subjects(geis: np.ndarray) -> np.ndarray:
    images = resample_to_canvas(geis / np.float32(255))
    for walk in range(AUGMENTED_WALK_COUNT):
        images[:, [walk]] = augment_images(images[:, [walk]])
    return describe_geis(images.reshape(-1, *images.shape[2:])).reshape(*geis.shape[:2], -1)


def _solve_ridge(inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    moment = _add_ridge(_compute_second_moment(inputs), REGRESSION_RIDGE)
    return solve(moment, inputs.T @ targets / len(inputs), assume_a="pos")


def _compute_second_moment(rows: np.ndarray) -> np.ndarray:
    return rows.T @ rows / len(rows)


def _add_ridge(covariance: np.ndarray, ridge: float) -> np.ndarray:
    size = len(covariance)
    return covariance + np.eye(size, dtype=np.float32) * (ridge * covariance.trace() / size)
