import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

from gaitpipe.errors import UnsupportedDataError
from gaitpipe.features.templates import Templates
from gaitpipe.methods.registry import create
from tests.support.image_sets import make_image_sets

TRAINING, SUBJECTS = make_image_sets(takes=6, seed=1)
PROBES, PROBE_SUBJECTS = make_image_sets(takes=2, seed=2)


def flatten_images(images):
    return images.reshape(len(images), -1).astype(float)


def test_gei_lda_agrees_with_scikit_learn_pca_and_lda():
    training, probes = flatten_images(TRAINING.mean("gei")), flatten_images(PROBES.mean("gei"))
    reference = make_pipeline(PCA(8), LinearDiscriminantAnalysis()).fit(training, SUBJECTS)
    actual = create("gei-lda", components=8, ridge=0).fit(TRAINING, SUBJECTS)
    ratios = actual.distances(PROBES, TRAINING) / cdist(
        *map(reference.transform, (probes, training))
    )
    assert_allclose(ratios, np.median(ratios), rtol=2e-2)


def test_gei_lda_ranks_like_gei_nn_with_one_template_per_subject():
    gallery, subjects = make_image_sets(takes=1, seed=1)
    ranks = [
        create(name).fit(gallery, subjects).distances(PROBES, gallery).argsort(axis=1)
        for name in ("gei-lda", "gei-nn")
    ]
    assert_allclose(*ranks)


def test_gei_lda_refuses_one_subject_or_identical_images():
    with pytest.raises(UnsupportedDataError, match="two training subjects"):
        create("gei-lda").fit(TRAINING[:6], SUBJECTS[:6])
    with pytest.raises(UnsupportedDataError, match="GEIs differ"):
        create("gei-lda").fit(np.ones((2, 4, 4)), ["a", "b"])


def test_msr_is_weighted_subspace_distance():
    def compute_distance(first, second):
        (_, a, x), (_, b, y) = (
            np.linalg.svd(flatten_images(geis), False) for geis in (first, second)
        )
        weights = np.outer(a / np.linalg.norm(a), b / np.linalg.norm(b))
        return np.sqrt(1 - (weights * (x @ y.T) ** 2).sum())

    gallery = TRAINING.sets("cycle_geis")
    expected = [
        [compute_distance(probe, geis) for geis in gallery] for probe in PROBES.sets("cycle_geis")
    ]
    actual = create("msr").fit(TRAINING, SUBJECTS).distances(PROBES, TRAINING)
    assert_allclose(actual, expected, atol=1e-4)


def test_min_fusion_takes_closest_pair_of_sequences():
    probes, gallery = PROBES.grouped([[0, 5], [3]]), TRAINING.grouped([[0, 9, 20], [7, 8]])
    expected = [
        [cdist(flatten_images(a), flatten_images(b)).min() for b in gallery.sets("gei")]
        for a in probes.sets("gei")
    ]
    actual = create("min-fusion").fit(gallery, ["a", "b"]).distances(probes, gallery)
    assert_allclose(actual, expected, rtol=1e-4)


def make_view_templates(seed):
    """Make 20 GEIs in each of two interleaved views, which differ in their mean."""
    geis = np.random.default_rng(seed).random((40, 6, 5)) / 2
    geis[::2, :, :2] += 0.5
    return geis, np.resize(["b", "a"], 40)


def compute_naive_outline(gei, training):
    def list_cues(image):
        return image.ravel(), image.sum(axis=1), np.diff(np.sqrt(image).sum(axis=1), prepend=0)

    parts = []
    for cue, samples in zip(
        list_cues(gei), zip(*map(list_cues, training), strict=True), strict=True
    ):
        deviation = np.std(samples, axis=0)
        part = (cue - np.mean(samples, axis=0)) / (deviation + 0.2 * deviation.mean())
        parts.append(part / np.linalg.norm(part))
    return np.concatenate(parts)


@pytest.mark.parametrize(
    ("name", "compute_vector"),
    [
        ("gei-centred", lambda gei, training: (gei - training.mean(axis=0)).ravel()),
        ("outline-nn", compute_naive_outline),
    ],
)
@pytest.mark.parametrize("labelled", ["both", "training", "neither"])
def test_view_baselines_follow_formulas(name, compute_vector, labelled):
    (training, views), (probes, _) = make_view_templates(0), make_view_templates(1)
    views = np.full(40, "") if labelled == "neither" else views
    pairs = zip(probes, views, strict=True)
    vectors = [compute_vector(gei, training[views == view]) for gei, view in pairs]
    method = create(name).fit(Templates.from_geis(training, views), np.zeros(40))
    probes = Templates.from_geis(probes, views if labelled == "both" else "")
    assert_allclose(method.distances(probes, probes), cdist(vectors, vectors, "cosine"), atol=1e-4)
