import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitpipe.datasets.synthetic.walks import render_treadmill_walk, render_walk_views
from gaitpipe.silhouettes.cleaning import clean
from tests.support.masks import make_sequence, make_stick_walk


@given(st.floats(5, 40))
@pytest.mark.slow
def test_half_cycles_are_cut_where_the_legs_pass(step):
    walk = make_sequence(make_stick_walk(round(4.6 * step), step))
    assert walk.step == pytest.approx(step, rel=0.04)
    assert walk.cycles == 2
    np.testing.assert_allclose(walk.cycle_boundaries / step, np.arange(5), atol=0.12)


def test_a_long_walk_whose_cadence_varies_keeps_its_count():
    cycles = [make_stick_walk(2 * step, float(step)) for step in (12, 13, 14)]
    order = np.random.default_rng(0).integers(3, size=60)
    assert make_sequence(mask for index in [*order, 1] for mask in cycles[index]).cycles in (60, 61)


def test_a_half_cycle_with_a_long_gap_is_left_out():
    walk = clean((n, mask) for n, mask in enumerate(make_stick_walk()) if not 28 <= n < 38)
    assert (walk.half_cycles - walk.half_cycles[0]).tolist() == [0, 1, 3, 4]


def test_every_view_of_one_walk_gives_the_same_period():
    views = [90, 0, 18, 54, 144, 180]
    walks = [
        make_sequence(masks) for masks in render_walk_views(1, "nm", 1, views, frames=64, seed=0)
    ]
    assert [walk.step for walk in walks] == pytest.approx([walks[0].step] * len(views), rel=0.05)
    assert [walk.direction for walk in walks] == [-1, 0, -1, -1, -1, 0]


@pytest.mark.parametrize("km_per_hour", [2, 7])
def test_short_and_long_strides_at_sixty_frames_a_second(km_per_hour):
    masks = render_treadmill_walk(1, km_per_hour, None, "probe", frames=64, seed=0)
    walk = make_sequence(masks)
    assert (walk.cycles, walk.direction) == (2, -1)


def test_a_figure_that_never_moves_has_no_cycles():
    walk = make_sequence([make_stick_walk()[3]] * 40)
    assert (walk.cycles, walk.direction, len(walk.cycle_boundaries)) == (0, 0, 0)
    assert "no clear period" in walk.reason
