"""From a user's files to results, and on to OpenGait, through the real command."""

import io
import pickle
import zipfile

import numpy as np
import pytest
from PIL import Image

from gaitpipe.cli.main import main
from tests.support.command import read_csv, read_rank1_rates, run_gaitpipe
from tests.support.datasets import (
    add_prefix,
    encode_image,
    make_tar,
    make_zip,
    strip_prefix,
    write_data,
)

pytestmark = pytest.mark.slow

STUDY = """
dataset:
  layout: casia-b
  synthetic: {subjects: 4, views: [90], takes: {nm: 1, cl: 1}, frames: 40}
experiments:
  side:
    protocol: {gallery: {condition: nm}, probes: {coat: {condition: cl}}}
    methods: [gei-nn]
"""
ENCODERS = [
    ("PNG", lambda mask: encode_image(mask > 0)),
    ("png", lambda mask: encode_image(mask // 255)),
    ("bmp", lambda mask: encode_image(np.dstack([~mask] * 3), "BMP")),
    ("tif", lambda mask: encode_image(mask * np.uint16(257), "TIFF")),
    ("png", lambda mask: encode_image(np.dstack([0 * mask, mask]))),
]


@pytest.fixture(scope="module")
def reference_output(tmp_path_factory):
    """The output directory of a run that generated its walkers."""
    return run_study(tmp_path_factory.mktemp("reference"))


@pytest.fixture(scope="module")
def walker_files(reference_output):
    with zipfile.ZipFile(reference_output / "cache/fetched/walkers.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def run_study(directory, *arguments):
    (directory / "study.yaml").write_text(STUDY)
    run_gaitpipe(
        "run",
        "study.yaml",
        "--out",
        "out",
        *arguments,
        "metrics.csv",
        "sequences.csv",
        cwd=directory,
    )
    return directory / "out"


def test_a_repacked_copy_in_mixed_formats_gives_the_same_results(
    walker_files, reference_output, tmp_path
):
    files = {}
    for index, (path, content) in enumerate(walker_files.items()):
        extension, convert = ENCODERS[index // 7 % len(ENCODERS)]
        directory, number = path.rpartition("/")[0], int(path[-7:-4])
        files[f"{directory}/{number}.{extension}"] = convert(
            np.array(Image.open(io.BytesIO(content)))
        )
        files |= {f"{directory}/._{number}.png": b"junk", f"{directory}/Thumbs.db": b"junk"}
    inner = {
        f"{s}.tar.gz": make_tar(strip_prefix(f"{s}/", files)) for s in ("001", "002", "003", "004")
    }
    archive = make_zip(add_prefix("données [1]/步态 {b}/", inner | {"notes.txt": b"text"}))
    output = run_study(tmp_path, "--data", write_data(tmp_path, archive))
    for table in ("metrics.csv", "sequences.csv"):
        assert (output / table).read_bytes() == (reference_output / table).read_bytes()


def test_a_custom_directory_reaches_a_report_in_two_commands(walker_files, tmp_path, capsys):
    names = {"001": "Ann Lee", "002": "007", "003": "no", "004": "Zoë"}
    files = {
        f"{names[p[:3]]}/{p[4:6]}/frame{int(p[-7:-4])}.png": walker_files[p] for p in walker_files
    }
    write_data(tmp_path, files, "my walks")
    run_gaitpipe("inspect", "my walks", "--write-study", "mine.yaml", cwd=tmp_path)
    run_gaitpipe("run", "mine.yaml", cwd=tmp_path)
    out = tmp_path / "results/mine"
    assert {row["subject"] for row in read_csv(out / "sequences.csv")} == set(names.values())
    assert {key[1:] for key in read_rank1_rates(out)} >= {("gei-nn", "cl"), ("recommended", "cl")}
    assert (out / "report.html").is_file()
    assert main(["export", str(out), str(tmp_path / "my walks/store")]) == 1
    assert "inside the data" in capsys.readouterr().err


def test_exported_silhouettes_are_what_opengait_loads(reference_output, tmp_path, capsys):
    assert main(["export", str(reference_output), str(tmp_path / "store")]) == 0
    for row in read_csv(reference_output / "sequences.csv"):
        path = tmp_path / "store/{subject}/{condition}-{take}/{view}/{view}.pkl".format(**row)
        frames = pickle.loads(path.read_bytes())
        assert frames.shape == (int(row["frames_kept"]), 64, 64) and frames.dtype == np.uint8
        assert frames[:, [0, -1]].any(axis=2).all() and frames.max() == 255
    for out, directory, message in (
        (reference_output, tmp_path / "store", "not an empty directory"),
        (tmp_path, tmp_path / "other", "holds no silhouettes"),
    ):
        assert main(["export", str(out), str(directory)]) == 1
        assert message in capsys.readouterr().err
