"""A synthetic dataset as a zip of PNG masks, with the paths of a public dataset.

Every workflow run calls `list_sequence_ids`, so NumPy and Pillow are imported lazily.
"""

import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BytesIO
from itertools import groupby, product
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import ZipFile, ZipInfo

from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.datasets.synthetic.clothing import CLOTHING
from gaitpipe.datasets.synthetic.settings import Walkers
from gaitpipe.io.files import write_atomically

if TYPE_CHECKING:
    from numpy import ndarray

SPEEDS = {f"{speed}km": speed for speed in range(2, 8)}  # km/h
CLOTHING_SPEED = 4
# As in the real datasets, a subject's number differs between Treadmill A and Treadmill B.
_TREADMILL_B_OFFSET = 1

type Members = list[tuple[str, bytes]]


def list_sequence_ids(walkers: Walkers) -> list[SequenceId]:
    """List the archive's sequences in sorted order, without rendering them.

    In `ou-isir-b`, a subject's Treadmill A sequences have their Treadmill B number.
    """
    subjects = range(1, walkers.subjects + 1)
    if walkers.layout == "casia-b":
        return sorted(
            SequenceId(f"{subject:03}", condition, f"{take:02}", f"{view:03}")
            for condition, count in walkers.takes.items()
            for subject, take, view in product(subjects, range(1, count + 1), set(walkers.views))
        )
    walks = list(product(SPEEDS, ("gallery", "probe")))
    if walkers.layout == "ou-isir-b":
        walks += product(CLOTHING, [""])
        subjects = range(1 + _TREADMILL_B_OFFSET, subjects.stop + _TREADMILL_B_OFFSET)
    return sorted(SequenceId(f"{subject:05}", *walk, "") for subject in subjects for walk in walks)


def write_archive(walkers: Walkers, path: str | Path, workers: int = 1) -> None:
    """Write a synthetic dataset as a zip file.

    Parameters
    ----------
    walkers : Walkers
        The settings, on which alone the archive's bytes depend.
    path : str or Path
    workers : int
        The number of rendering threads.
    """
    from tqdm import tqdm

    walks = [list(views) for _, views in groupby(list_sequence_ids(walkers), lambda id: id[:3])]
    render = _render_casia_members if walkers.layout == "casia-b" else _render_treadmill_members
    with (
        write_atomically(Path(path)) as temporary_path,
        ZipFile(temporary_path, "w") as archive,
        ThreadPoolExecutor(workers) as pool,
    ):
        results = pool.map(partial(render, walkers), walks, buffersize=2 * workers)
        for members in tqdm(results, "Synthesising", len(walks), unit="walk", disable=None):
            for name, content in members:
                archive.writestr(ZipInfo(name), content)  # ZipInfo has a fixed timestamp.
        if walkers.layout == "ou-isir-b":
            numbers = range(1, walkers.subjects + 1)
            rows = [f"{number:05},{number + _TREADMILL_B_OFFSET:05}\n" for number in numbers]
            archive.writestr(ZipInfo("subject_pairs.csv"), "".join(["a,b\n", *rows]))


def encode_png(mask: ndarray) -> bytes:
    """Encode a uint8 mask (height, width)."""
    from PIL import Image

    buffer = BytesIO()
    # On masks, run-length encoding is both faster and smaller than the default strategy.
    Image.fromarray(mask).save(buffer, "PNG", compress_type=zlib.Z_RLE)
    return buffer.getvalue()


def _render_casia_members(walkers: Walkers, ids: list[SequenceId]) -> Members:
    from gaitpipe.datasets.synthetic.walks import render_walk_views

    subject, condition, take, _ = ids[0]
    views = [int(id.view) for id in ids]
    sequences = render_walk_views(
        int(subject), condition, int(take), views, frames=walkers.frames, seed=walkers.seed
    )
    members = []
    for id, masks in zip(ids, sequences, strict=True):
        stem = f"{subject}/{condition}-{take}/{id.view}/{'-'.join(id)}"
        members += [(f"{stem}-{n:03}.png", encode_png(mask)) for n, mask in enumerate(masks, 1)]
    return members


def _render_treadmill_members(walkers: Walkers, ids: list[SequenceId]) -> Members:
    from gaitpipe.datasets.synthetic.walks import render_treadmill_walk

    [(subject, condition, take, _)] = ids
    number = int(subject) - _TREADMILL_B_OFFSET * (walkers.layout == "ou-isir-b")
    if condition in SPEEDS:
        directory = f"TreadmillDatasetA/{number:05}/{take}_{condition}"
        speed, clothing = SPEEDS[condition], None
    else:
        directory = f"TreadmillDatasetB/{subject}/{condition}"
        speed, clothing = CLOTHING_SPEED, condition
    masks = render_treadmill_walk(
        number, speed, clothing, take, frames=walkers.frames, seed=walkers.seed
    )
    return [(f"{directory}/{n:08}.png", encode_png(mask)) for n, mask in enumerate(masks, 1)]
