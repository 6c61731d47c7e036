"""Listing and reading a dataset, compared with the standard library and with Pillow alone.

python benchmarks/listing.py [--subjects 124] [--casia-a casia-a.zip]

The listed data has CASIA-B's paths, with the same frame in every file.
"""

import argparse
import os
import shutil
import tarfile
import tracemalloc
import zipfile
from collections import deque
from collections.abc import Callable, Iterable
from io import BytesIO
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageDraw
from timing import measure_seconds, print_comparison

from gaitpipe.datasets.index.listing import read_shard, write_listing
from gaitpipe.datasets.settings import Dataset
from gaitpipe.io.archive_members import list_tar_members, list_zip_members

WALKS = [f"nm-0{n}" for n in range(1, 7)] + ["bg-01", "bg-02", "cl-01", "cl-02"]
PATHS = [
    f"{walk}/{view:03}/001-{walk}-{view:03}-{frame:03}.png"
    for walk, view, frame in product(WALKS, range(0, 181, 18), range(1, 81))
]
MAX_LOOSE_SUBJECTS = 10


def write_datasets(directory: Path, subject_count: int) -> None:
    image, frame = Image.new("L", (320, 240)), BytesIO()
    ImageDraw.Draw(image).ellipse((130, 40, 190, 200), 255)
    image.save(frame, "PNG")
    for name, mode in ("subject.tar", "w"), ("subject.tar.gz", "w:gz"):
        with tarfile.open(directory / name, mode, format=tarfile.GNU_FORMAT) as archive:
            for path in PATHS:
                member = tarfile.TarInfo(path)
                member.size = frame.tell()
                archive.addfile(member, BytesIO(frame.getvalue()))
    with (
        zipfile.ZipFile(directory / "flat.zip", "w") as flat,
        zipfile.ZipFile(directory / "nested.zip", "w") as nested,
    ):
        for subject in range(subject_count):
            nested.write(directory / "subject.tar.gz", f"{subject:03}.tar.gz")
            for path in PATHS:
                flat.writestr(f"{subject:03}/{path}", frame.getvalue())
        flat.extractall(directory / "loose", flat.namelist()[: MAX_LOOSE_SUBJECTS * len(PATHS)])


def exhaust(items: Iterable[object]) -> None:
    deque(items, maxlen=0)


def list_with_standard_library(data: Path) -> None:
    if data.is_dir():
        for directory, _, names in os.walk(data):
            exhaust(os.stat(f"{directory}/{name}") for name in names)  # noqa: PTH116
    elif data.suffix == ".tar":
        with tarfile.open(data, stream=True) as archive:
            exhaust(iter(archive.next, None))
    else:
        with zipfile.ZipFile(data) as outer:
            for name in outer.namelist() if data.stem == "nested" else ():
                with tarfile.open(fileobj=BytesIO(outer.read(name))) as archive:
                    archive.getmembers()


def measure_peak_megabytes(function: Callable[[], object]) -> float:
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def time_parser(data: Path, list_members: Callable[[Path, str], Iterable], peer: str) -> None:
    functions = (
        lambda: exhaust(list_members(data, "utf-8")),
        lambda: list_with_standard_library(data),
    )
    gaitpipe_seconds, peer_seconds = map(measure_seconds, functions)
    print_comparison(f"The members of {data.name}", gaitpipe_seconds, peer, peer_seconds)
    print("  Peak memory: {:.1f} MB and {:.1f} MB".format(*map(measure_peak_megabytes, functions)))


def time_listing(data: Path, file_count: int, peer: str) -> None:
    directory, dataset = data.with_name("listing"), Dataset(layout="casia-b")
    cold_seconds = measure_seconds(lambda: write_listing(data, dataset, directory), 1)
    warm_seconds = measure_seconds(lambda: write_listing(data, dataset, directory))
    shutil.rmtree(directory)
    peer_seconds = measure_seconds(lambda: list_with_standard_library(data), 1)
    title = f"{data.name}, {file_count:,} files at {cold_seconds / file_count * 1e6:.1f} µs"
    print_comparison(title, cold_seconds, peer, peer_seconds)
    print_comparison("  unchanged", warm_seconds, peer, peer_seconds)


def time_reading(data: Path, directory: Path) -> None:
    write_listing(data, Dataset(layout="casia-a"), directory, 1)
    with zipfile.ZipFile(data) as archive:
        files = [archive.read(name) for name in archive.namelist() if name.endswith(".png")]
    shard = directory / "shard-0.json"
    gaitpipe_seconds = measure_seconds(
        lambda: exhaust(f for _, frames in read_shard(shard) for f in frames)
    )
    peer_seconds = measure_seconds(
        lambda: exhaust(Image.open(BytesIO(file)).load() for file in files)
    )
    title = f"Reading and decoding, {gaitpipe_seconds / len(files) * 1e6:.0f} µs a frame"
    print_comparison(title, gaitpipe_seconds, "Pillow's decoding alone, from memory", peer_seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", type=int, default=124)
    parser.add_argument("--casia-a", type=Path, help="a zip of CASIA-A, to time reading")
    options = parser.parse_args()
    with TemporaryDirectory() as temporary:
        directory, file_count = Path(temporary), options.subjects * len(PATHS)
        write_datasets(directory, options.subjects)
        time_parser(directory / "flat.zip", list_zip_members, "zipfile")
        time_parser(directory / "subject.tar", list_tar_members, "tarfile, without CRCs")
        time_listing(directory / "flat.zip", file_count, "zipfile, names only")
        time_listing(directory / "nested.zip", file_count, "tarfile, names only")
        loose_count = min(file_count, MAX_LOOSE_SUBJECTS * len(PATHS))
        time_listing(directory / "loose", loose_count, "os.walk and os.stat")
        if options.casia_a:
            time_reading(options.casia_a, directory / "casia-a")


if __name__ == "__main__":
    main()
