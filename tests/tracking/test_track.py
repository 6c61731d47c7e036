import json
import re

import av
import numpy as np
import pytest
from PIL import Image

from gaitpipe.cli.main import main
from gaitpipe.errors import GaitpipeError
from gaitpipe.gallery import Gallery
from gaitpipe.io.video import read_video_frames
from gaitpipe.tracking import pipeline
from gaitpipe.tracking.boxes import interpolate_boxes
from gaitpipe.tracking.pipeline import track_video
from gaitpipe.tracking.results import Track, TrackingResult, format_time
from gaitpipe.tracking.timeline import render_timeline
from tests.support.command import read_csv
from tests.support.footage import (
    make_empty_masks,
    make_walker_masks,
    render_frames,
    save_images,
    save_video,
)

NAMES = "=alice", "<b>bob</b>", "Иванов"
FAR = 0.3  # Three enrolled people are too few for a low false accept rate.
OUTPUT_NAMES = {"tracks.csv", "boxes.txt", "annotated.mp4", "timeline.html"}


def run_track(capsys, *arguments):
    status = main(["track", *map(str, arguments), "--segmenter", "background"])
    return status, capsys.readouterr()


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    directory = tmp_path_factory.mktemp("gallery")
    gallery = Gallery(directory / "people.db")
    for subject, name in enumerate(NAMES, 1):
        masks = (make_walker_masks(subject, take) for take in (2, 3))
        gallery.enroll(
            name,
            *(save_images(directory / f"{subject}-{take}", m) for take, m in enumerate(masks)),
        )
    return gallery


@pytest.fixture(scope="module")
def walks():
    return make_walker_masks(1), make_walker_masks(2)[..., ::-1], make_walker_masks(3)[:15]


@pytest.fixture(scope="module")
def video(tmp_path_factory, walks):
    """Two enrolled people in turn, then a walk too short to name."""
    gap = make_empty_masks(12)
    masks = np.concatenate([walks[0], gap, walks[1], gap, walks[2]])
    return save_video(tmp_path_factory.mktemp("video") / "hall.mp4", render_frames(masks))


@pytest.fixture(scope="module")
def short_video(tmp_path_factory, walks):
    return save_video(tmp_path_factory.mktemp("video") / "short.mp4", render_frames(walks[0][:30]))


def test_boxes_are_interpolated_smoothed_and_clipped():
    numbers = np.r_[1:11, 21:31]
    edges = np.array([(10, 2 * n - 10, 110, 2 * n + 30) for n in numbers], float)
    edges[4, 2] = 70  # One mask lacks the legs.
    boxes = interpolate_boxes(numbers, numbers / 25, edges, (200, 300))
    left = 2 * np.arange(1, 31) - 10
    expected = [(max(x, 0), 10, x + 40 - max(x, 0), 100) for x in left]
    assert boxes.tolist() == pytest.approx(np.array(expected))


@pytest.mark.parametrize(
    ("seconds", "expected"), [(0, "0:00.0"), (59.96, "1:00.0"), (3723.44, "1:02:03.4")]
)
def test_times_are_formatted_as_players_show_them(seconds, expected):
    assert format_time(seconds) == expected


def test_the_timeline_escapes_names_and_stacks_concurrent_tracks():
    spans = (0, 4, None), (2, 6, None), (5, 9, None), (1, 3, "<script>x</script>")
    tracks = [
        Track(index, start, end, 1, np.zeros((1, 4)), reason=name)
        for index, (start, end, name) in enumerate(spans, 1)
    ]
    page = render_timeline(TrackingResult("<i>.mp4", tracks, 10, True), "annotated.mp4")
    lanes = [re.findall(r">(\d)</button>", lane) for lane in page.split('class="lane"')[1:]]
    assert lanes == [["1", "3"], ["4"], ["2"]]
    assert "left: 20.0%; width: 40.0%" in page
    assert "<script>x" not in page
    assert "<i>.mp4" not in page
    assert re.findall(r'(?:src|href)="(.*?)"', page) == ["annotated.mp4"]


@pytest.mark.slow
def test_the_command_names_each_walker_and_writes_the_files(
    video, walks, gallery, tmp_path, capsys
):
    status, output = run_track(
        capsys, video, "--gallery", gallery.path, "--far", FAR, "--out", tmp_path, "--json"
    )
    [entry] = json.loads(output.out)
    tracks = entry.pop("tracks")
    assert (status, entry) == (0, {"input": str(video)})
    assert list(tracks[0]) == [
        *("track", "start_seconds", "end_seconds", "match", "candidates", "reason")
    ]
    assert [(track["track"], track["match"]) for track in tracks] == [
        *((1, NAMES[0]), (2, NAMES[1]), (3, None))
    ]
    assert tracks[1]["start_seconds"] == pytest.approx((len(walks[0]) + 12) / 25)
    assert "too short" in tracks[2]["reason"]

    directory = tmp_path / "hall"
    assert {path.name for path in directory.glob("[!.]*")} == OUTPUT_NAMES
    assert [row["match"] for row in read_csv(directory / "tracks.csv")] == ["'=alice", NAMES[1], ""]
    page = (directory / "timeline.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;bob" in page
    assert NAMES[1] not in page
    frames = list(read_video_frames(directory / "annotated.mp4"))
    assert [frame.time for frame in frames] == pytest.approx(
        [frame.time for frame in read_video_frames(video)]
    )
    number, _, left, top, _, height = np.loadtxt(directory / "boxes.txt", delimiter=",")[20, :6]
    edge = frames[int(number) - 1].pixels[round(2 * top + height), round(2 * left) - 1 :][:4]
    assert (edge[:, 2].astype(int) - edge[:, 0]).max() > 40  # The first name's colour is blue.


@pytest.mark.slow
def test_boxes_are_in_source_pixels_and_source_frames(walks, tmp_path):
    """The source is 50 frames per second and 1600 wide, so it is thinned and scaled down."""
    masks = np.concatenate([make_empty_masks(2), walks[0][:24]]).repeat(2, 0)[:, 40:220]
    frames = [
        np.asarray(Image.fromarray(frame).resize((1600, 900))) for frame in render_frames(masks)
    ]
    track_video(
        save_video(tmp_path / "a.mp4", np.array(frames), 50), out=tmp_path, segmenter="background"
    )
    rows = np.loadtxt(tmp_path / "boxes.txt", delimiter=",")
    assert rows[:, 0].tolist() == list(range(5, len(masks)))
    assert (rows[:, 6:] == (1, -1, -1, -1)).all()
    errors = []
    for number, _, left, top, width, height in rows[:, :6]:
        y, x = 5 * np.array(np.nonzero(masks[int(number) - 1]))
        expected = y.min(), y.max() + 5, (x.min() + x.max() + 5) / 2
        errors.append(np.subtract((top, top + height, left + width / 2), expected))
    assert np.median(np.abs(errors), axis=0).max() < 12


@pytest.mark.slow
def test_identifying_in_batches_gives_the_same_answers(video, gallery, monkeypatch):
    expected = track_video(video, gallery, segmenter="background", far=FAR).to_dict()
    monkeypatch.setattr(pipeline, "MAX_PENDING_BYTES", 0)
    actual = track_video(video, gallery, segmenter="background", far=FAR).to_dict()
    assert [track["match"] for track in actual["tracks"]] == [*NAMES[:2], None]
    for first, second in zip(expected["tracks"][:2], actual["tracks"], strict=False):
        assert first["candidates"][0]["score"] == pytest.approx(
            second["candidates"][0]["score"], 1e-3
        )


@pytest.mark.slow
def test_two_people_in_view_together_never_share_a_name(walks, gallery, tmp_path):
    video = save_video(tmp_path / "twins.mp4", render_frames(np.tile(walks[0], (1, 1, 2))))
    tracks = track_video(video, gallery, segmenter="background", far=FAR).tracks
    named, unnamed = sorted(tracks, key=lambda track: track.match is None)
    assert (named.match, unnamed.match) == (NAMES[0], None)
    assert unnamed.reason.startswith(f"Track {named.track}, in view at the same time")


@pytest.mark.slow
def test_segments_of_a_long_track_are_joined(short_video, monkeypatch):
    for module in "gaitpipe.silhouettes.video.tracks", "gaitpipe.tracking.pipeline":
        monkeypatch.setattr(f"{module}.MAX_SEGMENT_FRAMES", 10)
    [track] = track_video(short_video, segmenter="background").tracks
    assert (track.first_frame, track.last_frame, track.match, track.reason) == (1, 30, None, None)


@pytest.mark.slow
def test_one_bad_file_spoils_nothing(short_video, tmp_path, capsys):
    short_video.copy(tmp_path / "a.mp4")
    (tmp_path / "b.mp4").write_bytes(b"not a video")
    save_video(tmp_path / "c.mp4", render_frames(make_empty_masks(5)))
    status, output = run_track(capsys, tmp_path, "--out", tmp_path / "out", "--json")
    entries = json.loads(output.out)
    assert status == 0
    assert [(len(entry["tracks"]), "error" in entry) for entry in entries] == [
        *((1, False), (0, True), (0, False))
    ]
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"a", "c"}
    assert "Nobody is in view" in (tmp_path / "out/c/timeline.html").read_text()
    status, output = run_track(capsys, tmp_path / "b.mp4")
    assert status == 1
    assert "b.mp4: unusable." in output.out


@pytest.mark.slow
def test_only_earlier_outputs_are_replaced(short_video, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for _ in range(2):
        track_video(short_video, out=tmp_path, segmenter="background")
    assert {path.name for path in tmp_path.glob("[!.]*")} == OUTPUT_NAMES | {"notes.txt"}
    assert not any((tmp_path / name).stat().st_mode & 0o007 for name in OUTPUT_NAMES)
    (tmp_path / "tracks.csv").write_text("edited")
    with pytest.raises(GaitpipeError, match=r"tracks\.csv .*edited"):
        track_video(short_video, out=tmp_path, segmenter="background")
    assert (tmp_path / "tracks.csv").read_text() == "edited"


def test_mistakes_are_reported_before_the_video_is_read(tmp_path, monkeypatch):
    monkeypatch.delattr(pipeline, "segment_frames")
    video = tmp_path / "a.mp4"
    video.touch()
    with pytest.raises(GaitpipeError, match=r"missing\.db"):
        track_video(video, tmp_path / "missing.db")
    with pytest.raises(GaitpipeError, match="is a file"):
        track_video(video, out=video / "out")


@pytest.mark.slow
def test_twenty_people_get_twenty_tracks(walks, tmp_path):
    tile = walks[0][:26:2]
    rows = np.flatnonzero(tile.any(axis=(0, 2)))
    tile = tile[:, max(rows[0] - 25, 0) : rows[-1] + 25, 120:]
    frames = render_frames(np.tile(tile[:, : tile.shape[1] // 2 * 2], (1, 4, 5)))
    tracks = track_video(save_video(tmp_path / "crowd.mp4", frames, 10)).tracks
    positions = [track.boxes[-1, :2] + track.boxes[-1, 2:] / 2 for track in tracks]
    assert len(tracks) == len({(x // 200, y // tile.shape[1]) for x, y in positions}) == 20


@pytest.mark.slow
def test_people_in_real_footage_are_tracked_apart(real_data, tmp_path):
    """Three people converge in the first frames of PETS. A sign hides one from frame 20."""
    with av.open(real_data / "pets/PETS09-S2L1.avi") as container:
        frames = [
            frame.to_ndarray(format="rgb24")
            for frame, _ in zip(container.decode(video=0), range(24), strict=False)
        ]
    tracks = track_video(save_video(tmp_path / "pets.mp4", np.array(frames), 10)).tracks
    truth = np.loadtxt(real_data / "pets/gt.txt", delimiter=",")
    people = []
    for track in tracks[:3]:
        nearest = set()
        for number, box in enumerate(track.boxes, track.first_frame):
            rows = truth[truth[:, 0] == number]
            nearest.add(rows[np.abs(rows[:, 2:6] - box).sum(axis=1).argmin(), 1])
        assert len(track.boxes) >= 18
        people += nearest
    assert sorted(people) == sorted(truth[truth[:, 0] == 1, 1])
