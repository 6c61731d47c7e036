"""The prior: a metric on GEI descriptors that was learnt from synthetic walkers."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from gaitpipe.features.canvas import centre_on_canvas
from gaitpipe.features.descriptor import (
    CUES,
    compute_descriptors,
    flip_descriptors,
    saturate_residuals,
)

WEIGHTS_PATH = Path(__file__).with_name("prior.npz")
VIEWS = np.arange(0, 91, 15, dtype=np.float32)  # Degrees between the path and the optical axis.
SATURATION_LIMIT = 0.06
_MIN_RIGHTWARD_SINE = 0.2  # Near the optical axis the facing direction is undetermined.


@dataclass(frozen=True, eq=False)
class ViewModel:
    """Linear estimators of the facing direction and of the view, for descriptors of size d."""

    facing_weights: np.ndarray
    """(d,): estimates the sine of the azimuth, which is positive for a walk to the left."""
    weights: np.ndarray
    """(d, views): with `biases`, estimates a soft one-hot encoding of `VIEWS`."""
    biases: np.ndarray
    means: np.ndarray
    """(views, d): the mean descriptor of each view."""

    def flip_to_left(self, descriptors: np.ndarray) -> np.ndarray:
        """Flip those of `descriptors` (n, d) whose walker faces right."""
        faces_right = descriptors @ self.facing_weights < -_MIN_RIGHTWARD_SINE
        return np.where(faces_right[:, None], flip_descriptors(descriptors, CUES), descriptors)

    def compute_memberships(self, descriptors: np.ndarray) -> np.ndarray:
        """Compute weights (n, views), which sum to 1, for left-facing descriptors (n, d)."""
        scores = np.maximum(descriptors @ self.weights + self.biases, 1e-6) ** 2
        return scores / scores.sum(axis=1, keepdims=True)

    def compute_residuals(self, descriptors: np.ndarray) -> np.ndarray:
        """Subtract the mean of the estimated view from left-facing descriptors, and saturate."""
        residuals = descriptors - self.compute_memberships(descriptors) @ self.means
        return saturate_residuals(residuals, SATURATION_LIMIT)


@dataclass(frozen=True, eq=False)
class Prior:
    """The pretrained weights. Saved models hold a copy, so later releases do not affect them."""

    view_model: ViewModel
    quantised_projection: np.ndarray
    """Int8 (d, k): with `scales` (k,), the whitening projection of the residuals."""
    scales: np.ndarray
    mean: np.ndarray
    """(k,): the mean of the projected training residuals."""

    def analyse_geis(self, geis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Embed GEIs (n, height, width) in [0, 1], and estimate their views.

        Returns
        -------
        embeddings : float32 ndarray of shape (n, k)
            Not normalised.
        views : float32 ndarray of shape (n,)
            From 0° (front or back) to 90° (side).
        """
        descriptors = self.view_model.flip_to_left(describe_geis(geis))
        residuals = self.view_model.compute_residuals(descriptors)
        projected = residuals @ self.quantised_projection.astype(np.float32) * self.scales
        return projected - self.mean, self.view_model.compute_memberships(descriptors) @ VIEWS


def describe_geis(geis: np.ndarray) -> np.ndarray:
    """Compute the prior's input (n, d) from GEIs (n, height, width) in [0, 1]."""
    images = centre_on_canvas(np.maximum(geis, 0))
    return compute_descriptors(images[:, None], CUES).reshape(len(geis), -1)


def write_prior(prior: Prior, path: Path) -> None:
    """Write the weights as an uncompressed NumPy archive, which loads in milliseconds."""
    with path.open("wb") as file:
        np.savez(
            file,
            quantised_projection=prior.quantised_projection,
            scales=prior.scales,
            mean=prior.mean,
            **vars(prior.view_model),
        )


@cache
def load_prior(path: Path = WEIGHTS_PATH) -> Prior:
    """Read weights that `write_prior` wrote; by default those in the package."""
    with np.load(path) as archive:
        arrays = dict(archive)
    projection = [arrays.pop(name) for name in ("quantised_projection", "scales", "mean")]
    return Prior(ViewModel(**arrays), *projection)
