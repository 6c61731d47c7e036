import os
import pickle
from pathlib import Path

import numpy as np
import pytest

from gaitpipe.datasets.layouts import load_layouts
from gaitpipe.datasets.opengait import load_silhouettes, write_silhouettes
from gaitpipe.datasets.partitions import read_partition
from gaitpipe.datasets.sequence_names import (
    format_opengait_name,
    map_opengait_conditions,
    match_names,
)
from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.errors import GaitpipeError
from tests.support.datasets import make_mask, read_all_frames

STACK = np.stack([make_mask(name) for name in "abcde"])
STACK_VARIANTS = {
    "array": STACK,
    "list": list(STACK),
    "Fortran order": np.asfortranarray(STACK),
    "booleans": STACK > 0,
    "big-endian floats": (STACK / 255).astype(">f4"),
    "channels first": STACK[:, None],
    "channels last": np.stack([STACK] * 3, axis=-1),
}
# For each layout, OpenGait's names and their labels. Those of CCPG and SUSTech1K are symmetric,
# so that labels in the wrong order would match too.
NAMES = {
    "casia-b": {"007/nm-01/090": "007,nm,01,090", "007/bg-01/000": "007,bg,01,000"},
    "ou-mvlp": {"00002/00/015": "00002,,00,015", "00002/01/000": "00002,,01,000"},
    "ccpg": {"100/U0_D0/02_1": "100,U0_D0,1,02", "100/U0_D0/01_2": "100,U0_D0,2,01"},
    "gait3d": {"0002/camid33_videoid2/seq0": "0002,videoid2,seq0,camid33"},
    "sustech1k": {
        "0001/01-bg-cl/000-far": "0001,bg-cl,01,000-far",
        "0001/00-nm/045": "0001,nm,00,045",
    },
    "grew": {
        "00001train/00/4XPn5Z28": "00001train,train,4XPn5Z28,",
        "00001/01/79XJefi8": "00001,gallery,79XJefi8,",
        "00001/02/t16VLaQf": "00001,gallery,t16VLaQf,",
    },
    "kth": {"person01/d1/000": "person01,d1,,"},
}


def make_ids(labels):
    return [SequenceId(*text.split(",")) for text in labels]


@pytest.mark.parametrize("variant", STACK_VARIANTS)
def test_arrays_are_read_in_every_protocol(variant):
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        content = pickle.dumps(STACK_VARIANTS[variant], protocol)
        assert np.array_equal(load_silhouettes(content, ""), STACK)


@pytest.mark.parametrize("frame_count", [10, 24, 40])
def test_frames_on_the_last_axis_are_read_in_order(frame_count):
    rows, columns = np.ogrid[-12:12, -20:20]
    widths = 5 + np.sin(np.arange(frame_count))[:, None, None] / 2
    stack = np.uint8(255) * (abs(columns) < widths * (rows + 12) / 12)  # A swaying triangle.
    for array in stack.transpose(1, 2, 0), stack.transpose(1, 2, 0).copy(), stack:
        assert np.array_equal(load_silhouettes(pickle.dumps(array), ""), stack)


def test_numpy_1_pickles_are_read():
    content = pickle.dumps(STACK, 3).replace(b"numpy._core", b"numpy.core")
    assert np.array_equal(load_silhouettes(content, ""), STACK)


def test_a_truncated_pickle_is_one_unreadable_frame():
    assert load_silhouettes(pickle.dumps(STACK)[:-50], "") == [None]


class MkdirCall:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize(
    "make_object",
    [
        lambda call: call,
        lambda call: [STACK[0], call],
        lambda call: np.array([call]),
        lambda _: {"frames": STACK},
        lambda _: np.array([[["text"]]]),
        lambda _: [[1, 2]],
        lambda _: np.arange(5),
        lambda _: np.random.default_rng(0).random((40, 17, 3)),
    ],
)
def test_anything_but_silhouettes_is_refused_and_never_called(read_data, tmp_path, make_object):
    content = pickle.dumps(make_object(MkdirCall(tmp_path / "created")))
    with pytest.raises(GaitpipeError, match=r"090.pkl holds something other than an array"):
        read_data({"001/nm-01/090/090.pkl": content}, layout="opengait")
    assert not (tmp_path / "created").exists()


def test_a_written_store_is_read_by_pickle_and_by_the_layout(tmp_path):
    ids = make_ids(["007,nm,01,090", "../x,,,"])
    for id in ids:
        write_silhouettes(tmp_path / "store", format_opengait_name(id), STACK)
    loaded = pickle.loads((tmp_path / "store/007/nm-01/090/090.pkl").read_bytes())
    assert loaded.dtype == np.uint8 and loaded.flags.writeable and np.array_equal(loaded, STACK)
    frames = list(enumerate(frame.tobytes() for frame in STACK))
    assert read_all_frames(tmp_path / "store", tmp_path / "listing", layout="opengait") == {
        ids[0]: frames,
        ("%2E.%2Fx", "", "00", "000"): frames,
    }


@pytest.mark.parametrize("name", NAMES)
def test_each_layout_has_opengaits_names(name):
    layout, ids = load_layouts()[name], make_ids(NAMES[name].values())
    renamed = map_opengait_conditions(ids, layout)
    assert [format_opengait_name(renamed[id], layout) for id in ids] == list(NAMES[name])


@pytest.mark.parametrize("layout", NAMES)
@pytest.mark.parametrize("separator", ["/", "-", "\\"])
def test_opengaits_names_and_plain_labels_are_matched(layout, separator):
    ids = make_ids(NAMES[layout].values())
    expected = {index: index for index in range(len(ids))}
    for names in NAMES[layout], ["/".join(id) for id in ids]:
        names = [name.replace("/", separator) for name in names]
        assert match_names(names, ids, Path()) == expected


def test_a_missing_name_does_not_take_the_row_of_a_similar_one():
    ids = make_ids(NAMES["ccpg"].values())
    assert match_names(["100/U0_D0/02_1"], ids, Path()) == {0: 0}
    assert match_names(["1/a"], make_ids(["01,a,,", "1,a,,"]), Path()) == {1: 0}


def test_grews_test_takes_match_in_either_order():
    ids = make_ids(NAMES["grew"].values())[1:]
    assert match_names(["00001/01/t16VLaQf", "00001/02/79XJefi8"], ids, Path()) == {0: 1, 1: 0}


@pytest.mark.parametrize(
    ("names", "labels", "message"),
    [
        (["1/a"], ["01,a,,", "001,a,,"], "could be 01/a or 001/a"),
        (["1-a", "1_a"], ["1,a,,"], "twice, as 1-a and 1_a"),
    ],
)
def test_an_ambiguous_name_is_refused(names, labels, message):
    with pytest.raises(GaitpipeError, match=message):
        match_names(names, make_ids(labels), Path())


def test_a_partition_is_read_as_windows_saves_it(tmp_path):
    text = '{"TRAIN_SET": ["001", 2],\r\n"TEST_SET": ["003"], "PROBE_SET": ["003-a"], "other": 1}'
    (tmp_path / "p.json").write_text(text, encoding="utf-8-sig")
    expected = {"TRAIN_SET": ["001", "2"], "TEST_SET": ["003"], "PROBE_SET": ["003-a"]}
    assert read_partition(tmp_path / "p.json") == expected


@pytest.mark.parametrize(
    "text",
    ["{", "[]", '{"TRAIN_SET": "1", "TEST_SET": []}', '{"TRAIN_SET": ["1"], "TEST_SET": ["1"]}'],
)
def test_an_invalid_partition_is_refused(tmp_path, text):
    (tmp_path / "p.json").write_text(text)
    with pytest.raises(GaitpipeError, match=r"not an OpenGait partition|in both sets"):
        read_partition(tmp_path / "p.json")
