import os

import numpy as np
import pytest

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.video_errors import VideoError
from gaitpipe.silhouettes.batch import expand_inputs, map_inputs, name_outputs
from tests.support.footage import save_images, save_video

FRAMES = np.zeros((5, 16, 16, 3), np.uint8)


def test_a_directory_expands_to_its_videos_and_walks(tmp_path):
    for name in "b.MP4", "a.avi", "day 2/c.mkv", ".trash/d.mp4", "out/e.mp4":
        save_video(tmp_path / name, FRAMES)
    save_video(tmp_path / "f.avi", FRAMES).rename(tmp_path / "recording")
    save_images(tmp_path / "frames", FRAMES)
    save_images(tmp_path / "export/pass-01", FRAMES)
    np.save(tmp_path / "day 2/masks.npy", np.ones((5, 16, 16)))
    (tmp_path / "day 2/parent").symlink_to(tmp_path)
    for name in "export/silhouettes.json", "empty.mov", "notes.txt", "._a.avi", "a.jpg":
        (tmp_path / name).touch()
    inputs = expand_inputs([tmp_path], exclude=tmp_path / "out")
    assert [os.path.relpath(input, tmp_path) for input in inputs] == [
        *("a.avi", "b.MP4", "empty.mov", "recording"),
        *("day 2/c.mkv", "day 2/masks.npy", "export", "frames"),
    ]


def test_other_inputs_stay_as_they_were_given(tmp_path):
    (tmp_path / "empty").mkdir()
    inputs = [f"{save_images(tmp_path / 'walk', FRAMES)}/", f"{tmp_path}/./empty"]
    assert expand_inputs(inputs) == inputs
    with pytest.raises(GaitpipeError, match="not a file or a directory"):
        expand_inputs([tmp_path / "absent"])


def test_output_names_are_distinct():
    inputs = ["a/walk.mp4", "b/Walk.mp4", "b/walk.mov", "c/a/walk.mp4", "run.mp4"]
    expected = ["a-walk.mp4", "b-Walk.mp4", "b-walk.mov", "a-walk.mp4-2", "run"]
    assert name_outputs(inputs) == expected


@pytest.mark.parametrize("make", ["mkdir", pytest.param("touch", marks=pytest.mark.slow)])
def test_a_bad_input_spares_the_others(tmp_path, make):
    def get_name(path):
        if path.name == "bad":
            raise VideoError("It is damaged.")
        return path.name

    paths = [tmp_path / name for name in ("a", "bad", "c")]
    for path in paths:
        getattr(path, make)()
    inputs, results = zip(*map_inputs(get_name, list(map(str, paths))), strict=True)
    assert inputs == tuple(map(str, paths))
    assert list(map(str, results)) == ["a", "It is damaged.", "c"]
    assert isinstance(results[1], VideoError)


@pytest.mark.slow
def test_reused_workers_follow_the_callers_directory_and_environment(tmp_path, monkeypatch):
    def read_input(path):
        return path.read_text(), os.environ["GAITPIPE_EXAMPLE"]

    for name in "first", "second":
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        monkeypatch.setenv("GAITPIPE_EXAMPLE", name)
        for input in "ab":
            (tmp_path / name / input).write_text(name)
        assert dict(map_inputs(read_input, ["a", "b"])) == dict.fromkeys("ab", (name, name))
