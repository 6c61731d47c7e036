"""The view transformation models and the multi-view LPPs."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles
from scipy.spatial.distance import cdist
from sklearn.linear_model import orthogonal_mp

from gaitpipe.errors import GaitpipeError, UnsupportedDataError
from gaitpipe.features.templates import Templates
from gaitpipe.methods import multi_view_lpp, view_transformation
from gaitpipe.methods.models import load_model, save_model
from gaitpipe.methods.registry import create
from gaitpipe.methods.view_transformation import tabulate_walks

TRANSFORMATIONS = [
    ("svd-vtm", {"rank": 6}),
    *[
        ("sparse-vtm", {"patch_size": 24, "matching": matching})
        for matching in ("codes", "image", "overlap")
    ],
]
PROJECTIONS = [
    (name, {"dimensions": 6})
    for name in ("m2lpp-sl", "mkmlpp-sl", "mkmlpp-sl-diverse", "m2lpp-fixed")
]
VARIANTS = [("svd-vtm-unit", {"rank": 6}), ("sparse-vtm-dense", {"patch_size": 24})]
for_each_method = pytest.mark.parametrize(("name", "settings"), TRANSFORMATIONS + PROJECTIONS)
for_each_projection = pytest.mark.parametrize(("name", "settings"), PROJECTIONS)


def make_walkers(subjects, seed):
    """Make three walks per subject, in three views that shift the rows of a 10×12 image."""
    population, generator = np.random.default_rng(0), np.random.default_rng(seed)
    average, traits = (
        population.uniform(0.3, 0.7, (10, 12)),
        population.normal(0, 0.04, (6, 10, 12)),
    )
    bodies = average + np.tensordot(generator.standard_normal((subjects, 6)), traits, 1)
    subject, walk, view = np.indices((subjects, 3, 3)).reshape(3, -1)
    geis = np.array([np.roll(bodies[s], 4 * v, 1) for s, v in zip(subject, view, strict=True)])
    geis += generator.normal(0, 0.01, geis.shape)
    return Templates.from_geis(geis.clip(0, 1), np.array(list("abc"))[view], walk), subject


TRAINING, (TESTED, TESTED_SUBJECTS) = make_walkers(30, 1), make_walkers(10, 2)
ENROLLED = (TESTED.views == "b") & (TESTED.walks == "0")
GALLERY, PROBES = TESTED[ENROLLED], TESTED[~ENROLLED]


@cache
def fit_method(name, **settings):
    return create(name, **settings).fit(*TRAINING)


def compute_rank1(method):
    nearest = method.distances(PROBES, GALLERY).argmin(axis=1)
    return np.mean(TESTED_SUBJECTS[ENROLLED][nearest] == TESTED_SUBJECTS[~ENROLLED])


def read_view(templates, view):
    return templates[templates.views == view].mean("gei").astype(float)


@pytest.mark.parametrize(("name", "settings"), TRANSFORMATIONS + PROJECTIONS + VARIANTS)
def test_new_subjects_are_recognised_across_views(name, settings):
    assert compute_rank1(fit_method("gei-nn")) < 0.5
    assert compute_rank1(fit_method(name, **settings)) > 0.9


@for_each_method
def test_missing_or_untrained_view_is_estimated(name, settings):
    method = fit_method(name, **settings)
    views = PROBES.views.copy()
    views[::2], views[1::4] = "", "z"
    expected = method.distances(PROBES, GALLERY)
    assert_array_equal(method.distances(replace(PROBES, views=views), GALLERY), expected)


@for_each_method
def test_distance_is_independent_of_other_templates(name, settings):
    method = fit_method(name, **settings)
    rows, columns = np.array([7, 2, 3]), np.array([5, 1, 0])
    expected = method.distances(PROBES, TRAINING[0])[np.ix_(rows, columns)]
    assert_allclose(method.distances(PROBES[rows], TRAINING[0][columns]), expected, atol=1e-3)
    indexed = method.compare(
        method.compute_embeddings(PROBES)[rows], method.compute_embeddings(TRAINING[0])
    )
    assert_allclose(indexed[:, columns], expected, atol=1e-3)


@for_each_method
def test_saved_model_gives_same_distances_and_diagnostics(name, settings, tmp_path):
    method = fit_method(name, **settings)
    save_model(method, tmp_path / "model.h5")
    loaded, geis = load_model(tmp_path / "model.h5"), PROBES.mean("gei")
    assert_allclose(loaded.distances(geis, GALLERY), method.distances(geis, GALLERY), atol=1e-4)
    diagnostics = method.compute_diagnostics(PROBES[1:3], GALLERY[[0, 0]])
    assert tuple(diagnostics) == method.diagnostic_names
    for key, array in loaded.compute_diagnostics(PROBES[1:3], GALLERY[[0, 0]]).items():
        assert_allclose(array, diagnostics[key], atol=1e-5)


@for_each_method
@pytest.mark.parametrize(
    "geis",
    [
        np.zeros((8, 6, 5)),
        np.full((8, 6, 5), 0.3),
        np.random.default_rng(0).random((2, 6, 5)),
        np.random.default_rng(0).random((4, 6, 5)),
        np.random.default_rng(0).random((8, 1, 1)),
        np.tile(np.random.default_rng(0).random((4, 6, 5)), (5, 1, 1)),
    ],
    ids=["blank", "constant", "one subject", "two subjects", "one pixel", "copies"],
)
def test_degenerate_training_gives_finite_distances(name, settings, geis):
    templates = Templates.from_geis(geis, np.resize(["a", "b"], len(geis)))
    method = create(name, **settings).fit(templates, np.arange(len(geis)) // 2)
    probes = np.random.default_rng(1).random((3, *geis.shape[1:]))
    assert np.isfinite(method.distances(probes, templates)).all()


@for_each_method
def test_unusable_input_is_refused_with_cause(name, settings):
    method, (templates, subjects) = create(name, **settings), TRAINING
    with pytest.raises(UnsupportedDataError, match="two or more labelled views"):
        method.fit(templates.mean("gei"), subjects)
    with pytest.raises(GaitpipeError, match="270 views would need 36,315 models"):
        method.fit(replace(templates, views=np.arange(270).astype(str)), subjects)
    with pytest.raises(GaitpipeError, match=r"shape \(5, 5\).* \(10, 12\)"):
        fit_method(name, **settings).transform(np.zeros((1, 5, 5)))


def test_dictionaries_past_memory_limit_are_refused():
    templates = Templates.from_geis(np.zeros((11, 128, 128)), np.arange(11))
    with pytest.raises(GaitpipeError, match=r"would need 3\.\d GiB"):
        create("sparse-vtm", atoms=500).fit(templates, np.zeros(11))


def test_walks_are_paired_by_label_or_else_in_order():
    subjects, walks, views = np.array(
        [list(labels) for labels in ["x1a", "x2a", "x2b", "y1a", "y2a", "y3b", "y4b"]]
    ).T
    templates = Templates.from_geis(np.zeros((7, 1, 1)), views, walks)
    table = tabulate_walks(templates, subjects, np.array(["a", "b"]))
    assert table.tolist() == [[0, -1], [1, 2], [3, 5], [4, 6]]


@pytest.mark.parametrize(("name", "settings"), TRANSFORMATIONS)
def test_transformations_tolerate_gaps_but_need_walks_in_both_views(name, settings):
    templates, subjects = TRAINING
    indices = np.random.default_rng(0).permutation(len(subjects))[:220]
    assert compute_rank1(create(name, **settings).fit(templates[indices], subjects[indices])) > 0.9
    is_unpaired = (templates.views == "c") == (subjects < 15)
    with pytest.raises(UnsupportedDataError, match="none has both a and c"):
        create(name, **settings).fit(templates[is_unpaired], subjects[is_unpaired])


@pytest.mark.parametrize(("name", "settings"), TRANSFORMATIONS)
def test_transformed_gei_is_near_true_gei(name, settings):
    diagnostics = fit_method(name, **settings).compute_diagnostics(TESTED[[0, 11]], GALLERY[:2])
    probe, converted, true = diagnostics["transformed"].swapaxes(0, 1)
    assert abs(converted - true).mean() < 0.2 * abs(probe - true).mean()


def test_svd_vtm_follows_formula():
    views = [read_view(TRAINING[0], view).reshape(90, -1) for view in "abc"]
    means = [view.mean(axis=0) for view in views]
    left, values, _ = np.linalg.svd((np.hstack(views) - np.hstack(means)).T, full_matrices=False)
    source, target, _ = np.split(left[:, :4] * values[:4], 3)
    probes = read_view(PROBES, "a").reshape(-1, 120)
    converted = (probes - means[0]) @ (target @ np.linalg.pinv(source)).T + means[1]
    actual = (
        create("svd-vtm", rank=4).fit(*TRAINING).distances(PROBES[PROBES.views == "a"], GALLERY)
    )
    assert_allclose(actual, cdist(converted, read_view(GALLERY, "b").reshape(10, -1)), atol=1e-3)


@pytest.mark.parametrize("centre", [False, True])
def test_literal_sparse_vtm_compares_raw_codes_of_half_atoms(centre):
    settings = {"patch_size": 144, "atoms": 8, "sparsity": 3} | ({"centre": True} if centre else {})
    method, codes = create("sparse-vtm-literal", **settings).fit(*TRAINING), []
    halves = method.dictionaries_[0, 1][0], method.dictionaries_[1, 0][0]
    assert_allclose(np.linalg.norm(np.hstack(halves), axis=1), 1, atol=1e-5)
    for templates, view, half in zip((PROBES, GALLERY), "ab", halves, strict=True):
        signals = read_view(templates, view) - centre * read_view(TRAINING[0], view).mean(axis=0)
        norms = np.linalg.norm(half, axis=1)
        actual = orthogonal_mp(half.T / norms, signals.reshape(-1, 120).T, n_nonzero_coefs=3)
        codes.append(actual.T / norms)
    actual = method.distances(PROBES[PROBES.views == "a"], GALLERY)
    assert_allclose(actual, cdist(*codes), rtol=2e-3, atol=2e-3)


@for_each_projection
def test_projections_ignore_order_subjects_and_walks(name, settings):
    templates, subjects = TRAINING
    shuffled = templates[np.random.default_rng(0).permutation(len(subjects))]
    unlabelled = create(name, **settings).fit(replace(shuffled, walks=shuffled.views), subjects * 0)
    labelled = fit_method(name, **settings)
    assert_array_equal(unlabelled.distances(PROBES, GALLERY), labelled.distances(PROBES, GALLERY))


@for_each_projection
def test_projections_converge_and_link_walks_of_each_subject(name, settings):
    diagnostics = fit_method(name, **settings).compute_diagnostics(PROBES[:1], GALLERY[:1])
    assert (np.diff(diagnostics["convergence"]) <= 1e-6 * diagnostics["convergence"][0]).all()
    assert diagnostics["similarity"].sum() == pytest.approx(90, rel=1e-4)
    assert np.mean(diagnostics["similarity"].argmax(axis=1) // 3 == np.arange(90) // 3) > 0.9


def test_only_learned_similarity_changes():
    def learn_similarity(name, iterations):
        method = create(name, dimensions=6, iterations=iterations).fit(*TRAINING)
        return method.compute_diagnostics(PROBES[:1], GALLERY[:1])["similarity"]

    assert_array_equal(learn_similarity("mkmlpp-fixed", 1), learn_similarity("mkmlpp-fixed", 4))
    assert abs(learn_similarity("mkmlpp-sl", 1) - learn_similarity("mkmlpp-sl", 4)).max() > 0.01


@for_each_method
def test_large_training_set_is_sampled(name, settings, monkeypatch):
    monkeypatch.setattr(view_transformation, "MAX_WALKS", 80)
    monkeypatch.setattr(multi_view_lpp, "MAX_SAMPLES_PER_VIEW", 80)
    method = create(name, **settings).fit(*TRAINING)
    assert [len(indices) for indices in method.sample_indices_] == [80] * 3
    assert compute_rank1(method) > 0.85


def test_svd_vtm_unit_compares_normalised_codes():
    method = create("svd-vtm-unit", rank=4).fit(*TRAINING)
    codes = [
        np.linalg.lstsq(decoder, (read_view(templates, view) - mean).reshape(-1, 120).T)[0].T
        for templates, view, mean, decoder in zip(
            (PROBES, GALLERY), "ab", method.means_, method.decoders_, strict=False
        )
    ]
    actual = method.distances(PROBES[PROBES.views == "a"], GALLERY)
    assert_allclose(actual**2, 2 * cdist(*codes, "cosine"), atol=1e-4)


def test_only_diverse_kernels_span_different_features():
    def compute_mean_canonical_correlation(name):
        method = create(name, dimensions=6, iterations=1).fit(*TRAINING)
        templates = TRAINING[0][TRAINING[0].views == "a"]
        blocks = method.compute_embeddings(templates).values.reshape(90, 3, -1)
        return np.cos(subspace_angles(blocks[:, 0, :3], blocks[:, 2, :3])).mean()

    assert compute_mean_canonical_correlation("mkmlpp-sl") > 0.99
    assert compute_mean_canonical_correlation("mkmlpp-sl-diverse") < 0.9
