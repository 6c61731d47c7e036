from collections import Counter

import numpy as np
import pytest

from gaitpipe.silhouettes.video import errors
from gaitpipe.silhouettes.video.detections import TrackedDetection, crop_detection
from gaitpipe.silhouettes.video.passes import split_passes
from gaitpipe.silhouettes.video.tracks import link_detections
from tests.support.footage import (
    compute_iou,
    make_detections,
    make_empty_masks,
    make_walker_masks,
    merge_masks,
)


@pytest.fixture(scope="module")
def walk():
    return make_walker_masks()


def split_masks(masks, rate=25):
    skipped = Counter()
    return list(split_passes(make_detections(masks, rate), skipped)), skipped


def get_spans(passes):
    return [(detections[0].number, detections[-1].number) for detections in passes]


def get_track_ids(passes):
    return [detections[0].track_id for detections in passes]


def make_figure(index, x, level=None, height=100, rate=25):
    """A rectangle in frame `index`, of one grey `level` or without a thumbnail."""
    mask = np.ones((height, height // 4), bool)
    detection = crop_detection(mask, 150 - height, round(x), (0, 0, 200, 1000))
    thumbnail = None if level is None else np.full((*detection.mask.shape, 3), level, np.uint8)
    return TrackedDetection(index + 1, index / rate, (200, 1000), detection, thumbnail)


def link_figures(frames):
    return sorted(link_detections(frames, Counter()), key=lambda track: track[0].track_id)


def test_empty_scenes_separate_passes_and_tracks(walk):
    scenes = make_empty_masks(10), walk, make_empty_masks(20), walk[..., ::-1], make_empty_masks(5)
    passes, _ = split_masks(np.concatenate(scenes))
    assert get_spans(passes) == [(11, 10 + len(walk)), (31 + len(walk), 30 + 2 * len(walk))]
    assert get_track_ids(passes) == [1, 2]


def test_standing_and_turning_back_are_skipped_within_one_track(walk):
    passes, skipped = split_masks(np.concatenate([walk, walk[[-1] * 40], walk[::-1]]))
    (_, stop), (start, _) = get_spans(passes)
    assert stop == pytest.approx(len(walk), abs=6)
    assert start == pytest.approx(len(walk) + 40, abs=6)
    assert skipped[errors.REASON_STATIONARY] > 28
    assert get_track_ids(passes) == [1, 1]


def test_a_walker_half_outside_the_frame_is_skipped(walk):
    [detections], skipped = split_masks(walk[..., 100:])
    assert all(item.detection.left > 0 for item in detections)
    assert skipped[errors.REASON_PARTIAL] > 5


@pytest.mark.parametrize("view", [0, 36, 180])
def test_walks_towards_and_away_from_the_camera_are_passes(view):
    masks = make_walker_masks(view=view, frames=70)
    [detections], _ = split_masks(masks)
    assert len(detections) > 0.8 * len(masks)


def test_a_treadmill_walk_is_a_pass():
    masks = make_walker_masks(frames=70)
    centres = [np.nonzero(mask)[1].mean() for mask in masks]
    masks = [np.roll(mask, round(160 - x), 1) for mask, x in zip(masks, centres, strict=True)]
    [detections], _ = split_masks(masks)
    assert len(detections) > 0.8 * len(masks)


@pytest.mark.parametrize("step", [2, 3])
def test_low_frame_rates_give_the_same_pass(walk, step):
    assert get_spans(split_masks(walk[::step], 25 / step)[0]) == [(1, len(walk[::step]))]


def test_tracks_survive_a_crossing_whose_frames_enter_no_pass():
    people = make_walker_masks(1, frames=80), make_walker_masks(2, frames=80)[..., ::-1]
    passes, skipped = split_masks(merge_masks(*people))
    subjects = {}
    for item in (item for detections in passes for item in detections):
        ious = [compute_iou(item.pixels() > 0, masks[item.number - 1]) for masks in people]
        assert max(ious) > 0.9
        assert min(ious) == 0
        subjects.setdefault(item.track_id, set()).add(int(np.argmax(ious)))
    assert sorted(get_track_ids(passes)) == [1, 1, 2, 2]
    assert sorted(map(tuple, subjects.values())) == [(0,), (1,)]
    assert skipped[errors.REASON_CROWDED] >= 8


@pytest.mark.parametrize("is_mirrored", [False, True])
def test_people_who_walk_in_turn_without_a_gap_get_two_tracks(walk, is_mirrored):
    second = make_walker_masks(2)
    if is_mirrored:  # The second starts where the first ends, and walks back.
        shift = np.nonzero(walk[-1])[1].mean() - np.nonzero(second[0, :, ::-1])[1].mean()
        second = np.roll(second[..., ::-1], round(shift), 2)
    tracks = link_figures(make_detections(np.concatenate([walk, second])))
    (_, stop), (start, _) = get_spans(tracks)
    assert stop == pytest.approx(len(walk), abs=1)
    assert start == stop + 1


@pytest.mark.parametrize("change", [{"level": 90}, {"height": 115}])
def test_a_sudden_change_of_colour_or_height_starts_a_track(change):
    frames = [
        [make_figure(index, 100 + 4 * index, **{"level": 40} | (change if index >= 30 else {}))]
        for index in range(60)
    ]
    assert get_spans(link_figures(frames)) == [(1, 30), (31, 60)]


@pytest.mark.parametrize(("level", "expected"), [(40, [(1, 80)]), (160, [(1, 30), (51, 80)])])
def test_only_the_same_colours_bridge_an_occlusion(level, expected):
    frames = [[make_figure(index, 100 + 4 * index, 40)] for index in range(30)]
    frames += [[make_figure(index, 100 + 4 * index, level)] for index in range(50, 80)]
    assert get_spans(link_figures(frames)) == expected


def test_an_ambiguous_meeting_splits_the_tracks():
    """Two identical figures merge, stand for three seconds and part."""
    distances = [*range(120, 0, -4), *[0] * 75, *range(4, 120, 4)]
    frames = [
        [make_figure(index, x) for x in {500 - distance, 500 + distance}]
        for index, distance in enumerate(distances)
    ]
    assert not any(start < 25 and stop > 110 for start, stop in get_spans(link_figures(frames)))


@pytest.mark.parametrize(("level", "track_count"), [(40, 4), (160, 2)])
def test_slow_overtaking_keeps_the_tracks_only_if_the_colours_differ(level, track_count):
    frames = [
        [make_figure(index, 160 + 3 * index, 40), make_figure(index, 100 + 4 * index, level)]
        for index in range(120)
    ]
    tracks = link_figures(frames)
    assert len(tracks) == track_count
    assert all(len({item.thumbnail.max() for item in track}) == 1 for track in tracks)


def test_a_single_false_detection_is_no_track_and_no_second_person():
    frames = [[make_figure(index, 100 + 4 * index)] for index in range(60)]
    frames[30].append(make_figure(30, 250))
    skipped = Counter()
    [detections] = split_passes(frames, skipped)
    assert [item.number for item in detections] == [*range(1, 31), *range(32, 61)]
    assert not skipped[errors.REASON_CROWDED]


def test_someone_who_stands_aside_has_no_pass(walk):
    scene = np.concatenate([walk, make_walker_masks(2)[[20] * len(walk)]], axis=2)
    passes, skipped = split_masks(scene)
    assert get_spans(passes) == [(1, len(walk))]
    assert skipped == {errors.REASON_STATIONARY: len(walk)}


def test_a_long_track_is_yielded_in_segments(walk, monkeypatch):
    monkeypatch.setattr("gaitpipe.silhouettes.video.tracks.MAX_SEGMENT_FRAMES", 25)
    passes, _ = split_masks(walk[:50])
    assert get_spans(passes) == [(1, 25), (26, 50)]
    assert get_track_ids(passes) == [1, 1]
