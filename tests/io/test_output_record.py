import os
import shutil
from pathlib import Path

import pytest

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.files import write_json, write_text
from gaitpipe.io.output_record import RECORD_DIRECTORY, OutputRecord, replace_outputs


def write_outputs(directory, contents, group="test"):
    with replace_outputs(directory, group) as staging:
        for name, content in contents.items():
            write_text(staging / name, content)


def read_outputs(directory):
    paths = {path.relative_to(directory).as_posix(): path for path in directory.rglob("*")}
    return {
        name: path.read_text()
        for name, path in paths.items()
        if path.is_file() and not name.startswith(".gaitpipe/")
    }


def test_only_the_groups_unmodified_files_are_replaced_or_deleted(tmp_path):
    write_outputs(tmp_path, {"kept": "1", "a/obsolete": "1", "edited": "1"})
    write_outputs(tmp_path, {"other": "1"}, "other")
    write_text(tmp_path / "edited", "2")
    write_text(tmp_path / "mine", "2")
    write_outputs(tmp_path, {"kept": "3"})
    assert read_outputs(tmp_path) == {"kept": "3", "edited": "2", "other": "1", "mine": "2"}
    assert not (tmp_path / "a").exists()


@pytest.mark.parametrize("name", ["unrecorded", "edited", "link", "unrecorded/child"])
def test_a_conflict_changes_nothing(tmp_path, name):
    write_outputs(tmp_path, {"a": "1", "edited": "1"})
    write_text(tmp_path / "edited", "2")
    write_text(tmp_path / "unrecorded", "2")
    (tmp_path / "link").symlink_to("missing")
    before = read_outputs(tmp_path)
    with pytest.raises(GaitpipeError, match=f"{name.partition('/')[0]} .* will not be replaced"):
        write_outputs(tmp_path, {"a": "3", name: "3"})
    assert read_outputs(tmp_path) == before


def test_the_record_survives_a_copy_without_times(tmp_path):
    write_outputs(tmp_path / "first", {"a": "1"})
    shutil.copytree(tmp_path / "first", tmp_path / "second", copy_function=shutil.copyfile)
    write_outputs(tmp_path / "second", {"a": "2"})
    assert read_outputs(tmp_path / "second") == {"a": "2"}


def test_an_interruption_between_two_moves_leaves_both_files_recorded(tmp_path, monkeypatch):
    def replace_all_but_b(path, target):
        if target.name == "b" and target.parent == tmp_path:
            raise KeyboardInterrupt
        os.rename(path, target)  # noqa: PTH104

    write_outputs(tmp_path, {"a": "1", "b": "1"})
    monkeypatch.setattr(Path, "replace", replace_all_but_b)
    with pytest.raises(KeyboardInterrupt):
        write_outputs(tmp_path, {"a": "2", "b": "2"})
    assert read_outputs(tmp_path) == {"a": "2", "b": "1"}
    assert all(map(OutputRecord(tmp_path).is_unmodified, "ab"))


def test_a_large_file_is_fingerprinted_to_its_last_byte(tmp_path):
    write_outputs(tmp_path, {"a": "0" * 17_000_000})
    assert OutputRecord(tmp_path).is_unmodified("a")
    write_text(tmp_path / "a", "0" * 16_999_999 + "1")
    assert not OutputRecord(tmp_path).is_unmodified("a")


def test_names_outside_the_directory_are_ignored(tmp_path):
    write_json(tmp_path / RECORD_DIRECTORY / "test.json", {"../a": ["1:0"], "/a": ["1:0"]})
    assert not OutputRecord(tmp_path).list_names()
