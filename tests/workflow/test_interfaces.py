"""Each way to start the workflow."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from gaitpipe.features.store import FeatureStore
from gaitpipe.study.loading import load_study
from tests.support.command import COMMAND, read_csv, read_rank1_rates, run_gaitpipe

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def run_module(*arguments, **options):
    process = subprocess.run(
        [sys.executable, "-m", *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout + process.stderr


def select_scores(study, method):
    rows = read_csv(study.out / "metrics.csv")
    scores = [list(row.values())[2:] for row in rows if row["method"] == method]
    assert scores, method
    return scores


def test_snakemake_runs_the_demo(tmp_path):
    log = run_module("snakemake", "--cores", 8, "all", "--config", f"out={tmp_path}", cwd=ROOT)
    assert f"The report is {tmp_path / 'report.html'}" in log
    rates, experiments = read_rank1_rates(tmp_path), load_study([], {}).experiments
    listed = {(name, method) for name in experiments for method in experiments[name].methods}
    assert {(name, method) for name, method, _ in rates} == listed
    papers = {"correlation-curves", "gge", "tlpp", "sparse-vtm", "m2lpp-sl", "mkmlpp-sl"}
    assert papers <= {method for _, method in listed}
    assert rates["same-view", "gei-nn", "normal"] > 0.9 > rates["cross-view", "gei-nn", "normal"]
    assert rates["cross-view", "recommended", "coat"] > rates["cross-view", "gei-nn", "coat"]
    assert "ynthetic" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Nothing to be done" in run_gaitpipe("run", "demo", "--out", tmp_path, cwd=ROOT).stderr


def test_snakemake_keeps_labels_and_paths_as_written(study, completed_study):
    study.make_arguments()
    study.path.write_text(study.path.read_text().replace("'03'", "03"))
    options = ["--snakefile", ROOT / "Snakefile", "--configfile", study.path]
    options += ["--config", "out=2.10"]
    run_module("snakemake", "metrics.csv", "--cores", 2, *options, cwd=study.directory)
    assert (study.directory / "2.10/metrics.csv").read_bytes() == completed_study.read_metrics()


def test_the_example_of_a_plugin_method(tmp_path):
    run_gaitpipe("run", ROOT / "examples/own_method/study.yaml", "metrics.csv", cwd=tmp_path)
    output_directory = tmp_path / "results/own-method"
    assert read_rank1_rates(output_directory)["side-view", "upper-body", "normal"] > 0.6
    assert (output_directory / "cache/tuning/side-view/upper-body.json").is_file()


def test_the_example_of_a_module(tmp_path):
    shutil.copy(ROOT / "examples/module/Snakefile", tmp_path)
    settings = "{dataset: {synthetic: {subjects: 2, views: [90]}}, shards: 1}"
    (tmp_path / "small.yaml").write_text(settings)
    run_module("snakemake", "--cores", 2, "--configfile", "small.yaml", cwd=tmp_path)
    assert (tmp_path / "rank1.csv").read_text().count("same-view,gei-nn,") == 3


def test_external_embeddings_score_as_the_method_that_made_them(copied_study):
    study = copied_study
    store = FeatureStore(sorted(study.out.glob("cache/features/default/*.h5")))
    geis = np.array(store.read("gei", np.arange(len(store.ids)))).reshape(len(store.ids), -1)
    np.savez(study.directory / "deep.npz", embeddings=geis, sequences=store.ids)
    study.settings["settings"] = {"deep": {"method": "external", "embeddings": "deep.npz"}}
    study.run("metrics.csv", "--methods", "deep,gei-nn", "--verbose")
    assert "Job stats" in study.process.stderr
    assert select_scores(study, "deep") == select_scores(study, "gei-nn")


def test_each_point_of_a_sweep_scores_as_its_settings_do_alone(copied_study):
    study = copied_study
    study.experiment |= {"methods": ["gei-lda", "gei-nn"], "size": [8, 6]}
    study.settings["settings"] = {"gei-lda": {"components": 1}}
    study.settings["experiments"]["swept"] = {
        "protocol": study.protocol,
        "methods": ["gei-lda", "gei-nn"],
        "sweep": {"components": [1, 3], "features.size": [[8, 6], [4, 4]]},
    }
    study.run("metrics.csv")

    alone = select_scores(study, "gei-lda")
    assert alone == select_scores(study, "gei-lda[features.size=8x6;components=1]")
    assert alone != select_scores(study, "gei-lda[features.size=8x6;components=3]")
    baseline = select_scores(study, "gei-nn")
    assert baseline == select_scores(study, "gei-nn[features.size=8x6]")
    assert baseline != select_scores(study, "gei-nn[features.size=4x4]")


def test_an_installed_wheel_holds_the_workflow_and_the_studies(tmp_path):
    run_module("pip", "install", "--no-deps", "--no-compile", "--target", tmp_path / "site", ROOT)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    log = run_module("gaitpipe", "run", "demo", "--dry-run", cwd=tmp_path, env=environment)
    assert "Writing report.html" in log
    plan = (tmp_path / "results/demo/.snakemake/gaitpipe/plan.json").read_text()
    assert str(tmp_path / "site/gaitpipe/stages") in plan
    assert (tmp_path / "site/gaitpipe/profiles/default/config.yaml").is_file()


def test_slurm_gives_the_same_metrics(study, completed_study):
    wrapper = os.environ.get("GAITPIPE_WITH_SLURM")
    if not wrapper:
        pytest.skip("set GAITPIPE_WITH_SLURM to a script that runs a command on a Slurm cluster")
    arguments = study.make_arguments("metrics.csv", "--profile", "slurm")
    arguments += ["--seconds-between-status-checks", "1"]
    process = subprocess.run(
        ["bash", wrapper, *COMMAND, *arguments], capture_output=True, text=True, timeout=600
    )
    assert process.returncode == 0, process.stderr
    [log] = study.out.glob(".snakemake/log/*")
    assert "has been submitted with SLURM jobid" in log.read_text(encoding="utf-8")
    assert study.read_metrics() == completed_study.read_metrics()
