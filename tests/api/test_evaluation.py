import json
import runpy
import shutil
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score

import gaitpipe
from gaitpipe.errors import GaitpipeError
from tests.support.command import run_gaitpipe

pytestmark = pytest.mark.slow

PROTOCOL = {"gallery": {"take": ["1", "2"]}, "probes": {"later": {"take": ["3", "4"]}}}


def test_metrics_equal_the_workflows(dataset, tmp_path):
    methods = ["gei-nn", "gge", "correlation-curves", "recommended"]
    experiments = {"experiment": {"protocol": PROTOCOL, "methods": methods}}
    study = {"dataset": {"layout": "casia-a"}, "experiments": experiments}
    (tmp_path / "study.yaml").write_text(json.dumps(study))
    arguments = "study.yaml", "--data", dataset.path, "--out", "out", "metrics.csv"
    run_gaitpipe("run", *arguments, cwd=tmp_path)
    metrics = gaitpipe.evaluate(dataset, methods, PROTOCOL).metrics
    pd.testing.assert_frame_equal(metrics, pd.read_csv(tmp_path / "out/metrics.csv"))


def test_estimators_are_labelled_by_class_and_left_unfitted(dataset):
    estimator = PCA(3)
    result = gaitpipe.evaluate(dataset, [estimator, PCA(4), gaitpipe.create("gei-nn")], PROTOCOL)
    assert set(result.metrics["method"]) == {"PCA-1", "PCA-2", "GeiNearestNeighbour"}
    assert not hasattr(estimator, "components_")
    assert isinstance(result.plot("rank1"), Figure)


def test_unusable_probe_counts_as_a_miss(dataset):
    result = gaitpipe.evaluate(dataset, "gei-nn", PROTOCOL | {"probes": {"take": 4}})
    row = result.metrics.set_index("metric").loc["rank1"]
    assert (row["value"], row["probes"], row["failed"]) == (pytest.approx(2 / 3), 3, 1)
    assert "66.7" in repr(result)


def test_default_protocol_holds_out_later_takes(dataset):
    protocol = gaitpipe.evaluate(dataset, "gei-nn").protocol
    assert protocol.gallery.take == ("1", "2")


def test_unsuitable_method_is_an_error(dataset):
    with pytest.raises(GaitpipeError, match=r"svd-vtm cannot run: .*views"):
        gaitpipe.evaluate(dataset, "svd-vtm", PROTOCOL)


def test_templates_serve_cross_validation(dataset):
    method, subjects = gaitpipe.create("gei-nn"), dataset.labels["subject"]
    assert cross_val_score(method, dataset.templates, subjects, cv=3).min() == 1


def test_notebook_example_goes_from_an_archive_to_a_cmc_curve(
    data_directory, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    shutil.make_archive("casia-a", "zip", data_directory)
    variables = runpy.run_path(Path(__file__).parents[2] / "examples/notebook/archive_to_cmc.py")
    assert variables["result"].metrics["method"].nunique() == 3
    assert Path("cmc.png").read_bytes().startswith(b"\x89PNG")
