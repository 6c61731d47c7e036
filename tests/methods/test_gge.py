from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from gaitpipe.errors import UnsupportedDataError
from gaitpipe.features.templates import Templates
from gaitpipe.methods import gge, kernels
from gaitpipe.methods.registry import METHODS, create
from tests.support.image_sets import make_image_sets

VARIANTS = [name for name in METHODS if name.startswith("gge-")]
TRAINING, SUBJECTS = make_image_sets(takes=4, seed=1)
PROBES, PROBE_SUBJECTS = make_image_sets(takes=2, seed=2)


def compute_distances(name, training=TRAINING, subjects=SUBJECTS, **settings):
    return create(name, **settings).fit(training, subjects).distances(PROBES, TRAINING)


@pytest.mark.parametrize("name", VARIANTS)
def test_every_variant_identifies_sets_of_differing_size(name):
    assert create(name).fit(TRAINING, SUBJECTS).score(PROBES, PROBE_SUBJECTS) == 1


def test_all_26_variants_differ():
    actual = [compute_distances(name, components=4, neighbours=2) for name in VARIANTS]
    assert len(actual) == 26
    assert not any(np.allclose(a, b, rtol=1e-5) for a, b in combinations(actual, 2))


@pytest.mark.parametrize("name", VARIANTS)
def test_training_order_does_not_matter(name):
    order = np.random.default_rng(0).permutation(len(TRAINING))
    shuffled = compute_distances(name, TRAINING[order], SUBJECTS[order])
    assert_allclose(shuffled, compute_distances(name), rtol=2e-3, atol=1e-3)


@pytest.mark.parametrize("name", [name for name in VARIANTS if "unsup" in name])
def test_unsupervised_variants_ignore_labels(name):
    assert_array_equal(
        compute_distances(name, subjects=np.arange(len(TRAINING))), compute_distances(name)
    )


def make_lines():
    """Make templates of one image, for which the projection kernel's feature map is uuᵀ."""
    generator, labels = np.random.default_rng(0), np.arange(40) // 10
    images = generator.standard_normal((4, 3))[labels] + 0.5 * generator.standard_normal((40, 3))
    units = images / np.linalg.norm(images, axis=1, keepdims=True)
    images /= 10 * abs(images).max()
    return images[:, None], np.einsum("ni,nj->nij", units, units).reshape(40, 9), labels


def test_supervised_global_graph_is_kernel_discriminant_analysis():
    images, features, labels = make_lines()
    actual = create("gge-proj-sup-global-sm", components=3, ridge=0).fit(images, labels)
    expected = LinearDiscriminantAnalysis().fit_transform(features, labels)
    ratios = actual.distances(images[:9], images[9:]) / cdist(expected[:9], expected[9:])
    assert_allclose(ratios, ratios.mean(), rtol=2e-3)


def test_unsupervised_global_graph_is_kernel_pca():
    images, _, labels = make_lines()
    units = abs(images[:, 0]) / np.linalg.norm(images, axis=2)
    actual = create("gge-cc-unsup-global-sm", components=2).fit(abs(images), labels)
    angles = subspace_angles(actual.transform(abs(images)), PCA(2).fit_transform(units))
    assert_allclose(angles, 0, atol=1e-4)


def test_indefinite_kernel_is_embedded():
    assert (
        np.linalg.eigvalsh(kernels.get_kernel_values(TRAINING, TRAINING, 11, "correlation"))[0] < 0
    )
    assert create("gge", ridge=0).fit(TRAINING, SUBJECTS).score(PROBES, PROBE_SUBJECTS) == 1


@pytest.mark.parametrize("name", VARIANTS)
def test_one_template_per_subject_suffices(name):
    assert (
        create(name).fit(*make_image_sets(1, seed=1, sizes=[3])).score(PROBES, PROBE_SUBJECTS) == 1
    )


@pytest.mark.parametrize("name", VARIANTS)
def test_duplicate_and_blank_images_give_finite_distances(name):
    stacks = [stack[[0, 0]] for stack in TRAINING[np.arange(24) // 4 * 4].sets("cycle_geis")]
    stacks[-1] = 0 * stacks[-1]
    training = Templates.from_features({"cycle_geis": stacks})
    method = create(name).fit(training, SUBJECTS)
    assert np.isfinite(method.distances(training, PROBES)).all()
    assert_array_equal(method.predict(training[:20]), SUBJECTS[:20])


@pytest.mark.parametrize(
    ("name", "settings", "indices", "message"),
    [
        ("gge", {}, [0, 1, 2], "two training subjects"),
        ("gge", {}, [0, 0, 0], "subspaces differ"),
        ("gge-cc-unsup-adaptive-sr", {"penalty": 0.99}, [0, 4, 8, 12], "lower penalty from 0.99"),
    ],
)
def test_degenerate_training_sets_are_refused(name, settings, indices, message):
    with pytest.raises(UnsupportedDataError, match=message):
        create(name, **settings).fit(TRAINING[indices], SUBJECTS[indices])


def test_large_training_set_is_sampled(monkeypatch):
    monkeypatch.setattr(kernels, "MAX_REFERENCES", 30)
    monkeypatch.setattr(gge, "_MAX_NODES", 60)
    method = create("gge").fit(*make_image_sets(takes=20, seed=1))
    assert len(method.projection_) == 30
    assert method.score(PROBES, PROBE_SUBJECTS) == 1


def make_take_sets(set_sizes, seed, views=""):
    """Make a set per subject of noisy copies of its GEI. All GEIs are similar, as real ones are."""
    base = np.random.default_rng(0).random((1 + len(set_sizes), 16, 16))
    subjects = np.repeat(np.arange(len(set_sizes)), set_sizes)
    noise = 0.02 * np.random.default_rng(seed).standard_normal((len(subjects), 16, 16))
    templates = Templates.from_geis(0.8 * base[0] + 0.2 * base[1 + subjects] + noise, views)
    return templates.grouped(np.split(np.arange(len(subjects)), np.cumsum(set_sizes)[:-1]))


@pytest.mark.parametrize("name", ["grassmann-proj", *(n for n in VARIANTS if "proj" in n)])
def test_projection_kernel_does_not_favour_smallest_set(name):
    gallery, probes = make_take_sets([4, 4, 1, 4, 3, 4], seed=1), make_take_sets([2] * 6, seed=2)
    assert create(name).fit(gallery, range(6)).score(probes, range(6)) == 1


def test_unweighted_projection_kernel_favours_smallest_set():
    gallery, probes = make_take_sets([4, 4, 1, 4, 3, 4], seed=1), make_take_sets([2] * 6, seed=2)
    method = create("grassmann-proj", energy_weighting=False).fit(gallery, range(6))
    assert_array_equal(method.predict(probes), 2)


@pytest.mark.parametrize(
    ("templates", "expected"),
    [
        (make_take_sets([4, 4, 3], 0, list("abcdabcdabc")), "projection"),
        (make_take_sets([4, 4, 2], 0, list("abcdabcdab")), "weighted-projection"),
        (make_take_sets([4, 4, 4], 0, "090"), "weighted-projection"),
        (make_take_sets([4, 4, 4], 0), "weighted-projection"),
        (TRAINING.grouped([[0, 4], [8, 12], [16, 20]]), "projection"),
        (TRAINING[:3], "weighted-projection"),
    ],
    ids=["views", "incomplete views", "one view", "unlabelled takes", "unlabelled views", "cycles"],
)
def test_only_complete_view_sets_use_unweighted_kernel(templates, expected):
    assert create("grassmann-proj").fit(templates, range(3)).kernel_name_ == expected


def test_bare_correlation_kernel_is_smallest_principal_angle():
    def compute_distance(first, second):
        angles = subspace_angles(*(geis.reshape(len(geis), -1).T for geis in (first, second)))
        return np.sqrt(1 - np.cos(angles.min()))

    probes, gallery = (templates[:4].sets("cycle_geis") for templates in (PROBES, TRAINING))
    expected = [[compute_distance(probe, geis) for geis in gallery] for probe in probes]
    assert_allclose(compute_distances("grassmann-cc")[:4, :4], expected, rtol=1e-3)
