"""An incremental run equals a fresh one, and reruns only what a change affects."""

import os
import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageOps

import gaitpipe

pytestmark = pytest.mark.slow

SCORES = {"cache/scores/side.json", "tables/side.tex", "tables/side-summary.tex", "metrics.csv"}
PLUGIN_METHOD = """
from dataclasses import dataclass

import cropping
import installed
from gaitpipe.methods.base import Method


@dataclass(kw_only=True, eq=False)
class Cropped(Method):
    def embed(self, templates):
        return templates.mean("gei")[:, : cropping.ROWS] ** installed.POWER
"""
PLUGIN_FEATURE = """
from gaitpipe.methods.base import Method


def compute_head(sequence, size):
    return sequence.normalised(size).mean(axis=0)[:{rows}]


class Head(Method):
    needs = frozenset({{"head"}})

    def embed(self, templates):
        return templates.mean("head")
"""


def list_trained(*methods):
    return {f"{kind}/side/{method}.h5" for kind in ("models", "distances") for method in methods}


def select_store(names, store):
    return {name for name in names if name.startswith(f"cache/{store}/")}


def test_a_method_or_protocol_setting_reruns_only_its_dependants(copied_study):
    study = copied_study
    study.experiment["methods"] = ["gei-nn", "gge"]
    assert study.run("metrics.csv") == {"cache/kernels/side/11.h5"} | list_trained("gge") | SCORES

    study.settings["settings"] = {"gge": {"kernel": "projection"}}
    assert study.run("metrics.csv") == list_trained("gge") | SCORES

    study.settings["settings"]["gge"]["dimension"] = 1
    assert study.run("metrics.csv") == {"cache/kernels/side/1.h5"} | list_trained("gge") | SCORES

    study.protocol["gallery"]["take"] = "01"
    written = study.run("metrics.csv")
    assert written == {"cache/kernels/side/1.h5"} | list_trained("gge", "gei-nn") | SCORES
    assert study.read_metrics() == study.compute_fresh_metrics()


def test_preprocessing_reruns_from_its_stage_and_results_do_not_depend_on_the_schedule(
    mask_study, mask_archive
):
    study = mask_study
    (study.directory / "head.py").write_text(PLUGIN_FEATURE.format(rows=8))
    study.settings["features"] = {"custom": {"head": "head:compute_head"}}
    study.run("--until", "ingest")

    (study.directory / "head.py").write_text(PLUGIN_FEATURE.format(rows=16))
    written = study.run("--until", "ingest")
    assert written == {"cache/features/default/shard-0.h5", "sequences.csv"}

    study.settings["features"]["size"] = [32, 22]
    assert study.run("--until", "ingest") == {"cache/features/32x22/shard-0.h5", "sequences.csv"}

    study.settings["cleaning"] = {"drop_outliers": False}
    study.experiment["methods"] = ["gei-lda", "gge", "recommended", "head:Head"]
    assert select_store(study.run("metrics.csv", "--cores", 1), "silhouettes")
    study.settings["shards"] = 3
    assert study.read_metrics() == study.compute_fresh_metrics("--cores", 8, "--data", mask_archive)


def test_a_file_edited_added_or_removed_reruns_only_its_shard(study):
    study.settings["shards"] = 2
    study.run("metrics.csv")
    path = study.data / "alice" / "02.png"

    def edit_file():
        status = path.stat()
        ImageOps.flip(Image.open(path)).save(path)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    def add_file():
        shutil.copy2(path, path.with_name("04.png"))

    for change in (edit_file, add_file, path.unlink):
        change()
        written = study.run("metrics.csv")
        assert len(select_store(written, "silhouettes")) == 1
        assert written >= list_trained("gei-nn")
    assert study.read_metrics() == study.compute_fresh_metrics()


def test_edited_or_upgraded_code_reruns_the_methods_that_use_it(copied_study):
    study, packages = copied_study, copied_study.directory / "site-packages"
    shutil.copytree(Path(gaitpipe.__file__).parent, packages / "gaitpipe")
    for name in ("config", "profiles", "workflow"):
        shutil.copytree(Path(__file__).parents[2] / name, packages / "gaitpipe" / name)
    study.prepend_python_path(packages)

    def install_version(version):
        for directory in packages.glob("installed-*"):
            shutil.rmtree(directory)
        (packages / "installed.py").write_text(f"POWER = {version}")
        (packages / f"installed-{version}.dist-info").mkdir()
        (packages / f"installed-{version}.dist-info/METADATA").write_text("Name: installed\n")

    install_version("1")
    (study.directory / "plugin.py").write_text(PLUGIN_METHOD)
    (study.directory / "cropping.py").write_text("ROWS = 16")
    study.experiment["methods"] = ["gei-nn", "plugin:Cropped"]
    assert study.run("metrics.csv") == list_trained("plugin-Cropped") | SCORES

    (study.directory / "cropping.py").write_text("ROWS = 8")
    assert study.run("metrics.csv") == list_trained("plugin-Cropped") | SCORES

    install_version("0.5")
    assert study.run("metrics.csv") == list_trained("plugin-Cropped") | SCORES

    source = packages / "gaitpipe/methods/gei_nn.py"
    source.write_text(source.read_text().replace('mean("gei")', 'mean("gei")[:, -4:]'))
    assert study.run("metrics.csv") == list_trained("gei-nn") | SCORES
    assert study.read_metrics() == study.compute_fresh_metrics()


def test_lost_metadata_reruns_everything(copied_study):
    shutil.rmtree(copied_study.out / ".snakemake")
    assert select_store(copied_study.run("--until", "normalise"), "silhouettes")
