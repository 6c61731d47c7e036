"""Every version 1 format opens whole.

Release 0.1.0 (commit 09cc521) wrote version_1.tar.xz from three synthetic walkers, together with
`expected.npz`, which holds what that release read back from each file. Never regenerate it.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gaitpipe.evaluation.distances import open_outcomes
from gaitpipe.features.store import FeatureStore
from gaitpipe.features.templates import Templates
from gaitpipe.gallery import Gallery
from gaitpipe.methods.kernels import read_kernels
from gaitpipe.methods.models import load_model
from gaitpipe.silhouettes.video.store import read_passes
from tests.support.footage import make_walker_masks, save_images

FEATURE_NAMES = ("gei", "cycle_geis", "phases", "tensors", "curves")


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    path = tmp_path_factory.mktemp("version-1")
    shutil.unpack_archive(Path(__file__).with_name("version_1.tar.xz"), path, filter="data")
    return path


@pytest.fixture(scope="module")
def expected(directory):
    with np.load(directory / "expected.npz") as arrays:
        return dict(arrays)


@pytest.fixture(scope="module")
def store(directory):
    return FeatureStore([directory / "features.h5"], [directory / "silhouettes.h5"])


@pytest.fixture(scope="module")
def templates(store):
    rows = np.arange(len(store.ids))
    stacks = {name: store.read(name, rows) for name in FEATURE_NAMES}
    return Templates.from_features(stacks, [id.view for id in store.ids])


def assert_same_distances(actual, expected, name):
    # Distances near 0 are square roots of float32 rounding errors, which differ between CPUs.
    assert_allclose(actual, expected, atol=0.01 * np.abs(expected).max(), err_msg=name)


def test_feature_store_opens_whole(store, templates, expected):
    assert_array_equal(np.array(store.records, str), expected["records"])
    for name in FEATURE_NAMES:
        sums = [stack.sum() for stack in templates.sets(name)]
        assert_allclose(sums, expected[f"features/{name}"], rtol=1e-5)


def test_silhouette_store_opens_whole(store, expected):
    sums = [store.walk(row).normalised().sum() for row in range(len(store.ids))]
    assert_allclose(sums, expected["silhouettes"], rtol=1e-5)


def test_mask_store_opens_whole(directory, expected):
    passes = (frames for _, clip, _ in read_passes(directory / "masks.h5") for frames in clip)
    areas = [(number, np.count_nonzero(mask)) for frames in passes for number, mask in frames]
    assert_array_equal(areas, expected["masks"])


def test_kernels_open_whole(directory, expected):
    assert_array_equal(read_kernels(directory / "kernels.h5").values, expected["kernels"])


def test_distances_open_whole(directory, expected):
    with open_outcomes(directory / "distances.h5") as [outcome]:
        [trial] = outcome.trials
        assert_array_equal(trial.distances[:], expected["distances"])
    assert_array_equal(trial.probes, expected["probes"])
    assert_array_equal(trial.gallery, expected["gallery"])
    assert_array_equal(outcome.diagnostics["curves"], expected["curves"])


def test_every_method_of_a_study_keeps_its_distances(directory, store, templates, expected):
    paths = sorted(directory.glob("models/*.h5"))
    assert len(paths) == 40
    for path in paths:
        distances = load_model(path, store=store).distances(templates, templates)
        assert_same_distances(distances, expected[f"models/{path.stem}"], path.stem)


@pytest.mark.parametrize("name", ["gei-lda", "recommended"])
def test_saved_model_keeps_its_answers(name, directory, templates, expected):
    model, geis = load_model(directory / f"saved/{name}.h5"), templates.mean("gei")
    assert_same_distances(model.distances(geis, geis), expected[f"saved/{name}"], name)
    assert_array_equal(model.predict(geis), expected[f"saved/{name}/predictions"])


def test_external_model_keeps_its_settings(directory):
    model = load_model(directory / "saved/external.h5")
    assert (model.embeddings, model.metric) == (Path("embeddings.csv"), "cosine")


@pytest.mark.slow
def test_gallery_opens_whole(directory, tmp_path):
    gallery = Gallery(shutil.copy(directory / "gallery.db", tmp_path))
    people = json.loads((directory / "people.json").read_text())
    assert [(person.name, person.clips, person.passes) for person in gallery.people()] == [
        (person["name"], person["clips"], person["passes"]) for person in people
    ]
    for subject, person in enumerate(people, 1):
        probe = save_images(tmp_path / str(subject), make_walker_masks(subject, take=3))
        [answer] = gallery.identify(probe)
        assert answer.candidates[0].name == person["name"]
