import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

from gaitpipe.errors import GaitpipeError
from gaitpipe.features.registry import FEATURES
from gaitpipe.features.settings import Features
from gaitpipe.features.sources import FeatureArrays
from gaitpipe.features.store import FeatureStore, write_features
from gaitpipe.features.templates import Templates
from gaitpipe.methods.models import load_model, save_model
from gaitpipe.methods.registry import create
from tests.support.masks import clean_masks, make_stick_walk, write_stores

GEIS = np.random.default_rng(0).integers(256, size=(4, 6, 5), dtype=np.uint8)
SETTINGS = Features(size=(32, 24), custom={"aei": "active_energy:compute_active_energy"})


@pytest.fixture(autouse=True)
def import_example(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples/own_feature")


@pytest.fixture(scope="module")
def sequences():
    return [
        clean_masks("a", make_stick_walk(40), make_stick_walk(30, girth=16)[:, :, ::-1]),
        clean_masks("b", make_stick_walk(30, girth=20)),
    ]


@pytest.fixture
def clips(sequences):
    return [sequence.passes for sequence in sequences]


@pytest.fixture
def stored(sequences, tmp_path):
    [features], silhouettes = write_stores(tmp_path, sequences)
    write_features(features, sequences, SETTINGS)
    labels = np.full(2, "")
    return Templates(FeatureStore([features], silhouettes), [(0,), (1,)], labels, labels)


@pytest.mark.parametrize(
    "geis",
    [GEIS, GEIS.astype(float), GEIS / 255, GEIS.tolist(), [*GEIS[:2], *GEIS[2:] / 255]],
    ids=["uint8", "float", "unit", "list", "mixed"],
)
def test_eight_bit_images_are_scaled_by_every_constructor(geis):
    stacks = {"gei": [np.array([gei]) for gei in geis]}
    for source in (Templates.from_geis(geis).source, FeatureArrays(stacks)):
        for name in ("gei", "cycle_geis"):
            assert_allclose(np.concatenate(source.read(name, range(4))), GEIS / 255, rtol=1e-6)


def test_features_that_are_not_images_are_not_scaled():
    templates = Templates.from_features({"curves": GEIS[:, None], "tensors": GEIS[:, None] - 9.0e3})
    assert_array_equal(templates.mean("curves"), GEIS)
    assert_array_equal(templates.mean("tensors"), GEIS - 9.0e3)


@pytest.mark.parametrize(
    ("geis", "message"),
    [
        (GEIS * 257.0, r"expected images in \[0, 1\] or in \[0, 255\]"),
        (GEIS / 2.55, r"expected images in \[0, 1\]"),
        (GEIS / 127.5 - 1, r"expected images in \[0, 1\]"),
        (GEIS * np.nan, "120 NaN or infinite values"),
        (GEIS[0], r"shape \(6, 5\)"),
        ([GEIS[0], GEIS[1, :3]], "differ in shape"),
    ],
    ids=["16-bit", "percent", "signed", "nan", "one image", "ragged"],
)
def test_invalid_geis_are_refused(geis, message):
    with pytest.raises(GaitpipeError, match=message):
        Templates.from_geis(geis)


def test_mismatched_shapes_are_refused():
    with pytest.raises(GaitpipeError, match="views has shape"):
        Templates.from_geis(GEIS, ["a", "b"])
    with pytest.raises(GaitpipeError, match="one stack per sequence"):
        Templates.from_features({"gei": GEIS[:, None], "curves": GEIS[:3, None]})
    with pytest.raises(GaitpipeError, match=r"expected \(1, height, width\) for each sequence"):
        Templates.from_features({"gei": GEIS})


def test_features_of_sequences_equal_those_of_store(clips, stored):
    computed = Templates.from_sequences(clips, settings=SETTINGS)
    for name in [*FEATURES.keys() - {"opengait_silhouettes"}, "curves@2,3", "aei"]:
        assert_equal(computed.sets(name), stored.sets(name), name)
    assert [frames.shape for frames in stored.sets("silhouettes")] == [(70, 32, 24), (30, 32, 24)]


def test_split_passes_gives_one_template_per_pass(clips, stored):
    expected = Templates.from_sequences(
        [[part] for clip in clips for part in clip], "", "", SETTINGS
    )
    for templates in (stored, Templates.from_sequences(clips, settings=SETTINGS)):
        passes, indices = templates[::-1].split_passes()
        assert indices.tolist() == [0, 1, 1]
        assert_array_equal(passes.mean("phases"), expected[[2, 0, 1]].mean("phases"))
    assert stored[1].split_passes()[0].source is stored.source
    passes, indices = Templates.from_geis(GEIS).grouped([[3, 1], [0]]).split_passes()
    assert (passes.members, indices.tolist()) == ([(3,), (1,), (0,)], [0, 0, 1])


def test_plugin_feature_is_cached_and_follows_its_formula(clips, stored, monkeypatch):
    monkeypatch.delattr(sys.modules["active_energy"], "compute_active_energy")
    frames = clips[1][0].normalised((32, 24))
    expected = sum(abs(frames[time] - frames[time - 1]) for time in range(1, 30)) / 29
    assert_allclose(stored.mean("aei")[1], expected, atol=1e-6)


def test_model_of_sequences_is_saved_with_passes_and_plugin_values(clips, tmp_path):
    templates = Templates.from_sequences(clips, settings=SETTINGS)
    save_model(create("active_energy:ActiveEnergy").fit(templates, ["a", "b"]), tmp_path / "m.h5")
    assert b"compute_active_energy" not in (tmp_path / "m.h5").read_bytes()
    loaded = load_model(tmp_path / "m.h5")
    assert loaded.predict(templates).tolist() == ["a", "b"]
    assert_equal(loaded.training_.sets("silhouettes"), templates.sets("silhouettes"))


def return_nothing(sequence, size):
    pass


def return_nan(sequence, size):
    return np.full(size, np.nan)


def return_frames(sequence, size):
    return sequence.normalised(size)


@pytest.mark.parametrize(
    ("name", "path", "message"),
    [
        ("gei", f"{__name__}:return_nan", "reserved"),
        ("x", "no_such_module:function", "cannot be imported"),
        ("x", "active_energy.compute_active_energy", "module:name"),
        ("x", f"{__name__}:GEIS", "not a function"),
        ("x", f"{__name__}:return_nothing", "returned None"),
        ("x", f"{__name__}:return_nan", "NaN"),
        ("x", f"{__name__}:return_frames", "expected one shape"),
    ],
)
def test_invalid_plugin_is_refused_with_cause(clips, name, path, message):
    with pytest.raises(GaitpipeError, match=message):
        Templates.from_sequences(clips, settings=Features(custom={name: path})).mean(name)
