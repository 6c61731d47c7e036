import csv
import io
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest
from PIL import Image

from gaitpipe.datasets.sequences import Frame, SequenceId
from gaitpipe.datasets.synthetic.walks import walk
from gaitpipe.errors import GaitpipeError
from gaitpipe.evaluation.distances import Outcome
from gaitpipe.figures.drawing import draw_figure, write_figure
from gaitpipe.figures.layout import COLUMN_WIDTHS
from gaitpipe.figures.settings import EXPERIMENT_FIGURES, SCORE_FIGURES
from gaitpipe.silhouettes.cleaning import clean
from gaitpipe.silhouettes.precomputed import clean_images
from gaitpipe.stages import figures
from tests.support.outcomes import make_cross_view_outcome, make_trial, write_scores

SPECIAL_LABEL = "_$\\frac$ 步态 <b>\x01"
PRINTED_LABEL = r"_$\frac$ 步态 <b>\x01"
DIAGNOSTICS = {
    "convergence": np.array([3.0, 2.0, 1.5]),
    "loss": np.array([[10, 0.4, 3.0], [20, 0.2, 1.5]]),
    "similarity": np.eye(4, 5),
    "transformed": np.zeros((3, 3, 8, 6)) + np.array([0.9, 0.6, 0.5])[:, None, None],
    "curves": np.arange(156.0).reshape(13, 12),
    "curves-normalised": np.arange(30.0).reshape(10, 3),
    "curves-components": np.arange(48.0).reshape(4, 12),
    "shift-deviation": np.array([[1, 0.1, 0.3], [2, 0.2, 0.4]]),
}


@pytest.fixture(scope="module")
def scores(tmp_path_factory):
    outcomes = [
        make_cross_view_outcome(
            SPECIAL_LABEL, separation=1, point={"atoms": 4}, diagnostics=DIAGNOSTICS
        ),
        make_cross_view_outcome(SPECIAL_LABEL, separation=2, point={"atoms": 8}),
    ]
    path = tmp_path_factory.mktemp("scores") / "test.json"
    return write_scores(path, *outcomes, probe_sets=["coat"])


def write_svg(directory, name, *sources, **options):
    """The text in the figure, and the rows of its CSV."""
    write_figure(name, [directory / "a.svg"], directory / "a.csv", *sources, **options)
    texts = ElementTree.parse(directory / "a.svg").findall(".//{*}text")
    with (directory / "a.csv").open(encoding="utf-8") as file:
        return "\n".join(text.text for text in texts), list(csv.DictReader(file))


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", EXPERIMENT_FIGURES)
def test_each_figure_names_the_method_as_written_and_has_numbers(tmp_path, name, scores, gei_store):
    text, rows = write_svg(tmp_path, name, scores, gei_store, synthetic=True)
    assert PRINTED_LABEL.replace(" ", "") in "".join(text.split())
    assert "Synthetic data" in text
    assert rows[0]["method"].startswith(SPECIAL_LABEL)
    assert None not in [*rows[0], *rows[0].values()]


@pytest.mark.slow
def test_curves_are_drawn_where_their_numbers_say(tmp_path, scores):
    for name in "cmc", "roc", "open-set", "view-difference":
        expected = [list(row.values())[2:4] for row in write_svg(tmp_path, name, scores)[1]]
        points = np.vstack([line.get_xydata() for line in draw_figure(name, scores).axes[0].lines])
        np.testing.assert_allclose(points, np.array(expected, float), atol=1e-6)


def test_a_heat_map_has_a_row_for_each_probe_view(scores):
    cells = scores["results"][0]["sets"]["coat"]["cells"]
    expected = np.reshape([cell[3] for cell in cells], (3, 3)).T
    assert not np.array_equal(expected, expected.T)
    assert np.allclose(draw_figure("views", scores).axes[0].images[0].get_array(), 100 * expected)


def test_per_view_shows_the_views_asked_for(tmp_path, scores):
    text, rows = write_svg(tmp_path, "per-view", scores, probe_views=["090", "54"])
    assert "No probe has the view 54" in text
    assert {row["probe_view"] for row in rows} == {"090"}
    assert text.count("probe view") == 1


def test_confusions_show_the_probe_then_its_wrong_and_true_match(scores, gei_store):
    confusion = scores["results"][0]["confusions"][0]
    probe, wrong = confusion["probe"][0], confusion["wrong"][0]
    tiles = np.hsplit(draw_figure("confusions", scores, gei_store).axes[0].images[0].get_array(), 3)
    assert probe != wrong
    assert [tile.max() for tile in tiles] == [
        40 * int(subject) for subject in (probe, wrong, probe)
    ]


def test_a_set_of_views_is_shown_by_one_of_its_members(tmp_path, gei_store):
    trial = make_trial([[1, 0]], ["001"], ["001", "002"], "000+090", "090+180")
    trial.probes[:, 2], trial.gallery[:, 2] = "05", "01"
    scores = write_scores(tmp_path / "a.json", Outcome("gge", trials=[trial]))
    _, [row] = write_svg(tmp_path, "confusions", scores, gei_store)
    assert (row["probe_view"], row["wrong_subject"]) == ("000+090", "002")


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("outcome", "defined"),
    [
        (
            Outcome("a", trials=[make_trial([[1]], ["a"], ["a"])]),
            {"rank1", "cmc", "views", "per-view"},
        ),
        (Outcome("a", trials=[make_trial([[1]], ["b"], ["a"])]), {"rank1"}),
        (Outcome("a", skipped="it needs frames"), set()),
    ],
    ids=["one person", "unenrolled probe", "no method"],
)
def test_an_undefined_figure_says_why(tmp_path, outcome, defined, gei_store):
    scores = write_scores(tmp_path / "a.json", outcome)
    for name in SCORE_FIGURES:
        text, rows = write_svg(tmp_path, name, scores, gei_store)
        assert bool(rows) == (name in defined) != text.startswith("Nothing to draw: "), name


@pytest.mark.slow
def test_the_data_figures_show_frames_and_cycles_where_there_are_any(
    tmp_path, make_store, gei_store
):
    cleaned = clean(Frame(number, 255 * mask.astype("u1")) for number, mask in enumerate(walk(1)))
    store = make_store({SequenceId("=1+1", "", "1", "090"): cleaned})
    text, rows = write_svg(tmp_path, "cycles", None, store)
    assert f"a cycle in {2 * cleaned.step:.1f} frames" in text
    assert [float(row["signal"]) for row in rows] == pytest.approx(cleaned.signal, abs=1e-6)
    _, rows = write_svg(tmp_path, "silhouettes", None, store)
    assert int(rows[-1]["frame"]) == pytest.approx(2 * cleaned.step, abs=3)
    assert rows[0]["subject"] == "'=1+1"

    for name in "cycles", "silhouettes":
        assert write_svg(tmp_path, name, None, gei_store)[0].endswith("no frames.")
    _, rows = write_svg(tmp_path, "geis", None, gei_store)
    assert [len({row[label] for row in rows}) for label in SequenceId._fields] == [6, 3, 6, 3]


@pytest.mark.slow
def test_the_same_bytes_whatever_the_date_the_users_style_and_the_figures_before(
    tmp_path, monkeypatch
):
    write_scores(tmp_path / "a.json", make_cross_view_outcome(), probe_sets=["bag"])

    def run_stage(directory, names):
        paths = [
            [tmp_path / directory / f"{name}.{suffix}" for name in names]
            for suffix in ("svg", "pdf", "png", "csv")
        ]
        figures.run(*paths, names, {"probe_views": []}, False, tmp_path / "a.json")
        return [by_format[-1].read_bytes() for by_format in paths]

    first = run_stage("first", ["rank1", "views"])
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1000")
    with mpl.rc_context({"font.size": 20, "text.usetex": True, "savefig.transparent": True}):
        assert run_stage("second", ["views"]) == first
    assert b"/Type3" not in first[1]
    assert Image.open(tmp_path / "first/views.png").width > 400


@pytest.mark.slow
@pytest.mark.parametrize(("columns", "font_size"), [(1, 8), (2, 11)])
def test_a_figure_is_whole_at_the_column_width(tmp_path, columns, font_size, gei_store):
    outcomes = [make_cross_view_outcome(name, diagnostics=DIAGNOSTICS) for name in ("a-" * 14, "b")]
    scores = write_scores(tmp_path / "a.json", *outcomes)
    for name in "rank1", "cmc", "views", "confusions", "similarity", "curves":
        figure = draw_figure(name, scores, gei_store, columns=columns, font_size=font_size)
        assert figure.get_figwidth() == pytest.approx(COLUMN_WIDTHS[columns]), name
        assert figure.axes[0].title.get_fontsize() == font_size
        pixels = np.asarray(Image.open(io.BytesIO(figure._repr_png_())).convert("L"))
        assert pixels.min() < 50
        assert min(pixels[[0, -1]].min(), pixels[:, [0, -1]].min()) == 255, name


def test_a_sweep_draws_a_method_without_the_setting_as_a_flat_line(tmp_path):
    points = [make_cross_view_outcome("vtm", separation=n, point={"atoms": n}) for n in (1, 2)]
    scores = write_scores(
        tmp_path / "a.json", make_cross_view_outcome(), *points, probe_sets=["bag"]
    )
    rates = [result["sets"]["bag"]["metrics"]["rank1"]["value"] for result in scores["results"]]
    curve, baseline = draw_figure("sweep", scores).axes[0].lines
    assert curve.get_ydata().tolist() == rates[1:]
    assert baseline.get_ydata().tolist() == [rates[0]] * 2


def test_control_characters_in_sequence_labels_give_well_formed_svg(tmp_path, make_store):
    gei = clean_images([Frame(0, np.pad(np.full((12, 4), 200, np.uint8), 2))])
    store = make_store({SequenceId("a\x0bb", "\x1b", "", "\ufffe"): gei})
    assert write_svg(tmp_path, "geis", None, store)[0] == "a\\x0bb\n\\x1b \\ufffe"


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [("cmk", {}, "Did you mean 'cmc'"), ("cmc", {"columns": 3}, "columns"), ("geis", {}, "store")],
)
def test_a_wrong_argument_is_named(scores, name, settings, message):
    with pytest.raises(GaitpipeError, match=message):
        draw_figure(name, scores, **settings)
