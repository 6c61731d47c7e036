import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from gaitpipe.datasets.synthetic.walks import walk
from gaitpipe.features.templates import Templates
from gaitpipe.methods import pretrained, recommended
from gaitpipe.methods.models import load_model, save_model
from gaitpipe.methods.prior import WEIGHTS_PATH, load_prior
from gaitpipe.methods.registry import create
from gaitpipe.silhouettes.cleaning import clean

SUBJECTS = np.arange(1, 11)


def compute_geis(subjects, take, view):
    clips = [[clean(enumerate(walk(s, "nm", take, view, frames=30)))] for s in subjects]
    return Templates.from_sequences(clips).mean("gei")


@pytest.fixture(scope="module")
def side_geis():
    return compute_geis(SUBJECTS, 1, 90)


def test_embeddings_are_unit_vectors_that_ignore_the_training_set(side_geis):
    embeddings = create("pretrained").transform(side_geis)
    assert (embeddings.shape, embeddings.dtype) == ((10, 512), np.float32)
    np.testing.assert_allclose(np.linalg.norm(embeddings, axis=1), 1, rtol=1e-5)
    fitted = create("pretrained").fit(side_geis[:2], ["a", "b"])
    np.testing.assert_array_equal(fitted.transform(side_geis), embeddings)


def test_it_beats_nearest_neighbour_across_views(side_geis):
    probes = compute_geis(SUBJECTS, 2, 36)
    baseline, rate = (
        create(name).fit(side_geis, SUBJECTS).score(probes, SUBJECTS)
        for name in ("gei-nn", "pretrained")
    )
    assert rate >= baseline + 0.3


@pytest.mark.parametrize(
    "change",
    [
        lambda geis: geis[..., ::-1],
        lambda geis: np.roll(geis, 3, axis=2),
        lambda geis: np.rint(255 * geis).astype(np.uint8),
        lambda geis: geis.repeat(2, axis=1).repeat(2, axis=2)[..., 20:108],
    ],
    ids=["facing right", "off centre", "8-bit", "128 by 88"],
)
def test_the_format_of_a_gei_does_not_change_its_embedding(side_geis, change):
    assert create("pretrained").distances(change(side_geis), side_geis).diagonal().max() < 0.1


def test_views_are_estimated_from_the_nearer_of_front_and_back():
    geis = np.concatenate([compute_geis([1], 1, view) for view in (0, 36, 90, 126, 180)])
    views = create("pretrained").estimate_views(Templates.from_geis(geis))
    np.testing.assert_allclose(views, [0, 36, 90, 54, 0], atol=16)


@pytest.mark.filterwarnings("error")
def test_blank_and_slightly_negative_geis_give_finite_embeddings(side_geis):
    geis = np.stack([np.zeros((64, 64)), np.ones((64, 64)), side_geis[0] - 0.01])
    assert np.isfinite(create("pretrained").transform(geis)).all()


@pytest.mark.parametrize("name", ["pretrained", "recommended"])
def test_a_saved_model_keeps_its_answers_under_other_weights(
    name, side_geis, tmp_path, monkeypatch
):
    settings = {"distort": False} if name == "recommended" else {}
    method = create(name, **settings).fit(side_geis, SUBJECTS)
    expected = method.transform(side_geis)
    save_model(method, tmp_path / "model.h5")
    other_prior = replace(load_prior(), scales=load_prior().scales[::-1])
    for module in (pretrained, recommended):
        monkeypatch.setattr(module, "load_prior", lambda: other_prior)
    refitted = create(name, **settings).fit(side_geis, SUBJECTS)
    assert not np.allclose(refitted.transform(side_geis), expected, atol=0.01)
    np.testing.assert_array_equal(load_model(tmp_path / "model.h5").transform(side_geis), expected)


@pytest.mark.slow
def test_the_weights_are_small_and_embedding_imports_no_heavy_library():
    assert WEIGHTS_PATH.stat().st_size < 2e6
    script = (
        "import sys, numpy; from gaitpipe.methods.pretrained import Pretrained;"
        "Pretrained().transform(numpy.ones((1, 64, 64)));"
        "print(*{'scipy', 'numba', 'sklearn', 'torch'} & set(sys.modules), end='')"
    )
    assert not subprocess.check_output([sys.executable, "-c", script])


@pytest.mark.slow
def test_it_recognises_real_walkers_across_views(real_data, tmp_path):
    from gaitpipe.api.dataset import load_dataset

    dataset = load_dataset(real_data / "casia-b-gei.tar.gz", cache_directory=tmp_path)
    labels = dataset.labels
    is_normal = (labels.condition == "nm") & (labels.subject <= "010")
    geis, subjects = dataset.get_feature("gei"), labels.subject.to_numpy(str)
    gallery = (is_normal & (labels["take"] <= "04") & (labels.view == "054")).to_numpy()
    probes = (is_normal & (labels["take"] > "04") & (labels.view != "054")).to_numpy()
    method = create("pretrained").fit(geis[gallery], subjects[gallery])
    assert method.score(geis[probes], subjects[probes]) > 0.75
