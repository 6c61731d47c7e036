"""Methods as scikit-learn estimators, and scikit-learn estimators as methods."""

import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
from sklearn.utils import estimator_checks
from sklearn.utils.validation import check_array, column_or_1d

from gaitpipe.errors import GaitpipeError, UnsupportedDataError
from gaitpipe.features.settings import Features
from gaitpipe.features.templates import Templates
from gaitpipe.methods.estimators import wrap_estimator
from gaitpipe.methods.gei_lda import GeiLda
from gaitpipe.methods.registry import create

GEI_METHODS = ["gei-nn", "gei-lda", "gei-centred", "outline-nn", "min-fusion", "msr", "gge"]
ALL_METHODS = [
    *GEI_METHODS,
    *["grassmann-proj", "tlpp", "correlation-curves", "svd-vtm", "sparse-vtm", "mkmlpp-sl"],
]
SUBJECTS = np.repeat(["cy", "ann", "bo"], 8)


def make_features(seed):
    """Make every feature for 8 sequences of each of 3 subjects."""
    shapes = {"gei": (1, 16, 12), "tensors": (2, 6, 5, 3), "curves": (1, 13, 12)}
    prototypes, noise = np.random.default_rng(0), np.random.default_rng(seed)
    return {
        name: 0.9 * prototypes.random((3, *shape)).repeat(8, 0) + 0.1 * noise.random((24, *shape))
        for name, shape in shapes.items()
    }


VIEWS, WALKS = np.resize(["a", "b"], 24), np.arange(24) // 2
TEMPLATES = Templates.from_features(make_features(1), VIEWS, WALKS)
GEIS, PROBE_GEIS = make_features(1)["gei"][:, 0], make_features(2)["gei"][:, 0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "X"),
    [*((name, TEMPLATES) for name in ALL_METHODS), *((name, GEIS) for name in GEI_METHODS)],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_method_is_cross_validated_as_classifier_and_as_transformer(name, X):
    classifier = make_pipeline(FunctionTransformer(), create(name))
    scoring = ["accuracy", "top_k_accuracy", "roc_auc_ovr", "neg_log_loss"]
    scores = cross_validate(classifier, X, SUBJECTS, cv=2, scoring=scoring, error_score="raise")
    for metric in scoring[:3]:
        assert scores[f"test_{metric}"].min() > 0.9
    assert scores["test_neg_log_loss"].min() > np.log(1 / 3)
    pipeline = make_pipeline(create(name), KNeighborsClassifier(1))
    assert cross_val_score(pipeline, X, SUBJECTS, cv=2, error_score="raise").min() > 0.9


def test_grid_search_by_accuracy_selects_best_candidate():
    generator = np.random.default_rng(0)
    geis = np.repeat(generator.random((8, 16, 16)), 4, axis=0) + generator.random((32, 16, 16))
    search = GridSearchCV(create("gei-lda"), {"components": [1, 7]}, cv=2, scoring="accuracy")
    search.fit(Templates.from_geis(geis / 2), np.repeat(range(8), 4))
    assert (search.best_params_, search.best_score_) == ({"components": 7}, 1)


def test_splitter_keeps_views_with_templates():
    training, _, views, _ = train_test_split(TEMPLATES, VIEWS, random_state=0)
    assert_array_equal(training.views, views)


def test_decision_function_is_negated_distance_to_nearest_template_of_each_class():
    method = create("gei-nn").fit(GEIS, SUBJECTS)
    distances = cdist(PROBE_GEIS.reshape(24, -1), GEIS.reshape(24, -1))
    expected = -np.column_stack([distances[:, name == SUBJECTS].min(1) for name in method.classes_])
    assert method.classes_.tolist() == ["ann", "bo", "cy"]
    assert_allclose(method.decision_function(PROBE_GEIS), expected, rtol=1e-3)
    binary = method.fit(GEIS[8:], SUBJECTS[8:]).decision_function(PROBE_GEIS)
    assert_allclose(binary, expected[:, 1] - expected[:, 0], atol=1e-3)


@pytest.mark.parametrize("name", ALL_METHODS)
@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_valid_tag_types",
        "check_no_attributes_set_in_init",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_get_params_invariance",
        "check_set_params",
        "check_estimators_unfitted",
    ],
)
def test_method_passes_scikit_learn_checks_that_fit_nothing(name, check):
    getattr(estimator_checks, check)(name, create(name))


@dataclass(kw_only=True, eq=False)
class TabularLda(GeiLda):
    """Treats each row of a table as an image, since scikit-learn's checks generate only tables."""

    def fit(self, X, y):
        return super().fit(self.convert_table(X), y if y is None else column_or_1d(y, warn=True))

    def compute_embeddings(self, X):
        return super().compute_embeddings(X if isinstance(X, Templates) else self.convert_table(X))

    def convert_table(self, X):
        return expit(check_array(X) / 10)[:, None]

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        return replace(tags, input_tags=replace(tags.input_tags, two_d_array=True))


@pytest.mark.slow
def test_base_class_passes_scikit_learn_checks_that_fit():
    results = estimator_checks.check_estimator(TabularLda(), on_fail=None, on_skip=None)
    failed = {result["check_name"] for result in results if result["status"] == "failed"}
    assert len(results) > 50
    assert failed <= {
        "check_n_features_in",  # Images have `gei_size_` instead of a column count.
        "check_n_features_in_after_fitting",
        "check_methods_subset_invariance",  # Its tolerance of 1e-7 is below float32 rounding.
    }


@pytest.mark.parametrize("name", ALL_METHODS)
def test_eight_bit_images_give_same_distances(name):
    features = make_features(1)
    scaled = {key: value if key == "curves" else 255 * value for key, value in features.items()}
    eight_bit = Templates.from_features(scaled, VIEWS, WALKS)
    method = create(name).fit(TEMPLATES[:20], SUBJECTS[:20])
    expected = method.distances(TEMPLATES[20:], TEMPLATES[:20])
    assert_allclose(method.distances(eight_bit[20:], TEMPLATES[:20]), expected, 1e-3, 1e-3)


@pytest.mark.parametrize("name", GEI_METHODS)
def test_probes_of_another_size_are_refused(name):
    with pytest.raises(GaitpipeError, match=r"shape \(12, 16\).* fitted on GEIs of shape \(16, 12"):
        create(name).fit(GEIS, SUBJECTS).predict(GEIS.transpose(0, 2, 1))


def test_failed_refit_leaves_method_unfitted():
    method = create("gei-lda").fit(GEIS, SUBJECTS)
    with pytest.raises(UnsupportedDataError):
        method.fit(GEIS[:2], SUBJECTS[:2])
    with pytest.raises(NotFittedError):
        method.predict(GEIS)


def test_invalid_parameters_are_named():
    with pytest.raises(GaitpipeError, match=r"no parameter 'components'\. It takes no parameters"):
        create("gei-nn", components=3)
    with pytest.raises(GaitpipeError, match="Did you mean 'ridge'"):
        create("gei-lda").set_params(rigde=1)
    with pytest.raises(GaitpipeError, match="ridge is -1"):
        create("gei-lda").set_params(ridge=-1).fit(GEIS, SUBJECTS)


def test_reprs_are_short():
    assert repr(create("gge", dimension=3)) == "GrassmannGraphEmbedding(dimension=3)"
    assert repr(TabularLda()) == "TabularLda()"
    assert repr(TEMPLATES.grouped([[0, 2], [1]])) == "<Templates: 2, sequences: 3, views: 2>"


def test_features_are_checked_against_kind_of_dataset():
    create("tlpp").check_features("tensors")
    create("sparse-vtm").check_features("geis")
    with pytest.raises(UnsupportedDataError, match="'tensors', and this dataset holds precomputed"):
        create("tlpp").check_features("geis")
    method = wrap_estimator(PCA(), feature="aei")
    method.check_features("videos", Features(custom={"aei": "module:function"}))
    with pytest.raises(UnsupportedDataError, match=r"neither built in nor in features\.custom"):
        method.check_features("videos")


@pytest.mark.slow
def test_fitting_and_predicting_do_not_import_scikit_learn():
    code = (
        "import sys, numpy; from gaitpipe.methods.registry import create;"
        "geis = numpy.eye(4).reshape(4, 2, 2); "
        "create('gei-lda').fit(geis, [0, 0, 1, 1]).predict(geis);"
        "sys.exit('sklearn' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_wrapped_transformer_gives_euclidean_distances_between_outputs():
    pca = PCA(2)
    method = clone(wrap_estimator(pca)).set_params(estimator__n_components=3).fit(GEIS, SUBJECTS)
    reference = PCA(3).fit(GEIS.reshape(24, -1))
    expected = cdist(*(reference.transform(geis.reshape(24, -1)) for geis in (PROBE_GEIS, GEIS)))
    assert_allclose(method.distances(PROBE_GEIS, GEIS), expected, atol=1e-3)
    assert (pca.n_components, hasattr(pca, "components_")) == (2, False)


@pytest.mark.parametrize("classifier", [SVC(break_ties=True), GaussianNB()], ids=str)
@pytest.mark.parametrize("count", [16, 24])
def test_wrapped_classifier_ranks_its_prediction_first(classifier, count):
    training, probes = np.random.default_rng(0).random((2, 24, 3, 2), np.float32)
    method = wrap_estimator(classifier).fit(training[:count], SUBJECTS[:count])
    reference = clone(classifier).fit(training[:count].reshape(-1, 6), SUBJECTS[:count])
    assert_array_equal(method.predict(probes), reference.predict(probes.reshape(-1, 6)))


def test_wrapped_classifier_compares_scores_for_untrained_gallery():
    method = wrap_estimator(SVC()).fit(GEIS[::2], SUBJECTS[::2])
    reference = SVC().fit(GEIS[::2].reshape(12, -1), SUBJECTS[::2])
    scores = (reference.decision_function(geis.reshape(24, -1)) for geis in (PROBE_GEIS, GEIS))
    assert_allclose(method.distances(PROBE_GEIS, GEIS), cdist(*scores), atol=1e-4)


@pytest.mark.parametrize("estimator", [LinearRegression(), PCA, "pca"], ids=str)
def test_other_objects_are_not_wrapped(estimator):
    with pytest.raises(GaitpipeError, match="expected an instance of a scikit-learn transformer"):
        wrap_estimator(estimator)


def test_wrapped_estimator_distinguishes_unsuitable_data_from_invalid_parameter():
    with pytest.raises(UnsupportedDataError, match="PCA cannot be fitted on this training set"):
        wrap_estimator(PCA(5)).fit(GEIS[:2], SUBJECTS[:2])
    with pytest.raises(TypeError, match="n_components"):
        wrap_estimator(PCA(-1)).fit(GEIS, SUBJECTS)
