"""A listing follows every change to the data, and rewrites only what the change affects."""

import os
import subprocess
import sys

import pytest

from gaitpipe.datasets.loading import index_dataset
from gaitpipe.errors import GaitpipeError
from gaitpipe.stages import index
from tests.support.datasets import (
    encode_image,
    make_casia_b_files,
    make_mask,
    make_mask_files,
    make_tar,
    make_zip,
    read_all_frames,
    write_data,
)

FILES = make_casia_b_files()
FRAME_PATH = "002/nm-02/090/002-nm-02-090-005.png"
CHANGES = {
    "edited": FILES | {FRAME_PATH: encode_image(make_mask("edited"))},
    "added": FILES | {FRAME_PATH.replace("005", "013"): FILES[FRAME_PATH]},
    "removed": {path: FILES[path] for path in FILES if path != FRAME_PATH},
    "added subject": make_casia_b_files(["000"]) | FILES,
}


def get_file_states(directory, pattern="*"):
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in directory.glob(pattern)}


def list_rewritten_files(before):
    after = get_file_states(next(iter(before)).parent)
    return [path.name for path in before if after[path] != before[path]]


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("pack", [dict, make_zip, make_tar])
def test_a_change_rewrites_one_shard_and_reads_as_if_fresh(tmp_path, pack, change):
    data, directory, new_files = (
        write_data(tmp_path, pack(FILES)),
        tmp_path / "listing",
        CHANGES[change],
    )
    old_frames = read_all_frames(data, directory, 3)
    before = get_file_states(directory, "shard-*.json")
    if pack is dict:
        write_data(tmp_path, dict(new_files.items() - FILES.items()))
        for path in FILES.keys() - new_files.keys():
            (data / path).unlink()
    else:
        write_data(tmp_path, pack(new_files))
    assert (
        old_frames
        != read_all_frames(data, directory, 3)
        == read_all_frames(data, tmp_path / "fresh", 2)
    )
    assert len(list_rewritten_files(before)) == 1


def test_an_edit_that_keeps_the_size_and_the_date_is_detected(tmp_path):
    path = (
        write_data(tmp_path, {"001/nm-01/090/1.bmp": encode_image(make_mask("a"), "BMP")})
        / "001/nm-01/090/1.bmp"
    )
    read_all_frames(tmp_path / "data", tmp_path / "listing")
    before, status = get_file_states(tmp_path / "listing", "shard-*.json"), path.stat()
    while path.stat().st_ctime_ns == status.st_ctime_ns:  # The file system's clock is coarse.
        path.write_bytes(encode_image(make_mask("b"), "BMP"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    read_all_frames(tmp_path / "data", tmp_path / "listing")
    assert list_rewritten_files(before) == ["shard-0.json"]


def test_a_moved_and_repacked_archive_changes_no_shard(tmp_path):
    first = read_all_frames(write_data(tmp_path, make_tar(FILES)), tmp_path / "listing")
    before = get_file_states(tmp_path / "listing", "shard-*.json")
    (tmp_path / "data").unlink()
    assert (
        read_all_frames(
            write_data(tmp_path, make_zip(FILES), "new_files.zip"), tmp_path / "listing"
        )
        == first
    )
    assert not list_rewritten_files(before)
    assert not (tmp_path / "listing/spool").exists()


def test_unchanged_data_is_not_listed_again_and_needs_no_numpy(tmp_path):
    data, directory = (
        write_data(tmp_path, FILES | {"004.tgz": make_tar(make_casia_b_files(["004"]))}),
        tmp_path / "out",
    )
    data_states = get_file_states(data, "**/*")
    read_all_frames(data, directory)
    before = get_file_states(directory)
    script = f"""
import sys
from pathlib import Path
from gaitpipe.datasets.index.listing import write_listing
from gaitpipe.datasets.settings import Dataset
listing = write_listing(Path({str(data)!r}), Dataset(layout="casia-b"), Path({str(directory)!r}))
assert (listing.shards, len(listing.sequences)) == (2, 8) and "numpy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert not list_rewritten_files(before)
    assert get_file_states(data, "**/*") == data_states


@pytest.mark.parametrize("name", ["index.json", "state.json", "shard-1.jsonl", "spool/0.bin"])
@pytest.mark.parametrize("damage", [os.remove, lambda path: os.truncate(path, 9)])
def test_a_damaged_listing_is_rebuilt(tmp_path, name, damage):
    data = write_data(tmp_path, make_tar(FILES))
    first = read_all_frames(data, tmp_path / "listing")
    damage(tmp_path / "listing" / name)
    assert read_all_frames(data, tmp_path / "listing") == first


def test_a_listing_that_failed_is_not_reused(tmp_path):
    data = write_data(tmp_path, make_tar(FILES))
    first = read_all_frames(data, tmp_path / "listing")
    with pytest.raises(GaitpipeError, match="fits"):
        read_all_frames(data, tmp_path / "listing", layout="casia-a")
    assert read_all_frames(data, tmp_path / "listing") == first


def test_the_index_stage_writes_every_shard_even_if_empty(tmp_path):
    shards = [tmp_path / f"listing/shard-{number}.json" for number in range(5)]
    data = write_data(tmp_path, make_zip(FILES))
    index.run(data, tmp_path / "listing/index.json", shards, {"layout": "casia-b"})
    assert all(path.is_file() for path in shards)
    assert len(read_all_frames(data, tmp_path / "listing", 5)) == 6


def test_a_detected_layout_is_cached_until_the_data_changes(tmp_path):
    data, directory = write_data(tmp_path, make_tar(FILES)), tmp_path / "listing"
    first = index_dataset(data, directory)
    assert (first.settings.layout, len(first.ids)) == ("casia-b", 6)
    before = get_file_states(directory)
    assert index_dataset(data, directory) == first
    assert not list_rewritten_files(before)
    write_data(tmp_path, make_zip(make_mask_files(["009/fs00/079.png"])))
    assert index_dataset(data, directory).settings.layout == "casia-c"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "layout", "sequence_count", "frame_count"),
    [
        ("casia-b-gei.tar.gz", "casia-b-gei", 2190, 2190),
        ("casia-b-one-subject.tar.gz", "casia-b", 33, 2433),
        ("usf/Gal.mat", "usf", 71, 731),
    ],
)
def test_real_data_is_read_completely(
    real_data, tmp_path, name, layout, sequence_count, frame_count
):
    frames_by_id = read_all_frames(real_data / name, tmp_path, layout=layout)
    assert len(frames_by_id) == sequence_count
    assert (
        sum(pixels is not None for frames in frames_by_id.values() for _, pixels in frames)
        == frame_count
    )
