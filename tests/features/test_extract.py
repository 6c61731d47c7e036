import numpy as np
import pytest

from gaitpipe.features.extract import extract
from gaitpipe.features.settings import Features
from gaitpipe.silhouettes.precomputed import clean_images
from tests.support.masks import clean_masks, compute_gei, make_sequence, make_stick_walk


def measure_leg_width(images):
    return (images[..., -4:, :].max(axis=-2) > 0.3).cumsum(axis=-1).argmax(axis=-1)


@pytest.mark.parametrize("size", [(120, 120), (128, 88), (32, 22)])
def test_shapes_follow_settings(size):
    features = extract([make_sequence(make_stick_walk())], Features(size=size, tensor=(16, 12, 5)))
    assert all(stack.dtype == np.float32 for stack in features.values())
    assert {name: stack.shape for name, stack in features.items()} == {
        "gei": (1, *size),
        "cycle_geis": (2, *size),
        "phases": (1, 6, *size),
        "tensors": (5, 16, 12, 5),
        "curves": (1, 13, 12),
    }


@pytest.mark.parametrize("frames", [31, 45, 66, 87])
def test_gei_is_mean_of_whole_cycle_for_any_length(frames):
    sequence = make_sequence(make_stick_walk(87)[:frames])
    silhouettes = sequence.normalised()
    features = extract([sequence])
    assert len(features["cycle_geis"]) == frames // 26
    expected = silhouettes[:26].mean(axis=0)
    assert np.abs(features["gei"] - expected).max() < 0.03
    assert np.abs(features["cycle_geis"] - expected).max() < 1.5 / 26  # A cycle may gain a frame.


def test_tensors_start_where_legs_pass():
    sequence = make_sequence(make_stick_walk(52, step=10.0))
    half_cycles = sequence.normalised((32, 22))[:50].reshape(5, 10, 32, 22)
    difference = np.moveaxis(extract([sequence])["tensors"], -1, 1) - half_cycles
    assert np.abs(difference).mean() < 0.2 * np.abs(np.diff(half_cycles, axis=1)).mean()


def test_phase_images_cover_one_step():
    widths = measure_leg_width(extract([make_sequence(make_stick_walk())])["phases"][0])
    assert widths[0] < widths[1] < widths[3] > widths[5] > widths[0]


def test_passes_in_both_directions_are_joined_and_short_pass_is_counted():
    thin, wide = make_stick_walk(60), make_stick_walk(30, girth=20)
    record, passes = clean_masks("a", thin, wide[:, :, ::-1], thin[:9])
    assert record[4:] == (99, 90, 3, "ok", "9 in too short a pass")
    features = extract(passes)
    np.testing.assert_allclose(
        features["gei"][0], (2 * compute_gei(thin) + compute_gei(wide)) / 3, atol=1e-4
    )
    assert [len(features[name]) for name in ("cycle_geis", "tensors", "curves")] == [3, 6, 1]


def test_precomputed_geis_get_one_polarity_and_size():
    gei = np.rint(compute_gei(make_stick_walk()) * 255).astype(np.uint8)
    images = [gei, None, 255 - gei, 0 * gei, gei.repeat(2, axis=0).repeat(3, axis=1)]
    precomputed = clean_images(enumerate(images))
    assert (precomputed.cycles, precomputed.reason) == (3, "1 blank; 1 unreadable")
    features = extract([precomputed])
    assert features.keys() == {"gei", "cycle_geis"}
    np.testing.assert_allclose(features["cycle_geis"], [gei / 255] * 3, atol=1e-6)
    halved = extract([precomputed], Features(size=(32, 32)))["gei"][0]
    np.testing.assert_allclose(halved, gei.reshape(32, 2, 32, 2).mean((1, 3)) / 255, atol=0.003)


def test_precomputed_tensors_are_unchanged():
    tensors = np.rint(extract([make_sequence(make_stick_walk())])["tensors"]).astype(np.uint8)
    features = extract([clean_images(enumerate(tensors * 255))])
    assert features.keys() == {"gei", "cycle_geis", "phases", "tensors"}
    assert np.array_equal(features["tensors"], tensors)
    np.testing.assert_allclose(features["gei"][0], tensors.mean(axis=(0, 3)), atol=1e-6)
