"""Each kind of data is read from every file format that can hold it."""

import io
import pickle
import shutil

import numpy as np
import pytest
from scipy.io import savemat

from gaitpipe.datasets.discovery.summary import summarise_dataset
from gaitpipe.datasets.index.listing import read_shard, read_videos
from gaitpipe.datasets.loading import index_dataset
from gaitpipe.datasets.settings import Dataset
from gaitpipe.errors import GaitpipeError
from tests.support.datasets import (
    encode_image,
    encode_npy,
    encode_pages,
    make_mask,
    make_mask_files,
    make_tar,
    make_zip,
    write_data,
)

STACK = np.stack([make_mask(name) for name in "abcde"])
FRAMES = list(enumerate(mask.tobytes() for mask in STACK))
NOISE = np.random.default_rng(0).integers(0, 256, (5, 3, 24, 40), np.uint8)
GEI = np.where(STACK[0], NOISE[0, 0], 0).astype(np.uint8)
PHOTOGRAPH = NOISE[0].transpose(1, 2, 0)
PATTERN = "{subject}/{take}/*"
MASK_FILES = {
    "multi-page TIFF": {"masks.tif": encode_pages(STACK)},
    "numbered multi-page TIFF": {"walk7.tiff": encode_pages(STACK)},
    "animated GIF": {"masks.gif": encode_pages(STACK, "GIF")},
    "npy stack and a preview": {"s.npy": encode_npy(STACK > 0), "1.png": encode_image(STACK[0])},
    "npy frames": {f"{n}.npy": encode_npy(mask / 255) for n, mask in enumerate(STACK)},
    "npy modalities": {"a.npy": encode_npy(STACK), "b.npy": encode_npy(np.ones((5, 85)))},
    "images and npy poses": {f"{n}.png": encode_image(mask) for n, mask in enumerate(STACK)}
    | {f"{n}.npy": encode_npy(np.ones((17, 3))) for n in range(5)},
    "CASIA-B*": {
        "090-aligned-sils.pkl": pickle.dumps(STACK),
        "090-ratios.pkl": pickle.dumps(np.ones(5)),
        "090-rgbs.pkl": pickle.dumps(NOISE),
        "090-sils.pkl": pickle.dumps(STACK[::-1]),
    },
    "modalities that only content identifies": {
        "0.pkl": pickle.dumps(NOISE),
        "1.pkl": pickle.dumps(STACK),
        "2.pkl": pickle.dumps(np.ones((40, 17, 3))),
    },
}


def encode_mat(**arrays):
    file = io.BytesIO()
    savemat(file, arrays)
    return file.getvalue()


@pytest.mark.parametrize("case", MASK_FILES)
def test_masks_are_read_from_stacks_and_arrays(read_data, case):
    files = {f"ann/1/{name}": content for name, content in MASK_FILES[case].items()}
    assert read_data(files, pattern=PATTERN) == {("ann", "", "1", ""): FRAMES}


@pytest.mark.parametrize(
    ("extension", "encode", "message"),
    [
        ("tif", encode_pages, r"1.tif holds 5 frames, but is one of 2 files"),
        ("npy", encode_npy, r"1.npy holds 5 frames, but is one of 2 files"),
        ("pkl", pickle.dumps, "differ but have the same labels"),
    ],
)
def test_two_stacks_are_not_one_sequence(read_data, extension, encode, message):
    files = {f"ann/a/{n}.{extension}": encode(STACK[::step]) for n, step in [(1, 1), (2, -1)]}
    with pytest.raises(GaitpipeError, match=message):
        read_data(files, pattern=PATTERN)
    assert len(read_data(files, pattern="{subject}/{condition}/{take}")) == 2


def test_frames_can_be_iterated_twice(tmp_path):
    data = write_data(tmp_path, make_zip(make_mask_files(["ann/1/1.png", "ann/1/2.png"])))
    (path,) = index_dataset(data, tmp_path / "listing", Dataset(pattern=PATTERN)).shard_paths
    counts = [(len(list(frames)), len(list(frames))) for _, frames in read_shard(path)]
    assert counts == [(2, 2)]


def test_a_sequence_can_have_several_geis_in_images_or_arrays(read_data):
    files = {"a/1/x.png": encode_image(GEI), "a/1/y.npy": encode_npy(GEI / np.float32(255))}
    (frames,) = read_data(files, pattern=PATTERN, kind="geis").values()
    assert frames == [(0, GEI.tobytes()), (1, GEI.tobytes())]


@pytest.mark.parametrize("format", ["PNG", "BMP"])
def test_one_sequence_of_photographs_among_many_is_refused_by_the_listing(tmp_path, format):
    def make_sequence(subject, images):
        return {f"{subject:03}/1/{n}.{format}": content for n, content in enumerate(images)}

    mask = encode_image(np.dstack([STACK[0]] * 3), format)
    files = {path: mask for subject in range(200) for path in make_sequence(subject, range(3))}
    images = [0 * PHOTOGRAPH, PHOTOGRAPH, PHOTOGRAPH]
    files |= make_sequence(197, [encode_image(image, format) for image in images])
    data = write_data(tmp_path, make_zip(files, 0))
    with pytest.raises(GaitpipeError, match=r"197/1/1\.\w+ is a photograph"):
        index_dataset(data, tmp_path / "listing", Dataset(pattern=PATTERN))


def test_a_photograph_among_masks_is_an_unreadable_frame(read_data):
    files = {f"ann/1/{n}.png": encode_image(mask) for n, mask in enumerate(STACK)}
    files["ann/1/3.png"] = encode_image(PHOTOGRAPH)
    assert list(read_data(files, pattern=PATTERN).values()) == [[*FRAMES[:3], (3, None), FRAMES[4]]]


@pytest.mark.parametrize(("labels", "subjects"), [([7, 0, 7], "0 7"), ([1.2, 1.1, 1.2], "1.1 1.2")])
def test_tensors_are_grouped_by_label_with_the_person_bright(read_data, labels, subjects):
    values = np.ones((8, 6, 2, 3))
    values[2:, 2, :, :2] = values[2:, 3, :, 1:] = 0
    frames_by_id = read_data({"PrbA.mat": encode_mat(fea3D=values, gnd=labels)}, layout="usf")
    cycles = [(255 - 255 * values[..., n]).astype(np.uint8).tobytes() for n in range(3)]
    first, second = ((subject, "A", "", "") for subject in subjects.split())
    assert frames_by_id == {first: [(0, cycles[1])], second: [(0, cycles[0]), (1, cycles[2])]}


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"other": [1]}, "is damaged, or is not a MATLAB file"),
        ({"fea3D": np.ones((8, 6, 2, 2)), "gnd": ["a", "b"]}, "with the numeric arrays"),
        ({"fea3D": np.ones((8, 6, 2, 3)), "gnd": [1, 2]}, r"has fea3D of shape \(8, 6, 2, 3\)"),
        ({"fea3D": np.ones((8, 6, 2, 4)), "gnd": [[1, 2], [3, 4]]}, "has fea3D of shape"),
        ({"fea3D": np.ones((8, 6, 2, 2)), "gnd": [1, np.nan]}, r"has gnd\(2\) = nan"),
    ],
)
def test_another_matlab_file_is_refused(read_data, arrays, message):
    with pytest.raises(GaitpipeError, match=f"Gal.mat .*{message}"):
        read_data({"Gal.mat": encode_mat(**arrays)}, layout="usf")


@pytest.mark.parametrize("pack", [dict, make_zip, make_tar])
def test_videos_are_yielded_as_files(tmp_path, pack):
    clips = {"ann/monday.MP4": NOISE.tobytes() * 9, "bob/friday.avi": b"", "cy/1.m2ts": b"x"}
    data = write_data(tmp_path, pack(clips))
    (path,) = index_dataset(data, tmp_path / "listing", Dataset(layout="videos"), 1).shard_paths
    videos = read_videos(path)
    assert {f"{id.subject}/{video.name}": video.read_bytes() for id, video in videos} == clips


def test_a_video_with_an_unknown_extension_is_identified_by_its_content(tmp_path):
    av = pytest.importorskip("av")
    data = write_data(tmp_path, {"ann/1.cam": b"", "ann/2.idx": b"text\n" * 99, "bob/1.txt": b"x"})
    with av.open(str(data / "ann/1.cam"), "w", format="avi") as container:
        stream = container.add_stream("mpeg4", 25, width=40, height=24)
        for frame in [*[av.VideoFrame.from_ndarray(PHOTOGRAPH) for _ in range(3)], None]:
            container.mux(stream.encode(frame))
    for name in "ann/3", "bob/1.cam", "bob/1.lrv":
        shutil.copy(data / "ann/1.cam", data / name)
    summary = summarise_dataset(data)
    assert summary.ids == [("ann", "", "1", ""), ("ann", "", "3", ""), ("bob", "", "1", "")]
    assert summary.skipped.examples == {
        "another type of file": ["ann/2.idx", "bob/1.lrv", "bob/1.txt"]
    }
