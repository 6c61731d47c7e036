"""The estimator contract that every method follows."""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar, Self, cast, get_type_hints

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ConfigDict, TypeAdapter, ValidationError

from gaitpipe.datasets.sequences import Kind
from gaitpipe.errors import GaitpipeError, suggest_choice
from gaitpipe.features.registry import check_feature
from gaitpipe.features.settings import Features
from gaitpipe.features.sources import EightBitFeatures
from gaitpipe.features.templates import Templates
from gaitpipe.learning.distances import DISTANCE_FUNCTIONS

type TemplatesLike = Templates | ArrayLike

_TEMPERATURE_SAMPLE_SIZE = 256


@dataclass(frozen=True)
class LabelledEmbeddings:
    """Embeddings (n, ...) with an integer label each, such as a view, which `compare` needs."""

    values: np.ndarray
    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, indices: np.ndarray | slice) -> Self:
        return type(self)(self.values[indices], self.labels[indices])


@dataclass(kw_only=True, eq=False, repr=False)
class Method:
    """A gait recogniser: fitted on training templates, it gives probe-by-gallery distances.

    A subclass is a dataclass whose fields are its parameters. It overrides `learn`, `embed` and,
    unless its distances are Euclidean, `compare`.

    Every method is a scikit-learn classifier and transformer whose `X` is `Templates`, or GEIs of
    shape (n, height, width). It implements that protocol without inheriting from `BaseEstimator`,
    because importing scikit-learn would cost each job more than a second.

    Attributes
    ----------
    classes_ : ndarray of shape (subject count,)
        The training subjects, sorted.
    training_ : Templates
        The training templates, which are the gallery of `predict`.
    subjects_ : ndarray of shape (n,)
        The subject of each training template.
    """

    needs: ClassVar[frozenset[str]] = frozenset({"gei"})
    """The features that it reads, and "view_pairs" if it trains on several views."""
    distance: ClassVar[str] = "euclidean"
    """The default `compare`: "euclidean", "cosine" for embeddings of unit length, or "parts" for
    the mean over parts of the Euclidean distance between embeddings (n, channels, parts)."""
    accepts_any_size: ClassVar[bool] = False
    """Whether it can match GEIs of another size than those it was fitted on."""
    requires_fit: ClassVar[bool] = True
    """Whether `transform` and `distances` need `fit` first."""
    diagnostic_names: ClassVar[tuple[str, ...]] = ()
    """The names of the arrays that `compute_diagnostics` returns for figures."""
    default_diagnostics: ClassVar[tuple[str, ...]] = ()
    """Those of `diagnostic_names` that are drawn unless an experiment lists its figures."""
    checkpoint_path = cast("Path | None", None)
    """Where a long fit may save its progress. The workflow sets it; it is not a parameter."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "__repr__" not in vars(cls):  # Otherwise @dataclass would generate the long form.
            cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    def learn(self, templates: Templates, subjects: np.ndarray) -> None:
        """Learn from the training templates and the subject of each, of shape (n,)."""

    def embed(self, templates: Templates) -> Any:
        """Compute what `compare` takes: one entry per template, independent of the others."""
        raise NotImplementedError

    def compare(self, probes: Any, gallery: Any) -> np.ndarray:
        """Compute distances (probes, gallery) between embeddings. No row depends on another."""
        return DISTANCE_FUNCTIONS[self.distance](probes, gallery)

    def compute_diagnostics(self, probes: Templates, matches: Templates) -> dict[str, np.ndarray]:
        """Compute arrays for figures, given a few probes and the true match of each."""
        return {}

    def get_kernel_dimension(self) -> int | None:
        """Return the subspace dimension of the Grassmann kernels that it reads, if any."""
        return None

    def get_resources(self) -> dict[str, int]:
        """Return the `threads`, `gpu`, `mem_mb` and `runtime` (minutes) that its jobs request."""
        return {}

    def get_state(self) -> dict[str, Any]:
        """Return what `save_model` writes besides the parameters.

        By default this is every other instance attribute, except cached properties. Override it,
        with `set_state`, to convert objects that `save_model` does not support.
        """
        excluded = {"checkpoint_path", *self.get_params(deep=False)}
        return {
            name: value
            for name, value in vars(self).items()
            if name not in excluded
            and not isinstance(getattr(type(self), name, None), cached_property)
        }

    def set_state(self, state: dict[str, Any]) -> None:
        """Restore what `get_state` returned. `load_model` calls it on a new instance."""
        vars(self).update(state)

    @property
    def uses_synthetic_prior(self) -> bool:
        """Whether it includes a model that was trained on synthetic walkers."""
        return False

    def check_features(self, kind: Kind, settings: Features | None = None) -> None:
        """Raise UnsupportedDataError unless a dataset of this `kind` offers all of `needs`."""
        for name in sorted(set(self.needs) - {"view_pairs"}):
            check_feature(name, kind, settings or Features())

    def fit(self, X: TemplatesLike, y: ArrayLike) -> Self:
        """Fit the method, and keep the training templates as the gallery of `predict`.

        Parameters
        ----------
        X : Templates, or array-like of shape (n, height, width)
            GEIs have values in [0, 1] or in [0, 255].
        y : array-like of shape (n,)
            The subject of each template.
        """
        vars(self).update(self.validate_params(self.get_params(deep=False)))
        templates = _convert_to_templates(X)
        subjects = _validate_subjects(y, len(templates))
        for name in (
            "subjects_",
            "eight_bit_features_",
        ):  # If `learn` raises, the method is unfitted.
            vars(self).pop(name, None)
        self.gei_size_ = self._get_gei_size(templates)
        self.learn(templates, subjects)
        self.training_, self.subjects_, self.classes_ = templates, subjects, np.unique(subjects)
        return self

    def compute_embeddings(self, X: TemplatesLike) -> Any:
        """Validate `X`, and compute the embeddings that `compare` takes."""
        if self.requires_fit:
            self._check_is_fitted()
        templates = _convert_to_templates(X)
        size = self._get_gei_size(templates)
        if size != getattr(self, "gei_size_", size):
            raise GaitpipeError(
                f"X has GEIs of shape {size}, but {type(self).__name__} was fitted on GEIs of "
                f"shape {self.gei_size_}."
            )
        if names := getattr(self, "eight_bit_features_", None):  # Set by methods/migration.py.
            templates = replace(templates, source=EightBitFeatures(templates.source, names))
        return self.embed(templates)

    def distances(self, probes: TemplatesLike, gallery: TemplatesLike) -> np.ndarray:
        """Compute the distances, of shape (probes, gallery). Smaller means more similar."""
        return self.compare(self.compute_embeddings(probes), self.compute_embeddings(gallery))

    def transform(self, X: TemplatesLike) -> np.ndarray:
        """Compute one vector per template.

        Returns
        -------
        ndarray of shape (n, d)
            The flattened embeddings. For a method that compares sets or pairs of views, and so has
            no fixed-length embedding, the distances to the training templates.
        """
        embeddings = self.compute_embeddings(X)
        if isinstance(embeddings, np.ndarray) and embeddings.dtype != object:
            return embeddings.reshape(len(embeddings), -1)
        return self.compare(embeddings, self.compute_embeddings(self.training_))

    def fit_transform(self, X: TemplatesLike, y: ArrayLike) -> np.ndarray:
        """Fit the method, and transform the training templates."""
        return self.fit(X, y).transform(X)

    def decision_function(self, X: TemplatesLike) -> np.ndarray:
        """Compute the negated distance to each subject's nearest training template.

        Returns
        -------
        ndarray of shape (n, subject count)
            Columns follow `classes_`. For two subjects the shape is (n,), as scikit-learn
            requires, and a positive value favours the second.
        """
        scores = -self._compute_class_distances(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: TemplatesLike) -> np.ndarray:
        """Predict the subject of each template's nearest training template: shape (n,)."""
        indices = self._compute_class_distances(X).argmin(axis=1)
        return self.classes_[indices]

    def predict_proba(self, X: TemplatesLike) -> np.ndarray:
        """Compute a softmax (n, subject count) of the negated distances. It is not calibrated.

        The temperature is the standard deviation of the distances among training templates.
        """
        scores = -self._compute_class_distances(X).astype(float)
        step = -(-len(self.training_) // _TEMPERATURE_SAMPLE_SIZE)
        sample = self.compute_embeddings(self.training_[::step])
        temperature = np.nanstd(self.compare(sample, sample)) or 1
        weights = np.exp((scores - scores.max(axis=1, keepdims=True)) / temperature)
        return weights / weights.sum(axis=1, keepdims=True)

    def score(
        self, X: TemplatesLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Compute the rank-1 rate, from 0 to 1, with the training templates as the gallery."""
        predicted = self.predict(X)
        is_correct = predicted == _validate_subjects(y, len(predicted))
        return float(np.average(is_correct, weights=sample_weight))  # type: ignore[arg-type]

    @property
    def is_fitted(self) -> bool:
        """Whether `fit` has completed."""
        return hasattr(self, "subjects_")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters and, if `deep`, those of nested estimators as `name__nested`."""
        params = {field.name: getattr(self, field.name) for field in fields(self) if field.init}
        for name, value in list(params.items()) if deep else ():
            if hasattr(value, "get_params") and not isinstance(value, type):
                params |= {f"{name}__{key}": item for key, item in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. As in scikit-learn, their values are validated by `fit`."""
        for key in sorted(params, key=lambda key: "__" in key):
            name, _, nested_name = key.partition("__")
            self.check_param_name(name)
            if nested_name:
                getattr(self, name).set_params(**{nested_name: params[key]})
            else:
                setattr(self, name, params[key])
        return self

    @classmethod
    def validate_params(cls, params: Mapping[str, Any]) -> dict[str, Any]:
        """Convert parameter values to their declared types, or raise GaitpipeError."""
        converted = {}
        for name, value in params.items():
            cls.check_param_name(name)
            try:
                [result] = _make_type_adapter(cls, name).validate_python([value])  # type: ignore[arg-type]
            except ValidationError as error:
                raise GaitpipeError(f"{name} is {value!r}. {error.errors()[0]['msg']}.") from None
            # Validation copies containers, and scikit-learn requires that `fit` keep them.
            is_unchanged = type(result) is type(value) and (
                result is value or repr(result) == repr(value)
            )
            converted[name] = value if is_unchanged else result
        return converted

    def __repr__(self) -> str:
        changed = [
            f"{field.name}={getattr(self, field.name)!r}"
            for field in fields(self)
            if field.init
            and (field.default is MISSING or repr(getattr(self, field.name)) != repr(field.default))
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return self.is_fitted

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            "classifier",
            TargetTags(required=True),
            transformer_tags=TransformerTags(preserves_dtype=[]),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(two_d_array=False, three_d_array=True),
            requires_fit=self.requires_fit,
        )

    @classmethod
    def check_param_name(cls, name: str) -> None:
        """Raise GaitpipeError, with a suggestion, unless `name` is a parameter."""
        names = [field.name for field in fields(cls) if field.init]
        if name not in names:
            hint = suggest_choice(name, names) if names else "It takes no parameters."
            raise GaitpipeError(f"{cls.__name__} has no parameter {name!r}. {hint}")

    def _check_is_fitted(self) -> None:
        if not self.is_fitted:
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted. Call fit first.")

    def _compute_class_distances(self, X: TemplatesLike) -> np.ndarray:
        self._check_is_fitted()
        order = np.argsort(self.subjects_, kind="stable")
        starts = np.unique(self.subjects_[order], return_index=True)[1]
        distances = np.asarray(self.distances(X, self.training_))[:, order]
        return np.fmin.reduceat(np.where(np.isnan(distances), np.inf, distances), starts, axis=1)

    def _get_gei_size(self, templates: Templates) -> tuple[int, ...] | None:
        if self.accepts_any_size or not {"gei", "cycle_geis"}.intersection(self.needs):
            return None
        return templates[:1].mean("cycle_geis" if "cycle_geis" in self.needs else "gei").shape[1:]


def _convert_to_templates(X: TemplatesLike) -> Templates:
    templates = X if isinstance(X, Templates) else Templates.from_geis(X)
    if not len(templates):
        raise GaitpipeError("X has no templates; expected at least one.")
    return templates


def _validate_subjects(y: ArrayLike, count: int) -> np.ndarray:
    if y is None:
        raise GaitpipeError("This method requires y to be passed, but the target y is None.")
    subjects = np.asarray(y)
    if subjects.shape != (count,):
        raise GaitpipeError(
            f"y has shape {subjects.shape}; expected one subject for each of {count} templates."
        )
    if (
        subjects.dtype.kind == "f"
        and not (np.isfinite(subjects) & (subjects == subjects.round())).all()
    ):
        raise GaitpipeError(
            "y is continuous, or contains NaN or infinity; expected subject labels."
        )
    return subjects


@cache
def _make_type_adapter(method: type, name: str) -> TypeAdapter[Any]:
    hint = get_type_hints(method, include_extras=True)[name]
    # The tuple makes the configuration apply to any hint, including a dataclass or a model.
    return TypeAdapter(tuple[hint], config=ConfigDict(arbitrary_types_allowed=True))  # type: ignore[valid-type]
