import re
import shutil
import subprocess

import pytest

from gaitpipe.evaluation.scoring import score_experiment
from gaitpipe.figures.latex import format_table
from tests.support.outcomes import PROBE_SETS, make_cross_view_outcome

VIEWS = [f"{angle:03}" for angle in range(0, 181, 18)]
TEXT_WIDTH = 468  # points: 16.5 cm


@pytest.fixture(scope="module")
def scores():
    outcomes = [
        make_cross_view_outcome("correlation-curves-scaled", 8, VIEWS, 3),
        make_cross_view_outcome('[x] \\y_$&#%{"\x01\x7f', 8, VIEWS, 1),
    ]
    return score_experiment("a\n\\bye", outcomes, PROBE_SETS)


@pytest.fixture(scope="module")
def sweep_scores():
    outcomes = [
        make_cross_view_outcome("vtm", views=["090"], separation=n / 4, point={"patch_size": n})
        for n in range(1, 14)
    ]
    return score_experiment("sweep", [make_cross_view_outcome(views=["090"]), *outcomes], ["bag"])


def parse_rows(table):
    table = re.sub(r"\\(?:textbf|underline)\{(.*?)\}", r"\1", table)
    return [line.removesuffix(r" \\").split(" & ") for line in table.splitlines() if " & " in line]


def get_percent(result, probe_set, metric="rank1"):
    return 100 * result["sets"][probe_set]["metrics"][metric]["value"]


def test_the_summary_has_methods_by_probe_sets_with_their_mean_and_the_gallery(scores):
    table = format_table("summary", scores)
    header, first, _ = parse_rows(table)
    rates = [get_percent(scores["results"][0], name) for name in PROBE_SETS]
    assert header == ["Method", "normal", "bag", "coat", "Mean"]
    assert list(map(float, first[1:])) == pytest.approx([*rates, sum(rates) / 3], abs=0.051)
    assert "Gallery: 8 subjects, 32 templates." in table
    assert r"Chance at rank 1: 12.5\%." in table


def test_the_summary_can_hold_several_metrics(scores):
    _, header, first, _ = parse_rows(format_table("summary", scores, ["rank1", "map"]))
    assert header[1:] == ["Rank-1", "mAP"] * 4
    assert first[4] == f"{get_percent(scores['results'][0], 'bag', 'map'):.1f}"


def test_the_table_by_view_has_eleven_probe_views_and_their_mean(scores):
    header, *rows = parse_rows(format_table("by-view", scores))
    assert header[2:] == [*(rf"{int(view)}$^\circ$" for view in VIEWS), "Mean"]
    assert [row[0] for row in rows] == ["normal", "", "bag", "", "coat", ""]
    for row in rows:
        assert sum(map(float, row[2:-1])) / 11 == pytest.approx(float(row[-1]), abs=0.1)


def test_a_long_sweep_is_split_into_blocks_that_each_hold_the_baseline(sweep_scores):
    rows = parse_rows(format_table("sweep", sweep_scores))
    baseline, *points = (f"{get_percent(result, 'bag'):.1f}" for result in sweep_scores["results"])
    assert [row[2:] for row in rows if row[1] == "vtm"] == [points[:7], points[7:]]
    assert [baseline in row[2] for row in rows if row[1] == "gei-nn"] == [True, True]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_tables_compile_and_fit_the_page(tmp_path, scores, sweep_scores):
    tables = [
        format_table("summary", scores, ["rank1", "rank5", "map", "minp"]),
        format_table("by-view", scores),
        format_table("sweep", sweep_scores),
        format_table("detailed", scores),
    ]
    body = "".join(f"\\sbox0{{{table}}}\\typeout{{width=\\the\\wd0}}\\box0\n" for table in tables)
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "a.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    widths = list(map(float, re.findall(r"width=([\d.]+)pt", log)))
    assert len(widths) == 4
    assert max(widths[:3]) < TEXT_WIDTH
