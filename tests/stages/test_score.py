import csv
import re

import numpy as np
import pytest

from gaitpipe.errors import GaitpipeError
from gaitpipe.evaluation.distances import Outcome
from gaitpipe.evaluation.scores import list_probe_sets
from gaitpipe.stages import metrics, score
from tests.support.outcomes import make_cross_view_outcome, make_trial, write_scores


def test_metrics_csv_is_sorted_with_its_denominators_and_empty_where_undefined(tmp_path):
    trial = make_trial([[0, 1], [0, 1], [np.nan] * 2], list("abb"), list("ab"))
    paths = [tmp_path / "z.json", tmp_path / "a.json"]
    write_scores(paths[0], Outcome("=sum", trials=[trial]), experiment="z")
    write_scores(
        paths[1],
        make_cross_view_outcome("m", point={"atoms": 4}),
        make_cross_view_outcome("k"),
        experiment="a, b",
    )
    metrics.run(paths, tmp_path / "metrics.csv")

    header, *lines = (tmp_path / "metrics.csv").read_text().splitlines()
    assert header == "experiment,method,probe_set,metric,value,ci_low,ci_high,probes,failed"
    rows = list(csv.reader(lines))
    assert rows == sorted(rows)
    assert {row[1] for row in rows} == {"k", "m[atoms=4]", "'=sum"}
    last = {row[3]: row[4:] for row in rows if row[0] == "z"}
    assert [last["rank1"][0], *last["rank1"][3:]] == ["0.333333", "3", "1"]
    assert last["tar_at_far_0.01"] == ["", "", "", "3", "1"]


def test_a_method_that_ran_nowhere_is_an_error(tmp_path):
    write_scores(
        tmp_path / "a.json", make_cross_view_outcome(), Outcome("tlpp", skipped="it needs frames")
    )
    with pytest.raises(
        GaitpipeError, match="tlpp can run none of the experiments: it needs frames"
    ):
        metrics.run([tmp_path / "a.json"], tmp_path / "metrics.csv")


def test_probe_sets_keep_the_order_of_the_protocol(tmp_path):
    scores = write_scores(
        tmp_path / "a.json", make_cross_view_outcome(), probe_sets=["coat", "absent", "bag"]
    )
    assert list_probe_sets(scores) == ["coat", "bag"]


def test_the_table_marks_the_best_and_those_within_the_noise_of_it(tmp_path):
    separations = {"poor": 0.5, "best": 3, "close": 2.8}
    outcomes = [
        make_cross_view_outcome(name, 12, separation=separation)
        for name, separation in separations.items()
    ]
    scores = write_scores(tmp_path / "a.json", *outcomes, probe_sets=["normal"])
    assert scores["standings"]["normal"] == ["", "best", "tied"]
    rank1 = [result["sets"]["normal"]["metrics"]["rank1"]["value"] for result in scores["results"]]
    table = (tmp_path / "a.tex").read_text()
    assert f"poor & {100 * rank1[0]:.1f} " in table
    assert rf"best & \textbf{{{100 * rank1[1]:.1f}}}" in table
    assert rf"close & \underline{{{100 * rank1[2]:.1f}}}" in table


def test_equal_results_are_all_best(tmp_path):
    outcomes = [make_cross_view_outcome(subject_count=12, separation=n) for n in (3, 3, 0.5)]
    scores = write_scores(tmp_path / "a.json", *outcomes)
    assert scores["standings"]["bag"] == scores["mean_standings"] == ["best", "best", ""]


def test_names_stay_text_in_latex(tmp_path):
    write_scores(
        tmp_path / "a.json", make_cross_view_outcome(r"\input{x} 5% a_b & $"), experiment="a\n\\bye"
    )
    comment, _, *lines = (tmp_path / "a.tex").read_text().splitlines()
    assert comment.startswith(r"% a \textbackslash{}bye")
    rows = [re.split(r"(?<!\\)&", line) for line in lines if "input" in line]
    assert [len(row) for row in rows] == [7] * 3
    assert rows[0][1].strip() == r"\textbackslash{}input\{x\} 5\% a\_b \& \$"


def test_damaged_distances_are_named(tmp_path):
    write_scores(tmp_path / "a.json", outcome := make_cross_view_outcome())
    write_scores(tmp_path / "b.json", outcome)
    content = bytearray((tmp_path / "a.h5").read_bytes())
    content[content.index(outcome.trials[1].distances[0].tobytes())] ^= 1
    (tmp_path / "a.h5").write_bytes(content)
    with pytest.raises(GaitpipeError, match=r"a\.h5 is damaged"):
        score.run(
            [tmp_path / name for name in ("b.h5", "a.h5", "b.h5")],
            tmp_path / "a.json",
            tmp_path / "a.tex",
            "test",
            "ignore",
        )
