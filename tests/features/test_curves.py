import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from gaitpipe.features.curves import DIRECTIONS, compute_curves, resample_curves
from tests.support.masks import make_sequence, make_stick_walk


@given(st.integers(1, 40), st.integers(1, 30))
def test_resampling_agrees_with_scipy(length, sample_count):
    curves = np.random.default_rng(length).random((3, length))
    expected = signal.resample(curves, sample_count, axis=1)
    np.testing.assert_allclose(resample_curves(curves, sample_count), expected, atol=1e-12)


def test_there_are_thirteen_distinct_shifts():
    same_frame = {(1, 0, 0), (0, 1, 0), (1, 1, 0), (1, -1, 0)}
    next_frame = {(x - 1, y - 1, 1) for x, y in np.ndindex(3, 3)}
    assert sorted(map(tuple, DIRECTIONS.tolist())) == sorted(same_frame | next_frame)


@pytest.mark.parametrize(("dx", "dy"), [(5, 5), (1, 8)])
def test_curves_are_mean_half_cycles_of_overlaps_in_camera_pixels(dx, dy):
    masks = make_stick_walk(56) > 0
    expected = []
    for x, y, t in DIRECTIONS * [dx, dy, 1]:
        overlap = (masks & np.roll(masks, (-t, -y, -x), (0, 1, 2))).sum(axis=(1, 2))
        expected.append(signal.resample(overlap[:52].reshape(4, 13), 12, axis=1).mean(axis=0))
    np.testing.assert_allclose(compute_curves(make_sequence(masks), dx, dy), expected)


def test_dropped_frames_do_not_change_curves():
    masks = make_stick_walk()
    expected = compute_curves(make_sequence(masks), 5, 5)
    masks[[9, 30, 45]] = 0
    np.testing.assert_allclose(compute_curves(make_sequence(masks), 5, 5), expected, rtol=0.05)
