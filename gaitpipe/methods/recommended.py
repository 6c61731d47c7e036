"""The recommended method: a metric learnt from the training set, combined with the prior."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, get_args

import numpy as np
from pydantic import Field, PositiveFloat

from gaitpipe.errors import UnsupportedDataError
from gaitpipe.features.canvas import blur_images, register_frames, resample_to_canvas
from gaitpipe.features.descriptor import (
    STRIP_COUNT,
    compute_descriptors,
    flip_descriptors,
    saturate_residuals,
)
from gaitpipe.features.templates import Templates
from gaitpipe.learning.distances import compute_squared_distances, normalise_rows
from gaitpipe.learning.graphs import sample_indices
from gaitpipe.learning.whitening import fit_whitener, subtract_class_means
from gaitpipe.methods.base import Method
from gaitpipe.methods.pretrained import BLOCK_SIZE, embed_sets
from gaitpipe.methods.prior import load_prior
from gaitpipe.methods.prior_adaptation import adapt_prior

Cue = Literal["texture", "outline", "widths", "spectrum"]

# The strips of the whole body, of its two halves, and of the head and lower legs.
_PARTS = (np.r_[0:16], np.r_[0:8], np.r_[8:16], np.r_[0:4, 10:16])
_SATURATION_LIMIT = 0.03
# Without the prior, and with several training views, each strip is mixed with its neighbours and
# its mirror image: landmarks move vertically between views, and left and right swap.
_STRIP_SMOOTHING = np.float32(
    np.eye(STRIP_COUNT) + 0.3 * (np.eye(STRIP_COUNT, k=1) + np.eye(STRIP_COUNT, k=-1))
)
_FLIP_WEIGHT = 0.25
_WHITENER_RANK = 400
_COPIES_PER_SUBJECT, _MIN_COPY_COUNT, _MAX_COPY_COUNT = 20, 300, 1500
_COPY_WEIGHT = 0.1
_MIN_SUBJECTS_PER_VIEW = 4  # With fewer, a view's mean is dominated by their identities.
_VIEW_SHARPNESS = 4
_MAX_TRAINING_SIZE = 10_000


@dataclass(kw_only=True, eq=False)
class Recommended(Method):
    """Cosine distance between descriptors, whitened by the variation within subjects."""

    accepts_any_size: ClassVar[bool] = True
    distance: ClassVar[str] = "cosine"

    prior: bool = True
    """Combine the training set's metric with the model pretrained on synthetic walkers."""
    cues: Annotated[tuple[Cue, ...], Field(min_length=1)] = get_args(Cue)
    """The parts of the descriptor that the training set's metric uses."""
    phases: bool = True
    """Where there are frames, describe three phases of the step instead of the GEI."""
    register: bool = True
    """Centre the frames of precomputed tensors again, and give outliers less weight."""
    saturate: bool = True
    """Soft-clip each centred value, so that a bag cannot outweigh the rest of the body."""
    distort: bool = True
    """Also learn from augmented copies of the training sequences."""
    parts: bool = True
    """Compare the upper half, the lower half and the head with the lower legs separately."""
    ridge: PositiveFloat = 3e-4
    """The whitening's regulariser, as a fraction of the within-subject variance. It is doubled
    when the training set has several views."""

    @property
    def uses_synthetic_prior(self) -> bool:
        return self.prior

    def learn(self, templates: Templates, subjects: np.ndarray) -> None:
        self.feature_ = self._select_feature(templates[:1])
        passes, template_indices = templates.split_passes()
        subjects = subjects[template_indices]
        selected = sample_indices(subjects, _MAX_TRAINING_SIZE)
        passes, subjects = passes[selected], subjects[selected]
        blocks = map(self._read_images, passes.split_blocks(BLOCK_SIZE))
        descriptors = np.concatenate([compute_descriptors(images, self.cues) for images in blocks])
        self.centres_ = self._fit_centres(passes, descriptors, subjects)
        residuals = self._compute_residuals(passes, self._centre(descriptors), subjects)
        # Changes between views generalise less well to other subjects than changes within a view.
        ridge = self.ridge * min(len(self.centres_), 2)
        parts = self._split_parts(residuals)
        self.whiteners_ = [fit_whitener(part, ridge, _WHITENER_RANK) for part in parts]
        if self.prior:
            blocks = map(self._read_images, passes.split_blocks(BLOCK_SIZE))
            gei_blocks = (images.mean(axis=1) for images in blocks)
            self.prior_ = adapt_prior(load_prior(), gei_blocks, subjects)

    def embed(self, templates: Templates) -> np.ndarray:
        return normalise_rows(self.whitened(templates))

    def whitened(self, templates: Templates) -> np.ndarray:
        """Compute float32 embeddings (n, d) whose length is the distance from the training mean."""
        return embed_sets(templates, self._embed_sequences)

    def _embed_sequences(self, sequences: Templates) -> np.ndarray:
        images = self._read_images(sequences)
        parts = self._split_parts(self._centre(compute_descriptors(images, self.cues)))
        parts = [w.apply(part) for w, part in zip(self.whiteners_, parts, strict=True)]
        length = np.mean([np.linalg.norm(part, axis=1, keepdims=True) for part in parts], axis=0)
        vectors = np.hstack([normalise_rows(part) for part in parts])
        if self.prior:
            vectors = self.prior_.extend_embeddings(vectors, images.mean(axis=1))
        return length * vectors

    def _select_feature(self, sample: Templates) -> str:
        # Tensors that gaitpipe cut from frames are smaller than the GEI, and are centred already.
        if self.register and _get_height(sample, "tensors") >= _get_height(sample, "gei"):
            return "tensors"
        return "phases" if self.phases and _get_height(sample, "phases") else "gei"

    def _read_images(self, sequences: Templates) -> np.ndarray:
        """Return mean silhouettes on the canvas, of shape (n, phases, 64, 40)."""
        if self.feature_ == "gei":
            images = resample_to_canvas(sequences.mean("gei"))[:, None]
        elif self.feature_ == "phases":
            images = resample_to_canvas(sequences.mean("phases")[:, ::2])
        else:
            images = np.stack([register_frames(stack) for stack in sequences.sets("tensors")])
            images = images[:, None]
        return np.maximum(images, 0)

    def _fit_centres(
        self, passes: Templates, descriptors: np.ndarray, subjects: np.ndarray
    ) -> np.ndarray:
        """Return the mean descriptor of each view that has enough subjects, or else one mean."""
        masks = [passes.views == view for view in np.unique(passes.views)]
        masks = [mask for mask in masks if len(set(subjects[mask])) >= _MIN_SUBJECTS_PER_VIEW]
        if masks:
            return np.stack([descriptors[mask].mean(axis=0) for mask in masks])
        # With one subject, centring would zero the descriptor: shrink towards a blurred mean image.
        mean_image = self._read_images(passes[:BLOCK_SIZE]).mean(axis=0, keepdims=True)
        blurred = compute_descriptors(blur_images(mean_image), self.cues)
        shrinkage = 1 / (1 + len(set(subjects)) ** 2)
        return (1 - shrinkage) * descriptors.mean(axis=0) + shrinkage * blurred

    def _centre(self, descriptors: np.ndarray) -> np.ndarray:
        """Subtract a softmax-weighted mean of the nearest centres."""
        squares = compute_squared_distances(descriptors, self.centres_) + 1e-3
        weights = np.exp(_VIEW_SHARPNESS * (1 - squares / squares.min(axis=1, keepdims=True)))
        centres = np.tensordot(weights / weights.sum(axis=1, keepdims=True), self.centres_, 1)
        centred = descriptors - centres
        if self.saturate:
            centred = saturate_residuals(centred, _SATURATION_LIMIT)
        if self.prior or len(self.centres_) == 1:
            return centred
        return _STRIP_SMOOTHING @ (centred + _FLIP_WEIGHT * flip_descriptors(centred, self.cues))

    def _compute_residuals(
        self, passes: Templates, centred: np.ndarray, subjects: np.ndarray
    ) -> np.ndarray:
        """Return samples less their subject's mean, and augmented copies less their originals."""
        residuals, subject_count = subtract_class_means(centred, subjects), len(set(subjects))
        if not self.distort:
            return residuals
        from gaitpipe.features.augmentation import augment_images  # SciPy is slow to import.

        count = np.clip(_COPIES_PER_SUBJECT * subject_count, _MIN_COPY_COUNT, _MAX_COPY_COUNT)
        sources = np.resize(np.random.default_rng(0).permutation(len(passes)), count)
        distinct, inverse = np.unique(sources, return_inverse=True)
        originals = self._read_images(passes[distinct])[inverse]
        copies = compute_descriptors(augment_images(originals), self.cues)
        differences = self._centre(copies) - centred[sources]
        # Random signs keep the differences' mean in their covariance.
        differences *= np.random.default_rng(1).choice([-1, 1], (count, 1, 1))
        # The copies keep a fixed share of the covariance as the training set grows.
        weight = _COPY_WEIGHT * (max(len(subjects) - subject_count, 400) / count) ** 0.5
        return np.concatenate([residuals, np.float32(weight) * differences])

    def _split_parts(self, descriptors: np.ndarray) -> list[np.ndarray]:
        parts = [descriptors[:, strips] for strips in _PARTS] if self.parts else [descriptors]
        return [part.reshape(len(part), -1) for part in parts]


def _get_height(sample: Templates, feature: str) -> int:
    """Return the height of a feature's images, or 0 if the templates lack the feature."""
    try:
        return sample.sets(feature)[0].shape[2 if feature == "phases" else 1]
    except UnsupportedDataError:
        return 0
