from collections import Counter

import numpy as np
import pytest
from PIL import Image

from gaitpipe.datasets.index.listing import write_listing
from gaitpipe.datasets.settings import Dataset
from gaitpipe.io.video_errors import VideoError
from gaitpipe.silhouettes.loading import load_sequences
from gaitpipe.silhouettes.preprocessing import preprocess_shard
from gaitpipe.silhouettes.quality import has_multiple_walkers, select_identifiable
from gaitpipe.silhouettes.serialisation import deserialise_sequences, serialise_sequences
from gaitpipe.silhouettes.store import read_silhouettes
from gaitpipe.stages import normalise, segment
from tests.support.footage import (
    make_empty_masks,
    make_walker_masks,
    merge_masks,
    render_frames,
    save_images,
    save_video,
)
from tests.support.masks import assert_same_sequences

MASKS = make_walker_masks(frames=40)
RETURN_TRIP = np.concatenate([MASKS, make_empty_masks(12), MASKS[..., ::-1]])


def save_array(path, array):
    np.save(path, array)
    return path


def save_pages(path, masks):
    first, *others = map(Image.fromarray, masks)
    first.save(path, save_all=True, append_images=others)
    return path


def save_arrays(directory, masks):
    for number, mask in enumerate(masks):
        np.save(directory / f"{number}.npy", mask)
    return directory


INPUTS = {
    "list": lambda directory: list(MASKS),
    "numbered stream": lambda directory: enumerate(MASKS, 100),
    "frames on the last axis": lambda directory: np.moveaxis(MASKS, 0, -1),
    "directory": lambda directory: str(save_images(directory / "walk", MASKS)),
    "body parts": lambda directory: save_images(
        directory / "walk", MASKS * (np.arange(240)[:, None] // 10 * 10 + 5).astype(np.uint8)
    ),
    "directory of arrays": lambda directory: save_arrays(directory, MASKS),
    "array file": lambda directory: save_array(directory / "walk.npy", MASKS),
    "multi-page TIFF": lambda directory: save_pages(directory / "walk.tif", MASKS),
    "directory of one TIFF": lambda directory: save_pages(directory / "walk.tif", MASKS).parent,
}


@pytest.mark.parametrize("name", INPUTS)
def test_every_form_of_masks_gives_the_same_sequence(tmp_path, name):
    assert_same_sequences(load_sequences(INPUTS[name](tmp_path)), load_sequences(MASKS))


def test_a_study_gets_the_sequences_of_a_directory_of_masks(tmp_path):
    directory = save_images(tmp_path / "data/001/nm-01/090", RETURN_TRIP)
    write_listing(tmp_path / "data", Dataset(layout="casia-b"), tmp_path / "listing", 1)
    [result] = preprocess_shard(tmp_path / "listing/shard-0.json")
    assert [sequence.direction for sequence in result.passes] == [-1, 1]
    assert result.record.frames_found == len(RETURN_TRIP)
    assert_same_sequences(result.passes, load_sequences(directory))


@pytest.mark.slow
def test_the_stages_and_the_library_get_the_sequences_of_a_video(tmp_path):
    video = save_video(tmp_path / "data/ann/walk.avi", render_frames(RETURN_TRIP))
    write_listing(tmp_path / "data", Dataset(layout="videos"), tmp_path / "listing", 1)
    shard = tmp_path / "listing/shard-0.json"
    segment.run(shard, tmp_path / "masks.h5", {"segmenter": "background"})
    normalise.run(tmp_path / "silhouettes.h5", {}, masks=tmp_path / "masks.h5")
    [stored] = read_silhouettes(tmp_path / "silhouettes.h5")
    [direct] = preprocess_shard(shard, segmenter="background")
    expected = load_sequences(video, "background")
    assert [sequence.direction for sequence in expected] == [-1, 1]
    assert stored.record == direct.record
    assert_same_sequences(stored.passes, expected)
    assert_same_sequences(direct.passes, expected)


@pytest.mark.slow
def test_a_directory_of_frames_is_segmented(tmp_path):
    directory = save_images(tmp_path / "walk", render_frames(MASKS), "{}.jpg")
    [sequence] = load_sequences(directory, "background")
    assert len(sequence) > 0.9 * len(MASKS)


@pytest.mark.parametrize(
    ("view", "gap", "is_reversed"), [(90, 0, False), (90, 20, False), (90, 20, True), (0, 0, False)]
)
@pytest.mark.slow
def test_people_who_walk_in_turn_get_separate_tracks(view, gap, is_reversed):
    first, second = (make_walker_masks(subject, view=view) for subject in (1, 2))
    masks = np.concatenate([first, make_empty_masks(gap), second[..., :: -1 if is_reversed else 1]])
    sequences = load_sequences(masks, skipped=(skipped := Counter()))
    assert len({sequence.track_id for sequence in sequences}) == len(sequences) == 2
    assert sequences[0].end_seconds < len(first) / 25 <= sequences[1].start_seconds
    assert not has_multiple_walkers(sequences, skipped)


def test_people_who_walk_together_get_separate_tracks():
    masks = np.concatenate([make_walker_masks(subject)[:58] for subject in (1, 2)], axis=2)
    sequences = load_sequences(masks)
    assert sorted(sequence.track_id for sequence in sequences) == [1, 2]
    assert has_multiple_walkers(sequences, {})
    for subject, sequence in enumerate(sorted(sequences, key=lambda item: item.centres[0]), 1):
        [alone] = load_sequences(make_walker_masks(subject)[:58])
        assert np.abs(sequence.normalised().mean(0) - alone.normalised().mean(0)).mean() < 0.005


def test_people_who_cross_are_never_one_walker():
    masks = merge_masks(make_walker_masks(1, frames=80), make_walker_masks(2, frames=80)[..., ::-1])
    try:
        sequences = load_sequences(masks, skipped=(skipped := Counter()))
    except VideoError as error:
        assert "Several people" in str(error)
    else:
        assert has_multiple_walkers(sequences, skipped)


def test_a_static_object_does_not_split_a_walk():
    masks = np.pad(MASKS, ((0, 0), (0, 0), (0, 60)))
    masks[:, 60:180, -30:-20] = True
    [sequence] = load_sequences(masks)
    assert np.array_equal(sequence.words, load_sequences(MASKS)[0].words)


def crop_legs(masks):
    rows = np.flatnonzero(masks.any(axis=(0, 2)))
    return masks[:, : rows[0] + round(0.75 * len(rows))]


POOR_MASKS = {
    "too short": lambda: MASKS[:14],
    "too few frames show a walker": lambda: make_empty_masks(30),
    "No walking rhythm": lambda: MASKS[[20] * 60],
    "pixels tall": lambda: MASKS[:, ::4, ::4],
    "partly outside": lambda: crop_legs(MASKS),
}


@pytest.mark.parametrize("reason", POOR_MASKS)
def test_poor_masks_cannot_identify_anyone(reason):
    sequences = load_sequences(POOR_MASKS[reason]())
    with pytest.raises(VideoError, match=reason):
        select_identifiable(sequences)


def test_noise_is_no_walk():
    with pytest.raises(VideoError):
        select_identifiable(load_sequences(np.random.default_rng(0).random((60, 120, 160)) < 0.45))


def test_camera_frames_in_memory_are_refused():
    with pytest.raises(VideoError, match="not masks"):
        load_sequences(render_frames(MASKS)[..., 0])


def test_a_directory_without_one_walk_is_refused(tmp_path):
    with pytest.raises(VideoError, match="holds no images"):
        load_sequences(tmp_path)
    for name in "1.tif", "2.tif":
        save_pages(tmp_path / name, MASKS[:3])
    with pytest.raises(VideoError, match=r"1\.tif holds 3 frames"):
        load_sequences(tmp_path)


def test_sequences_survive_serialisation():
    sequences = load_sequences(RETURN_TRIP)
    assert_same_sequences(deserialise_sequences(serialise_sequences(sequences)), sequences)


def test_a_slice_has_the_frames_of_the_whole():
    [sequence] = load_sequences(MASKS)
    part = sequence.slice_frames(10, len(sequence))
    assert part.times[0] == 0
    assert np.array_equal(part.normalised(), sequence.normalised()[10:])
