from dataclasses import dataclass
from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.errors import UnsupportedDataError
from gaitpipe.evaluation import embeddings, matching
from gaitpipe.evaluation.distances import open_outcomes, write_outcomes
from gaitpipe.evaluation.experiment import evaluate_methods
from gaitpipe.evaluation.protocols import Protocol
from gaitpipe.evaluation.scoring import score_outcome
from gaitpipe.features.sources import FeatureArrays
from gaitpipe.methods.base import Method
from gaitpipe.methods.registry import create

IDS = [
    SequenceId(f"{subject:02}", "", take, view)
    for subject, take, view in product(range(60), "01", ("000", "045", "090"))
]
PROTOCOL = Protocol(
    gallery={"take": "0"}, probes={"all": {"take": "1"}}, views="different", rank_by="template"
)
LEVELS = np.random.default_rng(0).integers(256, size=(len(IDS), 1, 4, 3), dtype=np.uint8)
USABLE = np.arange(len(IDS)) % 17 != 3


def evaluate(method, scale=255, protocol=PROTOCOL):
    source = FeatureArrays({"gei": LEVELS.astype(np.float32) / scale})
    [outcome] = evaluate_methods(source, IDS, USABLE, protocol, {"method": method})
    return outcome


def test_the_callers_method_is_left_unfitted():
    method = create("gei-nn")
    outcome = evaluate(method)
    assert not method.is_fitted
    assert [trial.gallery_view for trial in outcome.trials] == ["000", "045", "090"]


def test_a_method_that_does_not_suit_the_data_is_skipped():
    @dataclass(kw_only=True, eq=False)
    class Unsuitable(Method):
        def learn(self, templates, subjects):
            raise UnsupportedDataError("it needs frames")

    outcome = evaluate(Unsuitable())
    assert (outcome.skipped, list(outcome.trials)) == ("it needs frames", [])


@pytest.mark.parametrize("scale", [255, 300], ids=["8-bit", "float"])
def test_a_file_of_embeddings_is_smaller_and_gives_the_same_distances(tmp_path, monkeypatch, scale):
    protocol = Protocol(**PROTOCOL.model_dump() | {"training": {"take": "0"}})
    monkeypatch.setattr(embeddings, "PROBES_PER_BLOCK", 64)
    expected = evaluate(create("gei-nn"), scale, protocol)
    monkeypatch.setattr(matching, "MIN_DEFERRED_BYTES", 0)
    write_outcomes(tmp_path / "matrices.h5", [expected], {})
    write_outcomes(tmp_path / "embeddings.h5", [evaluate(create("gei-nn"), scale, protocol)], {})
    sizes = [(tmp_path / name).stat().st_size for name in ("embeddings.h5", "matrices.h5")]
    assert sizes[0] < 0.6 * sizes[1]

    with open_outcomes(tmp_path / "embeddings.h5") as [outcome]:
        for trial, reference in zip(outcome.trials, expected.trials, strict=True):
            assert trial.distances.shape == reference.distances.shape
            assert trial.rank_by == "template"
            for key in np.s_[:], 7, -1, np.s_[60:70, 2:5], np.s_[3, 4], [99, 1], np.s_[:, 2], ():
                np.testing.assert_array_equal(trial.distances[key], reference.distances[key])
        assert score_outcome(outcome)["sets"] == score_outcome(expected)["sets"]
        distances = np.asarray(outcome.trials[0].distances)
    geis = np.where(USABLE[:, None], LEVELS.reshape(len(IDS), -1) / scale, np.nan)
    probes = [sequence.take == "1" for sequence in IDS]
    np.testing.assert_allclose(distances, cdist(geis[probes], geis[::6]), atol=1e-5)
