"""Shipped studies on real data, with lower bounds that a broken stage would miss."""

from statistics import mean

import pytest

from tests.support.command import read_csv, read_rank1_rates, run_gaitpipe

pytestmark = pytest.mark.slow


def run_study(study, data, out, *arguments):
    run_gaitpipe(
        "run", study, "metrics.csv", "sequences.csv", "--data", data, "--out", out, *arguments
    )
    return read_rank1_rates(out)


def test_casia_a(real_data, tmp_path):
    options = "--only", "same-view,opposite-direction", "--methods", "gei-nn,recommended"
    rates = run_study("casia-a", real_data / "casia-a.zip", tmp_path, *options)

    def count_hits(experiment, method):
        return round(sum(40 * rates[experiment, method, view] for view in ("00", "45", "90")))

    assert sum(int(row["frames_found"]) for row in read_csv(tmp_path / "sequences.csv")) == 19_135
    assert count_hits("same-view", "gei-nn") >= 108
    assert count_hits("same-view", "recommended") >= 118
    assert count_hits("opposite-direction", "recommended") >= 100


def test_casia_b_geis(real_data, tmp_path):
    options = "--only", "cross-view", "--methods", "gei-nn,sparse-vtm"
    rates = run_study("casia-b-gei", real_data / "casia-b-gei.tar.gz", tmp_path, *options)
    assert 0.4 < rates["cross-view", "gei-nn", "normal"] < 0.45
    assert rates["cross-view", "sparse-vtm", "normal"] > 0.65


def test_usf(real_data, tmp_path):
    rates = run_study("usf", real_data / "usf", tmp_path, "--methods", "tlpp,recommended")
    assert mean(rates["challenge", "tlpp", name] for name in "ABDF") >= 0.4125
    assert mean(rates["challenge", "recommended", name] for name in "ABDF") >= 0.618
