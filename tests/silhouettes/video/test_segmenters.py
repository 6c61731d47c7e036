import csv
import weakref
from collections import Counter
from itertools import islice

import numpy as np
import pytest
from PIL import Image

from gaitpipe.io.video import VideoFrame, read_video_frames
from gaitpipe.silhouettes.loading import load_sequences
from gaitpipe.silhouettes.quality import has_multiple_walkers
from gaitpipe.silhouettes.video import motion, person
from gaitpipe.silhouettes.video.background import (
    compute_difference,
    compute_median,
    compute_otsu_threshold,
)
from gaitpipe.silhouettes.video.errors import REASON_PARTIAL
from gaitpipe.silhouettes.video.pose import CropBox, PoseNetworks
from gaitpipe.silhouettes.video.segmentation import find_passes, segment_frames
from tests.support.footage import (
    compute_iou,
    make_empty_masks,
    make_walker_masks,
    render_frames,
    save_video,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def masks():
    return np.concatenate([make_empty_masks(4), make_walker_masks(frames=40), make_empty_masks(4)])


@pytest.fixture(scope="module")
def video(tmp_path_factory, masks):
    return save_video(tmp_path_factory.mktemp("video") / "walk.mp4", render_frames(masks))


def read_pixels(path, start, stop, **options):
    frames = islice(read_video_frames(path, **options), start, stop)
    return np.array([frame.pixels for frame in frames])


@pytest.mark.parametrize("count", [1, 4, 25])
def test_the_median_is_the_upper_median(rng, count):
    images = rng.integers(256, size=(count, 50, 300, 3), dtype=np.uint8)
    assert np.array_equal(compute_median(list(images)), np.sort(images, axis=0)[count // 2])


def test_the_difference_is_the_papers_function(rng):
    pixels, background = rng.integers(256, size=(2, 9, 7, 3), dtype=np.uint8)
    a, b = pixels.astype(float), background.astype(float)
    dark = 2 * np.sqrt((a + 1) * (b + 1)) / ((a + 1) + (b + 1))
    light = 2 * np.sqrt((256 - a) * (256 - b)) / ((256 - a) + (256 - b))
    expected = (1 - dark * light).mean(-1)
    assert compute_difference(pixels, background) == pytest.approx(expected, abs=1e-6)


def test_the_otsu_threshold_minimises_the_within_class_variance(rng):
    values = np.r_[rng.normal(0.3, 0.08, 3000), rng.normal(0.6, 0.08, 1000)].clip(0, 1)

    def compute_variance(level):
        classes = values[values < level], values[values >= level]
        return sum(len(members) * members.var() for members in classes)

    expected = min(np.arange(0.2, 0.7, 0.002), key=compute_variance)
    assert compute_otsu_threshold(values) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("box", [(300, 200, 100), (40, 380, 300), (500, 100, 700), (-900, 9, 600)])
def test_a_crop_equals_pillows(rng, box):
    image = Image.fromarray(rng.integers(256, size=(8, 12, 3), dtype=np.uint8)).resize((600, 400))
    top, left, side = CropBox(*box).round_corner()
    expected = np.asarray(image.crop((left, top, left + side, top + side)).resize((256, 256))) / 255
    assert np.abs(CropBox(*box).crop(np.asarray(image), 256) - expected).mean() < 0.005


def test_backgrounds_follow_the_scene_and_retain_a_bounded_number_of_frames():
    references = []

    def make_frames():
        for index in range(1500):
            pixels = np.full((4, 4, 3), 50 if index < 700 else 200, np.uint8)
            references.append(weakref.ref(pixels))
            yield VideoFrame(index + 1, index / 25, pixels, index + 1, (4, 4))

    for frame, background in motion.attach_backgrounds(make_frames()):
        if abs(frame.number - 700) > 60:
            assert np.array_equal(background.pixels, frame.pixels)
        if frame.number % 100 == 0:
            assert sum(reference() is not None for reference in references) < 150
    assert frame.number == 1500


def test_an_empty_scene_runs_no_network(tmp_path, rng, monkeypatch):
    monkeypatch.delattr(PoseNetworks, "_run_network")
    frames = render_frames(make_empty_masks(30))
    frames += rng.integers(4, size=frames.shape, dtype=np.uint8)
    detections = [items for _, items in segment_frames(save_video(tmp_path / "a.mp4", frames))]
    assert detections == [[]] * 30


@pytest.mark.slow
@pytest.mark.parametrize(("segmenter", "min_iou"), [("background", 0.8), ("person", 0.7)])
def test_segmenters_recover_the_walker_silently(video, masks, segmenter, min_iou, capfd):
    [detections] = find_passes(video, segmenter)
    ious = [compute_iou(item.pixels() > 0, masks[item.number - 1]) for item in detections]
    assert len(detections) > 0.8 * (len(masks) - 8)
    assert np.mean(ious) > min_iou
    assert capfd.readouterr() == ("", "")


@pytest.mark.slow
def test_masks_do_not_depend_on_the_thread_count(video, monkeypatch):
    results = []
    for thread_count in 1, 3:
        monkeypatch.setattr(person.os, "process_cpu_count", lambda count=thread_count: count)
        frames = islice(segment_frames(video), 24)
        results.append([item.pixels() for _, detections in frames for item in detections])
    assert len(results[0]) > 10
    assert np.array_equal(*results)


@pytest.mark.slow
@pytest.mark.parametrize("segmenter", ["background", "person"])
@pytest.mark.parametrize(("level", "padding"), [(0, 0), (170, 160)])
def test_a_body_cut_by_a_bar_or_a_canvas_enters_no_pass(tmp_path, segmenter, level, padding):
    masks = make_walker_masks()
    frames = render_frames(masks)
    frames[:, :, :100] = frames[:, :, -20:] = level
    frames = np.pad(frames, [(0, 0), *[(padding, padding)] * 2, (0, 0)], constant_values=level)
    [detections] = find_passes(save_video(tmp_path / "bars.mp4", frames), segmenter)
    cut_fractions = masks[:, :, :100].sum(axis=(1, 2)) / masks.sum(axis=(1, 2))
    assert cut_fractions.max() > 0.9
    assert max(cut_fractions[item.number - 1] for item in detections) < 0.03


@pytest.mark.slow
def test_a_plain_wall_around_a_poster_is_no_canvas(tmp_path, masks):
    wall = np.full((240, 320, 3), 190, np.uint8)
    wall[110:150, 140:200] = 130
    frames = np.where(masks[..., None], np.uint8(40), wall)
    [detections] = find_passes(save_video(tmp_path / "poster.mp4", frames))
    assert len(detections) > 0.8 * (len(masks) - 8)


@pytest.mark.slow
def test_a_walker_60_pixels_tall_in_1080p_has_a_pass(tmp_path):
    masks = make_walker_masks(frames=40)
    scale = 60 / np.median(masks.any(axis=2).sum(axis=1))
    size = round(320 * scale), round(240 * scale)
    frames = np.empty((len(masks), 1080, 1920, 3), np.uint8)
    frames[:] = np.linspace(140, 210, 1920)[:, None]
    for frame, mask in zip(frames, masks, strict=True):
        small = np.asarray(Image.fromarray(mask * np.uint8(255)).resize(size)) > 127
        frame[700 : 700 + size[1], 300 : 300 + size[0]][small] = 50, 40, 60
    [sequence] = load_sequences(save_video(tmp_path / "distant.mp4", frames))
    assert len(sequence) > 30
    assert np.median(sequence.boxes[:, 2]) == pytest.approx(60, abs=4)


@pytest.mark.slow
def test_the_person_segmenter_finds_the_listed_passes_of_a_real_clip(real_data):
    name = "person06_walking_d1_uncomp.avi"
    with (real_data / "kth/passes.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["file"] == name][:2]
    for row, detections in zip(rows, islice(find_passes(real_data / "kth" / name), 2), strict=True):
        first, last = detections[0].number, detections[-1].number
        assert int(row["first_frame"]) <= first < last <= int(row["last_frame"])
        assert len(detections) > 25


@pytest.mark.slow
def test_a_panning_camera_needs_no_background(real_data, tmp_path):
    frames = read_pixels(real_data / "gahu/S041_T3_R.mp4", 25, 65, max_side=640)
    panned = [frame[:, 6 * index : 6 * index + 380] for index, frame in enumerate(frames)]
    [detections] = find_passes(save_video(tmp_path / "pan.mp4", np.array(panned), 15))
    assert len(detections) > 25


@pytest.mark.slow
def test_a_dark_walker_in_a_dark_room_is_whole_in_every_mask(real_data):
    [detections] = find_passes(real_data / "gahu/S040_T2_L.mp4")
    heights = [len(item.detection.mask) for item in detections]
    assert len(detections) > 40
    assert min(heights) > 0.85 * max(heights)


@pytest.mark.slow
@pytest.mark.parametrize("segmenter", ["background", "person"])
def test_soles_may_touch_the_bottom_edge(real_data, segmenter):
    skipped = Counter()
    sequences = load_sequences(real_data / "gahu/S041_T3_R.mp4", segmenter, skipped=skipped)
    assert [len(sequence) > 45 for sequence in sequences] == [True]
    assert not has_multiple_walkers(sequences, skipped)


@pytest.mark.slow
@pytest.mark.parametrize("row_count", [282, 320])
def test_legs_below_the_frame_give_no_pass(real_data, tmp_path, row_count):
    frames = read_pixels(real_data / "gahu/S041_T3_R.mp4", 10, 70, max_side=640)[:, :row_count]
    skipped = Counter()
    assert not list(find_passes(save_video(tmp_path / "legs.mp4", frames, 15), skipped=skipped))
    assert skipped.most_common(1)[0][0] == REASON_PARTIAL


@pytest.mark.slow
def test_two_people_who_walk_close_together_are_not_one_walker(real_data, tmp_path):
    first = read_pixels(real_data / "kth/person01_walking_d4_uncomp.avi", 45, 90)
    second = read_pixels(real_data / "kth/person02_walking_d4_uncomp.avi", 31, 76)
    skipped = Counter()
    video = save_video(tmp_path / "two.mp4", np.minimum(first, second))
    assert not list(find_passes(video, skipped=skipped))
    assert has_multiple_walkers([], skipped)
