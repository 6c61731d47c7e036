from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from gaitpipe.errors import GaitpipeError
from gaitpipe.features.extract import extract
from gaitpipe.silhouettes.cleaning import clean
from gaitpipe.silhouettes.opengait_alignment import align_like_opengait
from gaitpipe.silhouettes.settings import Cleaning
from tests.support.masks import clean_masks, compute_gei, make_sequence, make_stick_walk

SEEDS = st.integers(0, 2**32 - 1)


def assert_nearly_clean(gei):
    """Assert that a GEI is twice as near to the clean walk's as a slightly wider walker's is."""
    expected = compute_gei(make_stick_walk())
    assert np.linalg.norm(gei - expected) < 0.5 * np.linalg.norm(
        compute_gei(make_stick_walk(girth=16)) - expected
    )


def compress_as_jpeg(mask):
    Image.fromarray(mask).save(file := BytesIO(), "JPEG", quality=40)
    return np.asarray(Image.open(file))


def crop_tightly(mask):
    return mask[np.ix_(*(range(axis.min(), axis.max() + 1) for axis in mask.nonzero()))]


def label_body_parts(mask):
    return ((mask > 0) * (np.arange(len(mask))[:, None] // 7 + 1)).astype(np.uint8)


def mark_boundary(mask, labels):
    """Give the outermost pixels the level 255, as PASCAL VOC does."""
    return np.where(ndimage.binary_erosion(mask), labels, mask).astype(np.uint8)


def add_shadow(mask):
    """Add a shadow as OpenCV's background subtractors mark it."""
    shadow = np.zeros_like(mask)
    shadow[112:126, 60:240] = 127
    return np.maximum(mask, shadow)


def double_size(mask):
    return mask.repeat(2, axis=0).repeat(2, axis=1)


@pytest.mark.parametrize(
    "transform",
    [
        lambda mask: mask // 255,
        lambda mask: 255 - mask,
        lambda mask: mask > 0,
        lambda mask: mask / 255,
        lambda mask: mask.astype(np.uint16) * 257,
        np.asfortranarray,
        lambda mask: (mask > 0) + 1000,
        lambda mask: (mask > 0) - 1,
        label_body_parts,
        lambda mask: label_body_parts(mask).astype(np.int64) * 1000,
        lambda mask: 255 - label_body_parts(mask),
        lambda mask: np.where(mask, label_body_parts(mask) * 12, 100).astype(np.uint8),
        lambda mask: mark_boundary(mask, 1),
        lambda mask: mark_boundary(mask, 127),
        lambda mask: mark_boundary(mask, label_body_parts(mask)),
        add_shadow,
    ],
)
def test_levels_polarity_and_type_change_nothing(transform):
    assert np.array_equal(
        compute_gei(map(transform, make_stick_walk())), compute_gei(make_stick_walk())
    )


@given(st.tuples(*[st.integers(0, 70)] * 4), st.sampled_from([(120, 120), (128, 88), (32, 22)]))
def test_the_position_in_the_frame_changes_nothing(margins, size):
    masks = make_stick_walk(30)
    shifted = np.pad(masks, ((0, 0), margins[:2], margins[2:]))
    np.testing.assert_allclose(
        make_sequence(shifted).normalised(size), make_sequence(masks).normalised(size), atol=1e-5
    )


@given(st.integers(8, 30), st.integers(16, 130), st.integers(16, 130))
def test_silhouettes_fill_the_height_with_the_upper_half_centred(girth, half_height, extra_width):
    height, width = 2 * half_height, 2 * half_height + extra_width
    images = make_sequence(make_stick_walk(6, girth=girth)).normalised((height, width))
    assert images.shape == (6, height, width)
    assert images.min() >= 0 and images.max() <= 1
    assert (images[:, [0, -1]].max(axis=2) > 0.3).all()
    upper = images[:, :half_height].sum(axis=1)
    np.testing.assert_allclose(upper @ (np.arange(width) + 0.5) / upper.sum(1), width / 2, atol=0.1)


@given(st.floats(9, 18), st.integers(8, 24))
def test_a_walk_to_the_right_has_the_features_of_its_mirror_image(step, girth):
    masks = make_stick_walk(48, step, girth)
    left, right = make_sequence(masks), make_sequence(masks[:, :, ::-1])
    assert (left.direction, right.direction) == (-1, 1)
    mirrored = extract([right])
    for name, stack in extract([left]).items():
        np.testing.assert_allclose(mirrored[name], stack, atol=1e-3, err_msg=name)


def test_mirroring_can_be_turned_off():
    masks = make_stick_walk()
    images = make_sequence(masks[:, :, ::-1], Cleaning(mirror=False)).normalised()
    np.testing.assert_allclose(images[:, :, ::-1], make_sequence(masks).normalised(), atol=1e-5)


@pytest.mark.parametrize("flip", [1, -1])
@pytest.mark.parametrize("size", [(64, 64), (64, 44), (128, 88)])
def test_aligned_frames_are_all_kept_and_their_direction_found(size, flip):
    aligned = (
        (make_sequence(make_stick_walk()).normalised(size)[:, :, ::flip] * 255)
        .round()
        .astype(np.uint8)
    )
    walk = make_sequence(aligned)
    assert (len(walk), walk.direction) == (len(aligned), -flip)
    assert_nearly_clean(extract([walk])["gei"][0])


@pytest.mark.parametrize("transform", [compress_as_jpeg, crop_tightly, double_size])
@pytest.mark.parametrize(
    "changed", [slice(None), slice(0, None, 3), slice(20, 24), slice(40, None)]
)
def test_fringes_and_varying_sizes_lose_no_frame(transform, changed):
    masks = list(make_stick_walk())
    masks[changed] = map(transform, masks[changed])
    walk = make_sequence(masks)
    assert (len(walk), walk.direction, walk.cycles) == (len(masks), -1, 2)
    assert_nearly_clean(extract([walk])["gei"][0])


def test_resized_frames_do_not_spoil_the_curves():
    masks = list(make_stick_walk())
    expected = extract([make_sequence(masks)])["curves"]
    masks[::5] = map(double_size, masks[::5])
    np.testing.assert_allclose(
        extract([make_sequence(masks)])["curves"], expected, atol=0.05 * expected.max()
    )


@given(SEEDS)
def test_specks_away_from_the_body_change_nothing(seed):
    rng, masks = np.random.default_rng(seed), make_stick_walk(30)
    expected = make_sequence(masks).normalised()
    masks[:, :12] = 255 * (rng.random(masks[:, :12].shape) < 0.02)
    masks[:, :, :80] = 255 * (rng.random(masks[:, :, :80].shape) < 0.02)
    assert np.array_equal(make_sequence(masks).normalised(), expected)


def test_every_lost_frame_is_counted_under_its_reason():
    masks = list(make_stick_walk())
    masks[3], masks[4], masks[17] = None, np.zeros((0, 0), np.uint8), None
    masks[25][:], masks[26][:], masks[33][:] = 0, 255, 0
    masks[33][5:9, 5:9] = 255
    masks[45][:70] = 0
    record, [walk] = clean_masks("a", masks)
    assert record[4:8] == (66, 59, 2, "ok")
    assert record.reason == "3 unreadable; 2 blank; 1 too small; 1 out of shape"
    assert_nearly_clean(extract([walk])["gei"][0])
    assert len(make_sequence(masks, Cleaning(drop_outliers=False))) == 60


@pytest.mark.parametrize("level", [3, 255])
@pytest.mark.parametrize("density", [0.05, 0.3, 0.5])
def test_frames_of_noise_are_dropped(level, density):
    masks = make_stick_walk()
    masks[10:13] = level * (np.random.default_rng(0).random(masks[10:13].shape) < density)
    assert len(make_sequence(masks)) == len(masks) - 3


@pytest.mark.parametrize("stride", [1, 40])
def test_gaps_in_the_numbering_keep_the_period(stride):
    missing = {7, 20, 21, 22, 40, 41}
    walk = clean(
        (stride * n + 100, mask) for n, mask in enumerate(make_stick_walk()) if n not in missing
    )
    assert walk.reason == "6 missing from the numbering"
    assert walk.step == pytest.approx(13, abs=0.2)
    assert_nearly_clean(extract([walk])["gei"][0])


@pytest.mark.parametrize("border", [0, 2])
def test_frames_of_entering_and_leaving_are_dropped(border):
    whole = make_stick_walk(125, start=297.0)
    masks = whole.copy()
    masks[:, :, :border] = masks[:, :, 270 - border :] = 0
    walk = make_sequence(masks)
    assert walk.dropped["partly out of the picture"] > 15
    assert len(walk) > 80
    assert_nearly_clean(extract([walk])["gei"][0])


def test_a_camera_that_never_shows_the_feet_keeps_the_walk_and_says_so():
    walk = make_sequence(np.pad(make_stick_walk()[:, :100], ((0, 0), (60, 0), (0, 0))))
    assert (len(walk), walk.reason) == (66, "legs below the frame")


@pytest.mark.parametrize("touching_fraction", [0.2, 0.55, 0.8, 1])
def test_soles_on_the_bottom_edge_lose_no_frame(touching_fraction):
    masks = np.pad(make_stick_walk()[:, :120], ((0, 0), (60, 0), (0, 0)))
    is_raised = np.random.default_rng(0).random(len(masks)) >= touching_fraction
    masks[is_raised] = np.roll(masks[is_raised], -2, axis=1)
    walk = make_sequence(masks)
    assert (len(walk), walk.reason) == (66, "")


def test_frames_of_leaving_through_the_bottom_edge_are_dropped():
    masks = np.pad(make_stick_walk(), ((0, 0), (100, 0), (0, 0)))
    for index in range(46, 66):
        masks[index] = np.pad(masks[index], ((30 + index - 46, 0), (0, 0)))[:240]
    assert make_sequence(masks).dropped == {"partly out of the picture": 20}


@pytest.mark.parametrize("full_rate_count", [20, 45])
def test_a_rate_that_halves_keeps_the_period(full_rate_count):
    frames = list(enumerate(make_stick_walk(80)))
    walk = clean(frames[:full_rate_count] + frames[full_rate_count::2])
    assert walk.step == pytest.approx(13, abs=0.3)


def test_opengait_frames_are_kept_before_any_frame_is_dropped():
    pytest.importorskip("cv2")
    masks = make_stick_walk(30)
    masks[10, :70] = 0
    expected = np.array([align_like_opengait(mask) for mask in masks]) / np.float32(255)
    for levels in masks, 1 - masks // 255:
        walk = make_sequence(levels, Cleaning(opengait_frames=True))
        assert len(walk) == 29
        np.testing.assert_array_equal(walk.align_like_opengait(), expected)
    from_crops = make_sequence(masks).align_like_opengait()
    assert np.abs(from_crops - np.delete(expected, 10, axis=0)).mean() < 0.02


@pytest.mark.parametrize(
    ("frames", "status"), [(0, "empty"), (1, "empty"), (3, "empty"), (8, "short"), (11, "short")]
)
def test_too_few_frames_give_a_status_and_no_features(frames, status):
    record, passes = clean_masks(
        "a", [*make_stick_walk(frames), *np.zeros((30, 140, 270), np.uint8)]
    )
    assert record[4:8] == (frames + 30, frames, 0, status)
    with pytest.raises(GaitpipeError, match="no features"):
        extract(passes)


@given(SEEDS, st.integers(0, 66), st.floats(0, 1))
def test_any_damage_gives_finite_features_or_a_reason(seed, frames, damage):
    rng, masks = np.random.default_rng(seed), list(make_stick_walk()[:frames])
    for index in np.flatnonzero(rng.random(frames) < damage):
        noise = rng.integers(0, 256, rng.integers(1, 60, 2), np.uint8)
        kinds = [None, 0 * noise, noise, masks[0], crop_tightly(make_stick_walk(7)[6])]
        masks[index] = kinds[rng.integers(len(kinds))]
    walk = clean(zip(rng.choice([1, 1, 1, 1, 2, 9], frames).cumsum().tolist(), masks, strict=True))
    assert len(walk) + sum(walk.dropped.values()) == frames
    if walk.usable:
        assert all(len(stack) and np.isfinite(stack).all() for stack in extract([walk]).values())
    else:
        assert walk.reason


@pytest.mark.parametrize("part", [slice(0, 15), slice(6, 22), slice(9, 31)])
def test_one_step_gives_every_feature_and_says_that_it_is_short(part):
    record, passes = clean_masks("a", make_stick_walk()[part])
    assert record[6:] == (0, "ok", "shorter than a gait cycle")
    features, expected = extract(passes), extract([make_sequence(make_stick_walk())])
    assert_nearly_clean(features["gei"][0])
    for name, stack in features.items():
        assert np.linalg.norm(stack[0] - expected[name][0]) < 0.15 * np.linalg.norm(
            expected[name][0]
        )


def test_a_colour_array_is_refused():
    with pytest.raises(GaitpipeError, match=r"\(8, 8, 3\)"):
        make_sequence([np.zeros((8, 8, 3), np.uint8)])


@pytest.mark.parametrize("margin", [1, 2, 25])
@pytest.mark.parametrize("is_inverted", [False, True])
def test_a_margin_of_the_figures_level_is_background(margin, is_inverted):
    masks = np.pad(make_stick_walk(), [(0, 0), (margin,) * 2, (margin,) * 2], constant_values=255)
    gei = compute_gei(~masks if is_inverted else masks)
    np.testing.assert_allclose(gei, compute_gei(make_stick_walk()), atol=1e-4)
