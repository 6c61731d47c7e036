import numpy as np
import pytest

from gaitpipe.datasets.synthetic.clothing import BAG_KINDS
from gaitpipe.datasets.synthetic.randomisation import FRAME_COUNT, draw_subject, render_random_walk


@pytest.fixture(scope="module")
def subject():
    return draw_subject(np.random.default_rng(0))


@pytest.fixture(scope="module")
def walks(subject):
    rng = np.random.default_rng(1)
    return [render_random_walk(subject, rng) for _ in range(100)]


def test_cameras_outfits_and_bags_vary(subject, walks):
    azimuths, _, _, pitches, rolls = np.array([walk.camera for walk in walks]).T
    assert np.histogram(azimuths, 6, (0, 180))[0].min() > 5
    assert pitches.min() < 1 < 10 < pitches.max()
    assert rolls.min() < -2 < 2 < rolls.max()
    assert 0.2 < np.mean([walk.outfit.top != subject.outfit.top for walk in walks]) < 0.5
    assert {walk.outfit.bag.kind for walk in walks if walk.outfit.bag} == set(BAG_KINDS)


def test_frames_sample_the_half_cycle_evenly(walks):
    for walk in walks:
        np.testing.assert_allclose(np.diff(np.sort(2 * walk.strides % 1)), 1 / FRAME_COUNT)


def test_every_frame_holds_a_figure_that_is_not_clipped_vertically(walks):
    for walk in walks:
        assert (walk.masks.any(axis=2).mean(axis=1) > 0.6).all()
        assert not walk.masks[:, [0, -1]].any()


def test_rendering_does_not_change_the_subject(subject, walks):
    repeated = render_random_walk(subject, np.random.default_rng(1))
    np.testing.assert_array_equal(repeated.masks, walks[0].masks)
