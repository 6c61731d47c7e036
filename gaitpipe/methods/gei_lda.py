"""Gait energy images, reduced by PCA and then by linear discriminant analysis."""

from dataclasses import dataclass

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from gaitpipe.errors import UnsupportedDataError
from gaitpipe.features.templates import Templates
from gaitpipe.learning.embedding import compute_class_scatters, solve_eigenproblem
from gaitpipe.learning.graphs import sample_indices
from gaitpipe.learning.pca import compute_principal_axes
from gaitpipe.methods.base import Method

_MAX_TRAINING_TEMPLATES = 16_384


@dataclass(kw_only=True, eq=False)
class GeiLda(Method):
    """Euclidean distance along the directions that best separate the training subjects."""

    components: PositiveInt = 200
    """The maximum number of principal components before the discriminant analysis."""
    ridge: NonNegativeFloat = 0.3
    """Added to the within-subject scatter, as a fraction of its mean eigenvalue."""

    def learn(self, templates: Templates, subjects: np.ndarray) -> None:
        indices = sample_indices(subjects, _MAX_TRAINING_TEMPLATES)
        geis, subjects = templates[indices].flatten("gei"), subjects[indices]
        self.mean_, axes, _ = compute_principal_axes(geis, self.components)
        direction_count = len(np.unique(subjects)) - 1
        if not direction_count:
            raise UnsupportedDataError("it needs at least two training subjects, and y has 1 class")
        if not axes.size:
            raise UnsupportedDataError("it needs training subjects whose GEIs differ")
        between, within = compute_class_scatters((geis - self.mean_) @ axes, subjects)
        _, directions = solve_eigenproblem(between, within, direction_count, self.ridge)
        self.projection_ = (axes @ directions).astype(np.float32)

    def embed(self, templates: Templates) -> np.ndarray:
        return (templates.flatten("gei") - self.mean_) @ self.projection_
