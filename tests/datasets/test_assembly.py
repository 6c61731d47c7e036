"""The files of a sequence are ordered and read once, and two sequences are never joined."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitpipe.datasets.index.listing import write_listing
from gaitpipe.datasets.settings import Dataset
from gaitpipe.errors import GaitpipeError
from gaitpipe.io.frame_numbers import parse_frame_keys, select_frame_numbers
from tests.support.datasets import (
    add_prefix,
    encode_image,
    make_mask,
    make_mask_files,
    make_zip,
    write_data,
)

PATTERN = "{subject}/{take}/*"
PATHS = [f"001/1/{number}.png" for number in range(1, 7)]
FILES = make_mask_files(PATHS)
FRAMES = [(number, make_mask(path).tobytes()) for number, path in enumerate(PATHS, 1)]
LATER_FILES = make_mask_files(f"001/1/{number}.png" for number in range(7, 12))
PHOTOGRAPH = np.random.default_rng(0).integers(0, 256, (24, 40, 3), np.uint8)


def convert_files(format, make_image=make_mask):
    return {
        path.replace("png", format.lower()): encode_image(make_image(path), format)
        for path in PATHS
    }


@given(
    prefix=st.text("ab-_ 019", max_size=8).map(lambda text: text.rstrip("019")),
    suffix=st.sampled_from(["", "_mask", "-cam2"]),
    width=st.integers(0, 6),
    numbers=st.lists(st.integers(0, 2000), min_size=2, max_size=30, unique=True),
)
def test_frames_are_numbered_as_written_in_any_order(prefix, suffix, width, numbers):
    keys = parse_frame_keys([f"{prefix}{number:0{width}}{suffix}.png" for number in numbers])
    assert select_frame_numbers(sorted(keys)) == sorted(numbers)
    assert [number for _, number in sorted(zip(keys, numbers, strict=True))] == sorted(numbers)


def test_unreadable_frames_and_gaps_keep_their_numbers(read_data):
    files = FILES | {PATHS[0]: b"", PATHS[2]: FILES[PATHS[2]][:60]}
    del files[PATHS[1]]
    (frames,) = read_data(files, pattern=PATTERN).values()
    assert frames == [(1, None), (3, None), *FRAMES[3:]]


@pytest.mark.parametrize(
    "names",
    [
        ["9-59-58", "9-59-59", "10-00-00", "10-00-01"],
        [f"{second}.{ms:03}" for second in (17, 18) for ms in range(0, 200, 40)],
        [f"10-00-{second:02}-{frame:02}" for second in (0, 1) for frame in range(4)],
    ],
)
def test_frames_named_by_a_clock_are_in_order(read_data, names):
    paths = [f"001/1/{name}.png" for name in names]
    (frames,) = read_data(make_mask_files(paths), pattern=PATTERN).values()
    assert frames == [(n, make_mask(path).tobytes()) for n, path in enumerate(paths)]


@pytest.mark.parametrize(
    ("extra_files", "reason"),
    [
        (convert_files("JPEG"), "a copy of another file"),
        (convert_files("TIFF"), "a copy of another file"),
        (add_prefix("backup/", dict(list(FILES.items())[2:])), "a copy of another file"),
        (convert_files("JPEG", lambda _: PHOTOGRAPH), "a photograph beside its mask"),
    ],
)
def test_redundant_files_are_skipped_and_listed(read_data, get_skipped, extra_files, reason):
    assert list(read_data(FILES | extra_files, pattern=PATTERN).values()) == [FRAMES]
    assert get_skipped() == {reason: sorted(extra_files)}


CONFLICTS = {
    "same numbers": (
        add_prefix("a/", FILES) | make_mask_files(add_prefix("b/", FILES)),
        "a/001/1/1.png and b/001/1/1.png differ but have the same labels",
    ),
    "different numbers": (
        add_prefix("site-a/", FILES) | add_prefix("site-b/", LATER_FILES),
        "site-a/001/1/1.png and site-b/001/1/7.png differ",
    ),
    "two archives": ({"day1.zip": make_zip(FILES), "day2.zip": make_zip(LATER_FILES)}, "differ"),
    "another image as BMP": (FILES | convert_files("BMP", lambda p: make_mask(p + "x")), "differ"),
    "another image as JPEG": (FILES | convert_files("JPEG", lambda p: make_mask(p * 2)), "differ"),
    "two naming schemes": (
        make_mask_files(f"001/1/{way}-{n}.png" for way in ("in", "out") for n in range(5)),
        "named in several ways",
    ),
    "a counter that restarts": (
        make_mask_files(f"001/1/walk{walk}_{n}.png" for walk in (1, 2) for n in range(walk, 6)),
        "walk1_1.png and 001/1/walk2_2.png start two series",
    ),
}


@pytest.mark.parametrize("case", CONFLICTS)
def test_different_files_with_the_same_labels_are_refused(read_data, case):
    files, message = CONFLICTS[case]
    with pytest.raises(GaitpipeError, match=message):
        read_data(files, pattern=PATTERN)


def test_only_an_identical_video_is_a_copy(tmp_path, get_skipped):
    data = write_data(tmp_path, {"ann/walk.mov": b"one", "ann/walk.mp4": b"one"})
    write_listing(data, Dataset(layout="videos"), tmp_path / "listing")
    assert get_skipped() == {"a copy of another file": ["ann/walk.mp4"]}
    (data / "ann/walk.mp4").write_bytes(b"two")
    with pytest.raises(GaitpipeError, match=r"ann/walk.mov and ann/walk.mp4 differ"):
        write_listing(data, Dataset(layout="videos"), tmp_path / "listing")


def test_a_general_pattern_takes_no_stray_for_a_sequence(read_data):
    files = make_mask_files(f"set/{name}/1/{frame}.png" for name in "ab" for frame in range(5))
    strays = make_mask_files(["set/a/photo1.png", "set/b/1/old/1.png", "set/docs/logo.png"])
    assert list(read_data(files | strays, pattern=PATTERN)) == [(s, "", "1", "") for s in "ab"]


@pytest.mark.parametrize(
    ("pattern", "template"),
    [
        ("{subject}/{take}_{frame}", "007/{}_{}.png"),
        (".\\{subject}\\{take}_{frame}.png", "007/{}_{}.png"),
        ("{subject}/{take}/{frame}/mask", "007/{}/{}/mask.png"),
    ],
)
def test_a_pattern_can_number_the_frames(read_data, pattern, template):
    files = make_mask_files(template.format(take, n) for take in "ab" for n in (9, 10))
    frames_by_id = read_data(files, pattern=pattern)
    assert {id: [number for number, _ in frames] for id, frames in frames_by_id.items()} == {
        ("007", "", take, ""): [9, 10] for take in "ab"
    }


@pytest.mark.parametrize("is_archived", [False, True])
def test_volumes_are_joined_only_if_their_frame_numbers_adjoin(tmp_path, is_archived):
    def list_volumes(start):
        first = make_mask_files(PATHS)
        second = make_mask_files(f"001/1/{start + index}.png" for index in range(6))
        files = add_prefix("part1/", first) | add_prefix("part2/", second)
        files = first | {"001.zip": make_zip(second)} if is_archived else files
        data = write_data(tmp_path, files, f"data-{start}")
        return write_listing(data, Dataset(pattern=PATTERN), tmp_path / f"listing-{start}")

    assert len(list_volumes(7).sequences) == 1
    with pytest.raises(GaitpipeError, match="differ but have the same labels"):
        list_volumes(100)


@pytest.mark.parametrize(
    "stems",
    [
        ["0.96", "1.0", "1.04", "1.16", "1.2", "1.24"],
        ["t_1700000000.09", "t_1700000000.123456", "t_1700000000.2"],
        ["1.1", "1.2", "1.9", "1.10", "1.11"],
    ],
)
def test_frames_named_by_decimal_times_or_dotted_counters_are_in_order(stems):
    keys = parse_frame_keys([f"{stem}.png" for stem in stems])
    assert keys == sorted(set(keys))
