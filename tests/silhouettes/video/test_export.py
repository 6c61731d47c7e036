import json
import shutil
from argparse import ArgumentParser

import numpy as np
import pytest

from gaitpipe.cli.silhouettes import add_commands
from gaitpipe.errors import GaitpipeError
from gaitpipe.silhouettes.loading import load_sequences
from gaitpipe.silhouettes.video.export import export_silhouettes
from tests.support.footage import make_empty_masks, make_walker_masks, render_frames, save_video
from tests.support.masks import assert_same_sequences

pytestmark = pytest.mark.slow

USER_FILES = ("pass-01-alice/000001.png", "contact-sheet-annotated.png", "pass-02/999999.png")


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    directory = tmp_path_factory.mktemp("videos")
    masks = make_walker_masks(frames=40)
    return_trip = np.concatenate([masks, make_empty_masks(12), masks[..., ::-1]])
    save_video(directory / "one-way.mp4", render_frames(masks))
    save_video(directory / "return.mp4", render_frames(return_trip))
    (directory / "empty.mp4").touch()
    return directory


@pytest.fixture(scope="module")
def original_export(videos, tmp_path_factory):
    directory = tmp_path_factory.mktemp("export") / "masks"
    export_silhouettes(videos / "return.mp4", directory, "background")
    return directory


@pytest.fixture
def export(original_export, tmp_path):
    return shutil.copytree(original_export, tmp_path / "masks")


def convert_to_version_1(directory):
    shutil.rmtree(directory / ".gaitpipe")
    summary = json.loads((directory / "silhouettes.json").read_text())
    for entry in summary["passes"]:
        del entry["track"]
    (directory / "silhouettes.json").write_text(json.dumps(summary | {"version": 1}))


def test_an_export_gives_the_sequences_of_its_video(videos, export):
    expected = load_sequences(videos / "return.mp4", "background")
    assert_same_sequences(load_sequences(export), expected)
    convert_to_version_1(export)
    assert_same_sequences(load_sequences(export), expected)
    shutil.rmtree(export / "pass-01")
    assert [sequence.direction for sequence in load_sequences(export)] == [1]


def test_an_export_is_private(original_export):
    assert not any(path.stat().st_mode & 0o077 for path in original_export.parent.rglob("*"))


@pytest.mark.parametrize("is_version_1", [False, True])
def test_a_second_export_replaces_only_the_files_of_the_first(videos, export, is_version_1):
    if is_version_1:
        convert_to_version_1(export)
    for name in USER_FILES:
        (export / name).parent.mkdir(exist_ok=True)
        (export / name).write_text("mine")
    summary = export_silhouettes(videos / "one-way.mp4", export, "background")
    assert all((export / name).read_text() == "mine" for name in USER_FILES)
    assert [path.name for path in (export / "pass-02").iterdir()] == ["999999.png"]
    assert len(list((export / "pass-01").iterdir())) == summary["passes"][0]["frames"]


@pytest.mark.parametrize("name", ["contact-sheet.png", "silhouettes.json", "pass-01/000020.png"])
def test_a_file_of_the_user_is_never_replaced(videos, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(GaitpipeError, match=name):
        export_silhouettes(videos / "one-way.mp4", tmp_path, "background")
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [tmp_path / name]
    assert (tmp_path / name).read_text() == "mine"


def test_the_command_exports_a_directory_of_videos(videos, tmp_path, capsys):
    add_commands((parser := ArgumentParser()).add_subparsers())
    arguments = ["silhouettes", str(videos), "--out", str(tmp_path), "--segmenter", "background"]
    options = parser.parse_args(arguments)
    options.handler(options)
    assert "empty.mp4: not exported. The file is empty" in capsys.readouterr().out
    assert [len(load_sequences(tmp_path / name)) for name in ("one-way", "return")] == [1, 2]
