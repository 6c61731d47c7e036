"""Methods that wrap a scikit-learn transformer or classifier on flattened features."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from gaitpipe.errors import GaitpipeError, UnsupportedDataError
from gaitpipe.features.templates import Templates
from gaitpipe.learning.distances import compute_distances
from gaitpipe.methods.base import LabelledEmbeddings, Method


def wrap_estimator(estimator: Any, feature: str = "gei") -> Method:
    """Make a method from a scikit-learn estimator. A `Method` is returned unchanged.

    Parameters
    ----------
    estimator : transformer or classifier
        It is cloned before fitting. One that is both, such as `LinearDiscriminantAnalysis`, is
        used as a transformer.
    feature : str
        The feature whose flattened mean is each template's row of `X`.
    """
    if isinstance(estimator, Method):
        return estimator
    if not isinstance(estimator, type) and hasattr(estimator, "get_params"):
        from sklearn.base import is_classifier

        if hasattr(estimator, "transform"):
            return TransformerMethod(estimator=estimator, feature=feature)
        if is_classifier(estimator):
            return ClassifierMethod(estimator=estimator, feature=feature)
    raise GaitpipeError(
        f"estimator is {estimator!r}; expected an instance of a scikit-learn transformer or "
        "classifier."
    )


@dataclass(kw_only=True, eq=False)
class _EstimatorMethod(Method):
    estimator: Any
    """The unfitted scikit-learn estimator."""
    feature: str = "gei"
    """The feature whose flattened mean is the estimator's input."""

    @property
    def needs(self) -> frozenset[str]:  # type: ignore[override]
        return frozenset({self.feature})

    def learn(self, templates: Templates, subjects: np.ndarray) -> None:
        from sklearn.base import clone

        # Integer labels, because some classifiers accept no others.
        labels = np.unique(subjects, return_inverse=True)[1]
        vectors = templates.flatten(self.feature)
        try:
            self.estimator_ = clone(self.estimator).fit(vectors, labels)
        except ValueError as error:
            if isinstance(error, TypeError):  # scikit-learn's error for an invalid parameter.
                raise
            reason = f"{type(self.estimator).__name__} cannot be fitted on this training set"
            raise UnsupportedDataError(f"{reason}: {str(error).rstrip('.')}") from error


@dataclass(kw_only=True, eq=False)
class TransformerMethod(_EstimatorMethod):
    """Euclidean distance between the outputs of a scikit-learn transformer."""

    def embed(self, templates: Templates) -> np.ndarray:
        from scipy.sparse import issparse

        vectors = self.estimator_.transform(templates.flatten(self.feature))
        return np.asarray(vectors.toarray() if issparse(vectors) else vectors, float)


@dataclass(kw_only=True, eq=False)
class ClassifierMethod(_EstimatorMethod):
    """The negated score that a scikit-learn classifier gives to a gallery template's subject.

    That requires a gallery of training templates. For any other gallery, such as one of subjects
    who were not trained on, the distance is Euclidean between the vectors of class scores.
    """

    def learn(self, templates: Templates, subjects: np.ndarray) -> None:
        super().learn(templates, subjects)
        labels = np.unique(subjects, return_inverse=True)[1].tolist()
        digests = map(_compute_digest, templates.flatten(self.feature))
        self.label_by_digest_ = dict(zip(digests, labels, strict=True))

    def embed(self, templates: Templates) -> LabelledEmbeddings:
        vectors = templates.flatten(self.feature)
        labels = [self.label_by_digest_.get(_compute_digest(vector), -1) for vector in vectors]
        return LabelledEmbeddings(self._compute_scores(vectors), np.array(labels))

    def compare(self, probes: LabelledEmbeddings, gallery: LabelledEmbeddings) -> np.ndarray:
        if (gallery.labels >= 0).all():
            return -probes.values[:, gallery.labels]
        return compute_distances(probes.values, gallery.values)

    def _compute_scores(self, vectors: np.ndarray) -> np.ndarray:
        classifier, class_count = self.estimator_, len(self.estimator_.classes_)
        if hasattr(classifier, "decision_function"):
            scores = classifier.decision_function(vectors)
            scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
            if scores.shape[1] != class_count:
                raise GaitpipeError(
                    f"decision_function returned {scores.shape[1]} columns for {class_count} "
                    "subjects; expected one each. Set decision_function_shape='ovr'."
                )
            return scores
        if hasattr(classifier, "predict_proba"):
            return classifier.predict_proba(vectors)
        return np.eye(class_count)[classifier.predict(vectors)]


def _compute_digest(vector: np.ndarray) -> str:
    return hashlib.sha256(vector.tobytes()).hexdigest()[:32]
