"""Small datasets as {path: bytes}, and the directories and archives that hold them."""

import io
import tarfile
import zipfile
import zlib

import numpy as np
from PIL import Image

from gaitpipe.datasets.index.listing import read_shard
from gaitpipe.datasets.loading import index_dataset
from gaitpipe.datasets.settings import Dataset
from gaitpipe.io.files import read_json


def make_mask(name):
    """A 0/255 figure of shape (24, 40) that differs with `name`."""
    pixels = np.zeros((24, 40), np.uint8)
    pixels[4:20, 4:36] = 255
    pixels[20, 4:36] = 255 * np.unpackbits(np.array([zlib.crc32(name.encode())], "<u4").view("u1"))
    return pixels


def encode_image(image, format="PNG", **options):
    file = io.BytesIO()
    image = image if isinstance(image, Image.Image) else Image.fromarray(image)
    image.save(file, format, **options)
    return file.getvalue()


def encode_pages(images, format="TIFF"):
    first, *others = map(Image.fromarray, images)
    return encode_image(first, format, save_all=True, append_images=others)


def encode_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def make_mask_files(paths):
    return {path: encode_image(make_mask(path)) for path in paths}


def make_casia_b_files(subjects=("001", "002", "003"), frame_count=12):
    return make_mask_files(
        f"{subject}/{walk}/090/{subject}-{walk}-090-{frame:03}.png"
        for subject in subjects
        for walk in ("nm-01", "nm-02")
        for frame in range(1, frame_count + 1)
    )


def make_zip(files, compression=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return file.getvalue()


def make_tar(files, compression="gz", format=tarfile.PAX_FORMAT, **options):
    """A value is a file's bytes, or a link's type and target."""
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=f"w:{compression}", format=format, **options) as archive:
        for path, content in files.items():
            member = tarfile.TarInfo(path)
            if isinstance(content, tuple):
                (member.type, member.linkname), content = content, b""
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def add_prefix(prefix, files):
    return {prefix + path: content for path, content in files.items()}


def strip_prefix(prefix, files):
    """The files whose paths start with `prefix`, without it."""
    return {path.removeprefix(prefix): files[path] for path in files if path.startswith(prefix)}


def write_data(directory, data, name="data"):
    """Write {path: bytes} as a directory, or bytes as one file."""
    files = add_prefix(f"{name}/", data) if isinstance(data, dict) else {name: data}
    for path, content in files.items():
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_bytes(content)
    return directory / name


def read_all_frames(data, directory, shard_count=None, **settings):
    """Each sequence's frames as (number, pixels' bytes or None), read through a listing."""
    dataset = Dataset(**settings or {"layout": "casia-b"})
    indexed = index_dataset(data, directory, dataset, shard_count)
    frames_by_id = {
        id: [(number, None if pixels is None else pixels.tobytes()) for number, pixels in frames]
        for path in indexed.shard_paths
        for id, frames in read_shard(path)
    }
    assert sorted(frames_by_id) == indexed.ids
    return frames_by_id


def read_skipped_paths(directory):
    skipped = read_json(directory / "index.json")["skipped"]
    return {item["reason"]: item["examples"] for item in skipped}
