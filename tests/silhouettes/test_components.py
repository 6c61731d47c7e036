import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from gaitpipe.silhouettes.components import BodyExtractor
from gaitpipe.silhouettes.masks import find_foreground
from tests.support.masks import make_stick_walk

SEEDS = st.integers(0, 2**32 - 1)


def draw_body(pixels):
    """Return the body that is extracted from a mask, drawn at its position in the frame."""
    crop, (top, left, height, width, area, *_) = BodyExtractor().extract_body(pixels)
    kept = np.zeros(pixels.shape, bool)
    if area:
        rows = np.frombuffer(crop, np.uint8).reshape(height, -1)
        kept[top : top + height, left : left + width] = np.unpackbits(
            rows, axis=1, count=width, bitorder="little"
        )
    assert kept.sum() == area
    return kept


@given(SEEDS, st.integers(4, 50), st.integers(1, 200), st.floats(0.01, 0.6), st.booleans())
def test_whole_components_are_kept_and_the_largest_among_them(
    seed, height, width, density, is_inverted
):
    mask = np.random.default_rng(seed).random((height, width)) < density
    mask[: height // 10 + 1] = False
    kept = draw_body((mask ^ is_inverted).astype(np.uint8))
    components, _ = ndimage.label(mask, np.ones((3, 3)))
    areas = np.bincount(components[mask], minlength=1)
    assert np.array_equal(kept, np.isin(components, components[kept]) & mask)
    assert areas[components[kept]].max(initial=0) == areas.max()


@given(st.lists(st.integers(0, 255), min_size=2, max_size=2, unique=True))
def test_any_two_levels_give_the_same_figure(levels):
    mask = make_stick_walk()[5] > 0
    assert np.array_equal(draw_body(np.where(mask, *levels).astype(np.uint8)), mask)


@given(SEEDS, st.integers(0, 190), st.integers(64, 255), st.integers(60, 90))
def test_many_levels_are_thresholded_halfway(seed, low, span, width):
    pixels = np.random.default_rng(seed).integers(low, min(low + span, 255), (30, width), np.uint8)
    pixels[:8] = low
    expected = pixels > (int(pixels.min()) + int(pixels.max())) // 2
    assert np.array_equal(find_foreground(pixels), expected)


@pytest.mark.parametrize("is_inverted", [False, True])
def test_a_figure_that_fills_most_of_a_tight_crop_keeps_its_polarity(is_inverted):
    mask = np.ones((64, 16), bool)
    mask[:10, :5] = mask[:10, -5:] = False
    assert np.array_equal(draw_body((mask ^ is_inverted) * np.uint8(255)), mask)


@pytest.mark.parametrize("shape", [(1, 1), (1, 64), (64, 1), (8, 8), (30, 70)])
@pytest.mark.parametrize("level", [0, 1, 128, 255])
def test_a_flat_frame_is_blank(shape, level):
    assert not draw_body(np.full(shape, level, np.uint8)).any()


def test_a_head_and_a_foot_that_are_cut_off_stay_and_specks_go():
    body = make_stick_walk()[6]
    body[33:39] = body[100:104] = body[110:113] = 0
    assert ndimage.label(body)[1] >= 6
    noisy = body.copy()
    noisy[2, 3] = noisy[10, 214] = noisy[126:128, 200:202] = noisy[60:75, 40:55] = 255
    assert np.array_equal(draw_body(noisy), body > 0)


def test_feet_stay_where_the_shins_are_lost():
    body = make_stick_walk()[6]
    body[95:113] = 0
    assert np.array_equal(draw_body(body), body > 0)


def test_the_centre_is_the_centroid_of_the_upper_half():
    mask = make_stick_walk()[6]
    _, (top, _, height, _, _, centre, _) = BodyExtractor().extract_body(mask)
    assert centre == pytest.approx(np.nonzero(mask[: top + (height + 1) // 2])[1].mean() + 0.5)


def test_the_callers_array_stays_writable():
    mask = make_stick_walk()[0]
    BodyExtractor().extract_body(mask)
    assert mask.flags.writeable
