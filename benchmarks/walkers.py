"""The difficulty of the synthetic walkers, and their decoding cost against real frames.

python benchmarks/walkers.py [--subjects N] [--geis FILE] [--masks FILE] [--image FILE]
"""

import argparse
import tarfile
from functools import partial
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from PIL import Image
from timing import measure_seconds, print_comparison

from gaitpipe.datasets.synthetic.archive import encode_png
from gaitpipe.datasets.synthetic.walks import render_walk_views, walk
from gaitpipe.features.extract import extract
from gaitpipe.silhouettes.cleaning import clean

VIEWS = range(0, 181, 18)
GALLERY_TAKES = [("nm", 1), ("nm", 2), ("nm", 3), ("nm", 4)]
TAKES = [*GALLERY_TAKES, ("nm", 5), ("bg", 1), ("cl", 1)]


def compute_synthetic_geis(subject: int, frame_count: int) -> np.ndarray:
    """Compute one subject's GEIs, of shape (takes, views, pixels)."""
    geis = [
        extract([clean(enumerate(masks))], names=["gei"])["gei"]
        for take in TAKES
        for masks in render_walk_views(subject, *take, VIEWS, frames=frame_count, seed=0)
    ]
    return np.reshape(geis, (len(TAKES), len(VIEWS), -1))


def read_real_geis(path: Path) -> np.ndarray:
    """Read the GEIs of complete subjects from a tar of files such as 009/nm-05/018.jpg."""
    images = {}
    with tarfile.open(path) as archive:
        for member in archive:
            if member.name.endswith(".jpg") and (file := archive.extractfile(member)):
                image = Image.open(BytesIO(file.read())).convert("L")
                images[tuple(member.name[:-4].split("/")[-3:])] = np.ravel(image) / 255
    labels = [(f"{kind}-{take:02}", f"{view:03}") for kind, take in TAKES for view in VIEWS]
    subjects = sorted({subject for subject, *_ in images})
    complete = [s for s in subjects if all((s, *label) in images for label in labels)]
    geis = np.array([[images[s, *label] for label in labels] for s in complete], np.float32)
    return geis.reshape(len(complete), -1, len(VIEWS), geis.shape[-1])


def compute_rank_1(geis: np.ndarray, gallery_size: int) -> np.ndarray:
    """Average over all galleries of that size: percentages (probe takes, views, views)."""
    gallery, probes = np.split(geis, [len(GALLERY_TAKES)], axis=1)
    distances = ((gallery**2).sum(-1) - 2 * np.tensordot(probes, gallery, (-1, -1))).min(axis=4)
    genuine = np.einsum("sabsc->sabc", distances)
    farther_counts = (distances > genuine[:, :, :, None]).sum(axis=3)
    # A probe is identified if every impostor that is drawn into the gallery is farther.
    probabilities = np.ones(farther_counts.shape)
    for drawn_count in range(gallery_size - 1):
        probabilities *= (farther_counts - drawn_count).clip(0) / (len(geis) - 1 - drawn_count)
    return 100 * probabilities.mean(axis=0)


def print_difficulty(name: str, geis: np.ndarray) -> None:
    is_same_view = np.eye(len(VIEWS), dtype=bool)
    for gallery_size in sorted({min(10, len(geis)), len(geis)}):
        rates = compute_rank_1(geis, gallery_size)
        print(
            f"{name}, {gallery_size} of {len(geis)} enrolled; normal, bag, coat: "
            f"same view {rates[:, is_same_view].mean(axis=1).round(1)}, "
            f"across views {rates[:, ~is_same_view].mean(axis=1).round(1)}"
        )


def print_decoding_cost(path: Path) -> None:
    def decode_files(files: list[bytes]) -> None:
        for file in files:
            Image.open(BytesIO(file)).load()

    sequences = render_walk_views(1, "nm", 1, VIEWS, frames=80, seed=0)
    synthetic = [encode_png(mask) for masks in sequences for mask in masks]
    count = len(synthetic)
    with ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".png")]
        real = [archive.read(name) for name in np.random.default_rng(0).choice(names, count)]
    seconds = [measure_seconds(partial(decode_files, files), 9) for files in (synthetic, real)]
    print_comparison(f"Decoding {count} synthetic frames", seconds[0], "real frames", seconds[1])
    print("Bytes a frame:", *(sum(map(len, files)) // count for files in (synthetic, real)))


def draw_examples(path: Path) -> None:
    """Draw a row of views for a normal walk, a bag and a coat, then the phases of one stride."""
    rows = [
        [masks[4] for masks in render_walk_views(subject, condition, 1, VIEWS, frames=9, seed=0)]
        for subject, condition in [(1, "nm"), (4, "bg"), (5, "cl")]
    ]
    rows.append(list(walk(7, frames=30)[:22:2]))

    def crop_mask(mask: np.ndarray) -> np.ndarray:
        centre = int(np.median(np.nonzero(mask)[1]))
        return ~mask[52:196, centre - 40 : centre + 48]

    Image.fromarray(np.block([list(map(crop_mask, row)) for row in rows])).save(path, optimize=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", type=int, default=124)
    parser.add_argument("--frames", type=int, default=58)
    parser.add_argument("--geis", type=Path, help="a tar of real CASIA-B GEIs")
    parser.add_argument("--masks", type=Path, help="a zip of real PNG masks")
    parser.add_argument("--image", type=Path, help="the PNG file to draw examples in")
    options = parser.parse_args()
    if options.image:
        draw_examples(options.image)
    if options.masks:
        print_decoding_cost(options.masks)
    if options.geis:
        print_difficulty("Real", read_real_geis(options.geis))
    geis = [compute_synthetic_geis(index + 1, options.frames) for index in range(options.subjects)]
    print_difficulty("Synthetic", np.array(geis))
