import re
import runpy
from pathlib import Path

import pytest

from gaitpipe.study import paths
from tests.support.outcomes import make_cross_view_outcome, write_scores

SCRIPT = Path(__file__).parents[2] / "workflow/scripts/results_page.py"
PAGE = """\
<!-- table: {study: s, experiments: e, methods: [strong, "*"], sets: [bag, coat], mean: true} -->
| An outdated row |

Prose stays.

<!-- verdicts:
study: s
experiments: e
claims:
- {claim: A, higher: strong, lower: weak}
- {claim: B, higher: weak, lower: [strong, close]}
- {claim: C, higher: strong, lower: close}
- {claim: D, higher: strong, lower: close, expect: equal}
- {claim: E, higher: weak, published: 90}
-->
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    directory = tmp_path_factory.mktemp("results")
    separations = {"weak": 0.5, "strong": 3, "close": 2.9}
    outcomes = [make_cross_view_outcome(name, 12, separation=n) for name, n in separations.items()]
    return directory, write_scores(directory / "s" / paths.SCORES.format(experiment="e"), *outcomes)


def test_tables_and_verdicts_are_generated_from_the_scores(results):
    rewrite_page, (directory, scores) = runpy.run_path(str(SCRIPT))["rewrite_page"], results
    page = rewrite_page(PAGE, directory)
    assert rewrite_page(page, directory) == page
    assert "outdated" not in page
    assert "\n\nProse stays.\n\n" in page
    rows = {cells[0]: cells[1:] for line in page.splitlines() if (cells := line[2:-2].split(" | "))}
    weak = scores["results"][0]["sets"]
    rates = [100 * weak[name]["metrics"]["rank1"]["value"] for name in ("bag", "coat")]
    printed = [float(re.match(r"[\d.]+", cell)[0]) for cell in rows["`weak`"]]
    assert printed == pytest.approx([*rates, sum(rates) / 2], abs=0.051)
    assert [rows[claim][-1] for claim in "ABCDE"] == [
        "**Held**",
        "**Reversed**",
        "Within the noise",
        "No difference found",
        "**Below it**",
    ]
    assert rows["A"][1] == "< 0.001"


def test_a_pattern_that_matches_no_method_is_an_error(results):
    with pytest.raises(ValueError, match="'stronk' matches none"):
        runpy.run_path(str(SCRIPT))["rewrite_page"](PAGE.replace("strong", "stronk"), results[0])
