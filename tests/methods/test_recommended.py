import subprocess
import sys
from functools import cache

import numpy as np
import pytest

from gaitpipe.datasets.synthetic.walks import walk
from gaitpipe.features.extract import extract
from gaitpipe.features.templates import Templates
from gaitpipe.methods.models import load_model, save_model
from gaitpipe.methods.recommended import Recommended
from gaitpipe.methods.registry import create
from gaitpipe.silhouettes.cleaning import clean

SUBJECTS = range(1, 13)
PRIOR_DIMENSION = 512


@cache
def make_sequence(subject, condition, take, view):
    return clean(enumerate(walk(subject, condition, take, view, frames=40)))


@cache
def compute_features(*labels):
    return extract([make_sequence(*labels)])


def make_dataset(
    subjects=SUBJECTS, condition="nm", takes=(1,), views=(90,), names=("gei", "phases")
):
    """Return templates and their subjects."""
    ids = [(s, condition, take, view) for s in subjects for take in takes for view in views]
    stacks = {name: [compute_features(*id)[name] for id in ids] for name in names}
    return Templates.from_features(stacks, [id[3] for id in ids]), [id[0] for id in ids]


def compute_prior_shares(method, templates):
    """Return the prior's share of each embedding's squared length."""
    return (method.transform(templates)[:, -PRIOR_DIMENSION:] ** 2).sum(axis=1)


@pytest.fixture(scope="module")
def fitted():
    return Recommended().fit(*make_dataset(takes=(1, 2)))


@pytest.mark.parametrize("condition", ["bg", "cl"])
@pytest.mark.slow
def test_it_tolerates_bags_and_coats_that_training_lacks(fitted, condition):
    baseline = create("gei-nn").fit(*make_dataset(takes=(1, 2)))
    probes = make_dataset(condition=condition)
    assert fitted.score(*probes) > 0.5
    assert fitted.score(*probes) > baseline.score(*probes)


def test_without_the_prior_view_changes_are_learnt_from_other_subjects():
    def compute_rank_1(views):
        training = make_dataset(range(13, 25), views=views, takes=(1, 2))
        method = Recommended(prior=False, distort=False).fit(*training)
        distances = method.distances(make_dataset(takes=(2,), views=(36,))[0], make_dataset()[0])
        return np.mean(distances.argmin(axis=1) == np.arange(len(SUBJECTS)))

    assert compute_rank_1((36, 90)) > compute_rank_1((90,))


@pytest.mark.slow
def test_the_prior_improves_views_that_training_lacks(fitted):
    probes = make_dataset(takes=(2,), views=(0, 18, 36))
    without_prior = Recommended(prior=False).fit(*make_dataset(takes=(1, 2)))
    assert fitted.score(*probes) > without_prior.score(*probes) + 0.1
    assert (fitted.uses_synthetic_prior, without_prior.uses_synthetic_prior) == (True, False)
    assert not hasattr(without_prior, "prior_")


def test_the_share_of_the_prior_falls_with_view_coverage_repeated_walks_and_subjects():
    probes = make_dataset(takes=(2,), views=(36,))[0]

    def compute_share(subjects=range(13, 23), **labels):
        method = Recommended(distort=False).fit(*make_dataset(subjects, **labels))
        return compute_prior_shares(method, probes).mean()

    assert compute_share(views=(90,)) > 0.95
    assert compute_share(views=(36,)) == pytest.approx(1 / 2, abs=0.015)
    assert compute_share(views=(36, 90), takes=(1, 2)) == pytest.approx(1 / 2.13, abs=0.015)
    assert compute_share(range(5, 25), views=(36,)) == pytest.approx(1 / 2.414, abs=0.015)


def test_a_probe_is_scored_independently_and_without_its_view(fitted):
    probes, gallery = make_dataset(condition="bg")[0], make_dataset()[0]
    single = Templates.from_features({"phases": probes[3].sets("phases")})
    expected = fitted.distances(probes, gallery)[3, :5]
    assert np.allclose(fitted.distances(single, gallery[:5]), expected, atol=1e-5)


def test_distances_are_cosines_of_the_unnormalised_embeddings(fitted):
    templates = make_dataset()[0]
    vectors = fitted.whitened(templates)
    lengths = np.linalg.norm(vectors, axis=1)
    assert fitted.transform(templates).dtype == np.float32
    cosines = vectors @ vectors.T / np.outer(lengths, lengths)
    assert np.allclose(fitted.distances(templates, templates), 1 - cosines, atol=1e-5)


def test_a_set_is_the_mean_of_its_sequences(fitted):
    templates = make_dataset(takes=(1, 2))[0]
    vectors = fitted.whitened(templates)
    actual = fitted.whitened(templates.grouped([[0, 1, 2], [5]]))
    assert np.allclose(actual, [vectors[:3].mean(axis=0), vectors[5]], atol=1e-5)


def test_sets_and_clips_train_as_their_passes_do():
    clips = [[make_sequence(subject, "nm", take, 90) for take in (1, 2)] for subject in SUBJECTS]
    passes = Templates.from_sequences([[sequence] for clip in clips for sequence in clip])
    expected = Recommended(distort=False).fit(passes, np.repeat(SUBJECTS, 2)).transform(passes)
    for templates in (
        passes.grouped(np.arange(24).reshape(-1, 2)),
        Templates.from_sequences(clips),
    ):
        method = Recommended(distort=False).fit(templates, SUBJECTS)
        assert np.array_equal(method.transform(passes), expected)


@pytest.mark.parametrize("prior", [False, True])
@pytest.mark.slow
def test_one_sequence_of_one_subject_is_enough(prior):
    method = Recommended(prior=prior).fit(*make_dataset([1], names=("gei",)))
    assert method.distances(make_dataset(takes=(2,))[0], make_dataset([1])[0]).argmin() == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("distort", [False, True])
@pytest.mark.parametrize(
    "geis", [np.zeros((1, 4, 4)), np.ones((5, 128, 88))], ids=["blank", "identical"]
)
def test_a_training_set_without_variance_gives_finite_distances(geis, distort):
    method = Recommended(distort=distort, parts=False).fit(geis, np.arange(len(geis)))
    assert np.isfinite(method.distances(geis, geis)).all()


@pytest.mark.parametrize(
    ("settings", "names", "expected"),
    [
        ({}, ("gei",), "gei"),
        ({}, ("gei", "phases", "tensors"), "phases"),
        ({"phases": False}, ("gei", "phases", "tensors"), "gei"),
    ],
)
def test_it_reads_the_most_detailed_feature(settings, names, expected):
    method = Recommended(distort=False, **settings).fit(*make_dataset(names=names))
    assert method.feature_ == expected


def test_precomputed_tensors_are_centred_again():
    def make_templates(tensors):
        geis = [stack.mean(axis=(0, 3))[None] for stack in tensors]
        return Templates.from_features({"tensors": tensors, "gei": geis})

    tensors = make_dataset(names=("tensors",))[0].sets("tensors")
    tensors = [np.pad(stack, ((0, 0), (0, 0), (3, 3), (0, 0))) for stack in tensors]
    gallery = make_templates(tensors)
    shifted = make_templates([np.roll(stack, 3, axis=2) for stack in tensors])
    for register in (True, False):
        method = Recommended(distort=False, register=register).fit(gallery, SUBJECTS)
        assert (method.distances(shifted, gallery).diagonal().max() < 1e-3) == register


@pytest.mark.slow
def test_a_saved_model_embeds_identically_without_heavy_imports(fitted, tmp_path):
    save_model(fitted, tmp_path / "model.h5")
    probes = make_dataset(condition="cl")[0]
    loaded = load_model(tmp_path / "model.h5")
    assert np.array_equal(loaded.transform(probes), fitted.transform(probes))
    script = (
        "import sys; from gaitpipe.methods.models import load_model;"
        "method = load_model(sys.argv[1]); method.transform(method.training_);"
        "print(*{'scipy', 'numba', 'sklearn'} & set(sys.modules), end='')"
    )
    assert not subprocess.check_output([sys.executable, "-c", script, tmp_path / "model.h5"])
