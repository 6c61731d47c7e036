"""Each stage's time and memory, and the output's size, on precomputed GEIs at a benchmark's scale.

    python benchmarks/scale.py --methods gei-nn,recommended        # 1 and 10 times CASIA-B
    python benchmarks/scale.py --shape ou-mvlp --subjects 10000    # OU-MVLP

The GEIs are random patterns, which are suitable for measuring cost and not accuracy.
"""

import argparse
import io
import json
import tempfile
import zipfile
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jobs import print_stages, run_study
from PIL import Image


class DatasetShape(NamedTuple):
    walks: list[str]
    angles: list[int]
    default_subject_counts: list[int]
    training_fraction: float
    selectors: dict[str, Any]


SHAPES = {
    "casia-b": DatasetShape(
        [f"nm-0{take}" for take in range(1, 7)] + ["bg-01", "bg-02", "cl-01", "cl-02"],
        [*range(0, 181, 18)],
        [124, 1240],
        74 / 124,
        {
            "gallery": {"condition": "nm", "take": "01..04"},
            "probes": {
                "normal": {"condition": "nm", "take": "05..06"},
                "bag": {"condition": "bg"},
                "coat": {"condition": "cl"},
            },
        },
    ),
    "ou-mvlp": DatasetShape(
        ["nm-00", "nm-01"],
        [*range(0, 91, 15), *range(180, 271, 15)],
        [10_000],
        0.5,
        {"gallery": {"take": "01"}, "probes": {"normal": {"take": "00"}}},
    ),
}


def write_geis(path: Path, shape: DatasetShape, subject_count: int) -> None:
    rng = np.random.default_rng(0)
    view_patterns = {angle: rng.random((16, 16)) for angle in shape.angles}
    with zipfile.ZipFile(path, "w") as archive:
        for subject in range(1, subject_count + 1):
            subject_pattern = rng.random((16, 16))
            for walk, angle in product(shape.walks, shape.angles):
                pattern = subject_pattern + view_patterns[angle] + rng.random((16, 16))
                pixels = (pattern * 85).astype(np.uint8)
                pixels[:, :3] = pixels[:, -3:] = 0  # Background, as in a real GEI.
                buffer = io.BytesIO()
                Image.fromarray(pixels).resize((64, 64)).save(buffer, "PNG", compress_level=1)
                archive.writestr(f"{subject:05}/{walk}/{angle:03}.png", buffer.getvalue())


def measure_study(shape: DatasetShape, subject_count: int, methods: str, directory: Path) -> None:
    write_geis(directory / "geis.zip", shape, subject_count)
    training_subjects = f"1..{round(subject_count * shape.training_fraction)}"
    protocol = {"views": "different", "training_subjects": training_subjects, **shape.selectors}
    study = {
        "dataset": {"layout": "casia-b-gei"},
        "experiments": {"cross-view": {"protocol": protocol, "methods": methods}},
    }
    (directory / "study.json").write_text(json.dumps(study))
    output = directory / "out"
    arguments = [directory / "study.json", "--data", directory / "geis.zip", "--out", output]
    ingest_seconds = run_study([*arguments, "--until", "ingest"])
    # A method may refuse a size, and say what it would need.
    remaining_seconds = run_study([*arguments, "--keep-going"], check=False)
    count = subject_count * len(shape.walks) * len(shape.angles)
    print(f"{count:,} sequences: ingest {ingest_seconds:.1f} s, the rest {remaining_seconds:.1f} s")
    print_stages(output)
    for path in [*output.glob("distances/*/*"), output / "models", output / "cache", output]:
        size = sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())
        print(f"{path.relative_to(directory)}: {size / 1e6:,.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--methods", default="gei-nn,recommended")
    parser.add_argument("--shape", choices=SHAPES, default="casia-b")
    parser.add_argument("--subjects", type=int, nargs="+")
    options = parser.parse_args()
    shape = SHAPES[options.shape]
    for subject_count in options.subjects or shape.default_subject_counts:
        with tempfile.TemporaryDirectory() as directory:
            measure_study(shape, subject_count, options.methods, Path(directory))


if __name__ == "__main__":
    main()
