import base64
import re
from html.parser import HTMLParser

import pytest

from gaitpipe.evaluation.distances import Outcome
from gaitpipe.io.files import write_csv, write_json
from gaitpipe.silhouettes.records import SequenceRecord
from gaitpipe.stages import report
from tests.support.outcomes import make_cross_view_outcome, make_trial, write_scores

MARKUP = '<script>"步态"</script>'
TUNED = {
    "settings": [{"atoms": atoms, "weights": "/home/ann/my models/w.pt"} for atoms in (4, 8)],
    "tuning": [
        [{"settings": {"atoms": 4}, "score": first}, {"settings": {"atoms": 8}, "score": second}]
        for first, second in ((0.9, 0.7), (0.4, 0.5))
    ],
    "uses_synthetic_prior": True,
}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self.text += " " * (tag in ("td", "th", "br"))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    experiments = {
        "a/b": [
            make_cross_view_outcome(MARKUP, 12, separation=0.5),
            make_cross_view_outcome("strong", 12, separation=3, **TUNED),
            make_cross_view_outcome(
                "close", 12, separation=2.8, seconds={"training": 1234.5, "matching": 0.5}
            ),
        ],
        "alone": [
            Outcome(
                "strong",
                trials=[make_trial([[1]], ["a"], ["a"])],
                seconds=make_cross_view_outcome().seconds,
            )
        ],
        "sweep": [
            make_cross_view_outcome("vtm\x07", 12, separation=n, point={"atoms": n}) for n in (1, 3)
        ],
        "none": [Outcome("tlpp", skipped="it needs two half cycles")],
    }
    scores = [directory / f"{name.replace('/', '-')}.json" for name in experiments]
    for path, (name, outcomes) in zip(scores, experiments.items(), strict=True):
        write_scores(path, *outcomes, experiment=name)
    figures = [directory / "a-b-open-set.png", directory / "data-geis.png"]
    for path in figures:
        path.with_suffix(".svg").write_text(path.stem)
    records = [
        SequenceRecord("001", "nm", "01", "090", 80, 70, 2, "ok", "7 blank; 3 unreadable"),
        SequenceRecord(
            MARKUP, "nm", "01", "090", 9, 4, 0, "short", "shorter than a gait cycle; 5 blank"
        ),
    ]
    write_csv(directory / "sequences.csv", SequenceRecord._fields, records)
    skipped_files = [{"reason": "not an image", "count": 12, "examples": [f"x/{MARKUP}.txt"]}]
    write_json(directory / "index.json", {"skipped": skipped_files})
    experiment = {"description": MARKUP, "protocol": {"probes": {"normal": {}, "umbrella": {}}}}
    study = {
        "name": MARKUP,
        "description": MARKUP,
        "data": None,
        "out": "/home/ann/results",
        "method_folders": ["C:\\Users\\ann\\methods"],
        "dataset": {"synthetic": {"subjects": 12}},
        "experiments": dict.fromkeys(experiments, experiment),
    }
    skipped = [{"experiment": "a/b", "method": "svd-vtm", "reason": "it needs two views"}]
    skipped.insert(0, {**skipped[0], "reason": "it cannot read /home/ann/my data/a.npz: a/b"})
    files = [directory / name for name in ("sequences.csv", "index.json", "report.html")]
    report.run(scores, figures, *files, study, skipped, {"numpy": "2.1"})
    return Page(files[-1].read_text(encoding="utf-8"))


def test_users_text_stays_text(page):
    assert "script" not in dict(page.tags)
    assert f"{MARKUP} nm 01 090 4 of 9 short" in page.text
    assert f"not an image 12 x/{MARKUP}.txt" in page.text


def test_the_page_holds_no_absolute_path(page):
    assert not re.search(r"\bann\b", page.text)
    assert "out: results" in page.text


def test_the_page_holds_its_figures_and_links_only_to_itself(page):
    sources = [attributes["src"].split(",") for _, attributes in page.tags if "src" in attributes]
    assert [base64.b64decode(content) for _, content in sources] == [b"a-b-open-set", b"data-geis"]
    targets = {f"#{attributes['id']}" for _, attributes in page.tags if "id" in attributes}
    assert {attributes["href"] for _, attributes in page.tags if "href" in attributes} == targets


@pytest.mark.parametrize(
    "expected",
    [
        "The walkers are synthetic.",
        "normal 144 probes 12 subjects",
        "They are no fair test of strong",
        "Gallery: 12 subjects, 48 templates. Chance at rank 1: 8.3%.",
        "atoms = 4 0.650 1 of 2 fits atoms = 8 0.600 1 of 2 fits",
        r"vtm\x07[atoms=3] has the highest rank-1 of the sweep. That was picked on the probes",
        "it cannot read a.npz: a/b",
        "0 1,234 0.50",
        "normal: strong has the best rank-1. The difference is within the noise for close.",
        "EER is left empty for all: no probe has a distance to another subject",
        "The data has no probes for umbrella.",
        "a/b svd-vtm it needs two views none tlpp it needs two half cycles",
        "strong atoms = 4 / 8 (tuned), weights = w.pt",
        "1 of 2 sequences are usable. 74 of 89 frames were kept",
        "blank 2 12 unreadable 1 3",
        "numpy 2.1",
    ],
)
def test_the_page_contains(page, expected):
    assert expected in page.text
