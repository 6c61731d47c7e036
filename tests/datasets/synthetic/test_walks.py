"""Synthetic sequences, checked through cleaning and feature extraction."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from gaitpipe.datasets.synthetic.clothing import CLOTHING
from gaitpipe.datasets.synthetic.walks import render_treadmill_walk, render_walk_views, walk
from gaitpipe.errors import GaitpipeError
from gaitpipe.features.extract import extract
from gaitpipe.silhouettes.cleaning import clean


def clean_masks(masks):
    return clean(enumerate(masks))


def test_masks_are_binary_and_differ_between_takes():
    first, second = walk(1, take=1, frames=5), walk(1, take=2, frames=5)
    assert first.shape[1:] == (240, 320)
    assert np.unique(first).tolist() == [0, 255]
    assert (first[0] != second[0]).sum() > 100


def test_masks_are_those_of_the_first_release():
    """The demo's metrics depend on them. The values are each sequence's area and sum of columns."""
    sequences = [walk(3, condition, 2, 54, frames=6) for condition in ("nm", "bg", "cl")]
    sequences.append(render_treadmill_walk(3, 5, "T", "", frames=3, seed=0))
    moments = [(np.count_nonzero(masks), np.nonzero(masks)[2].sum()) for masks in sequences]
    expected = [(17279, 2933963), (20174, 3235282), (20920, 3309542), (18500, 791399)]
    np.testing.assert_allclose(moments, expected, rtol=1e-4)


def test_an_unknown_condition_is_named():
    with pytest.raises(GaitpipeError, match="Unknown condition 'coat'"):
        walk(1, "coat")


def test_views_follow_casia_b():
    front, side, back = map(
        clean_masks, render_walk_views(1, "nm", 1, [0, 90, 180], frames=80, seed=0)
    )
    assert side.direction == -1
    assert front.boxes[-1, 2] > 1.3 * front.boxes[0, 2]
    assert back.boxes[0, 2] > 1.3 * back.boxes[-1, 2]


@pytest.mark.parametrize("subject", [1, 2, 3])
def test_every_pace_gives_the_same_cycle_count(subject):
    slow, normal, fast = (
        clean_masks(walk(subject, pace, frames=58)) for pace in ("fs", "nm", "fq")
    )
    assert slow.cycles == normal.cycles == fast.cycles == 2
    assert slow.step > normal.step > fast.step


def test_every_treadmill_outfit_is_bulkier_than_the_standard_one():
    areas = {
        code: render_treadmill_walk(1, 4, code, "", frames=27, seed=0).mean(dtype=float)
        for code in CLOTHING
    }
    assert min(areas, key=areas.get) == "9"


@pytest.mark.slow
def test_nearest_neighbour_succeeds_in_one_view_and_fails_across_views_and_in_coats():
    subjects = np.arange(1, 25)

    def compute_geis(condition, take, view):
        sequences = [clean_masks(walk(s, condition, take, view, frames=40)) for s in subjects]
        return [extract([sequence])["gei"].ravel() for sequence in sequences]

    gallery = compute_geis("nm", 1, 90) + compute_geis("nm", 2, 90)

    def compute_rank_1(*probe):
        nearest = cdist(compute_geis(*probe), gallery).argmin(axis=1)
        return np.mean(np.tile(subjects, 2)[nearest] == subjects)

    assert compute_rank_1("nm", 5, 90) > 0.9
    assert compute_rank_1("nm", 5, 36) < 0.3
    assert 0.15 < compute_rank_1("cl", 1, 90) < 0.65
