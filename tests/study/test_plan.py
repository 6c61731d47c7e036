import pytest

from gaitpipe.errors import GaitpipeError
from gaitpipe.silhouettes.video import weights
from gaitpipe.study.loading import load_study
from gaitpipe.study.plan import prepare_plan
from tests.support.studies import StudyDirectory

DEMANDING_METHOD = """
from dataclasses import dataclass

from gaitpipe.methods.base import Method


@dataclass(kw_only=True, eq=False)
class Demanding(Method):
    needs = frozenset({"opengait_silhouettes"})
    width: int = 1

    def get_resources(self):
        return {"threads": 3, "gpu": 1, "mem_mb": 1000 * self.width}
"""


@pytest.fixture
def study(tmp_path):
    study = StudyDirectory(tmp_path, {"synthetic": {"subjects": 4, "takes": {"nm": 3}}})
    del study.settings["data"]
    return study


@pytest.mark.slow
@pytest.mark.parametrize("name", ["casia-b", "ou-isir-a", "ou-isir-b"])
def test_every_experiment_finds_its_sequences_in_the_datasets_layout(name, tmp_path):
    settings = {"study": name, "out": str(tmp_path), "dataset": {"synthetic": {"layout": name}}}
    study = load_study([], settings)
    plan = prepare_plan(study)
    assert list(plan["experiments"]) == list(study.experiments)
    assert not plan["skipped"]
    assert not plan["notes"]


def test_a_method_is_skipped_where_it_cannot_run(tmp_path):
    plan = prepare_plan(load_study([], {"out": str(tmp_path), "methods": "svd-vtm"}))
    assert list(plan["experiments"]) == ["cross-view"]
    assert any("same-view skips svd-vtm: it needs two or more" in note for note in plan["notes"])


def test_settings_and_figures_that_have_no_effect_are_named(study):
    study.experiment["figures"] = ["cmc", "convergence"]
    study.settings |= {"settings": {"gge": {}}, "segmentation": {"segmenter": "background"}}
    notes = " ".join(prepare_plan(study.load())["notes"])
    assert all(word in notes for word in ("convergence", "gge", "segmentation"))


def test_a_method_without_the_swept_parameter_is_a_flat_baseline(study):
    study.experiment |= {"methods": ["gei-nn", "gei-lda"], "sweep": {"ridge": [1, "1.0", 2]}}
    runs = prepare_plan(study.load())["experiments"]["side"]["runs"]
    assert [run["method"]["sweep"] for run in runs.values()] == [{}, {"ridge": [1, 2]}]
    with pytest.raises(
        GaitpipeError, match="gei-nn cannot run in this study: the experiment sweeps"
    ):
        prepare_plan(study.load(methods="gei-nn"))


def test_a_preprocessing_sweep_has_a_store_for_each_value_and_shares_the_default(study):
    study.experiment["sweep"] = {"cleaning": {"mirror": [True, False]}}
    plan = prepare_plan(study.load())
    first, second = plan["experiments"]["side"]["runs"].values()
    assert first["store"] == plan["summary_store"] == "features/default"
    assert second["method"]["point"] == {"cleaning.mirror": False}
    source = plan["features"][second["store"]]["source"]
    mirrors = {name: store["settings"]["mirror"] for name, store in plan["silhouettes"].items()}
    assert mirrors == {"silhouettes": True, source: False}


def test_a_methods_needs_and_resources_reach_the_plan(study):
    (study.directory / "demanding.py").write_text(DEMANDING_METHOD)
    study.experiment |= {"methods": ["demanding:Demanding"], "sweep": {"width": [2, 1]}}
    plan = prepare_plan(study.load())
    [run] = plan["experiments"]["side"]["runs"].values()
    assert run["resources"] == {"threads": 3, "gpu": 1, "mem_mb": 2000}
    assert plan["silhouettes"]["silhouettes"]["settings"]["opengait_frames"]


def test_the_segmenters_model_is_in_a_reused_plan(study, monkeypatch):
    download = {"url": "http://localhost/videos.zip"}
    study.settings["dataset"] = {"layout": "kth", "downloads": [download]}
    for digest in ("first", "second"):
        monkeypatch.setattr(weights, "get_model_digest", lambda digest=digest: digest)
        assert prepare_plan(study.load())["masks"]["masks"]["model"] == digest


def test_experiments_whose_outputs_collide_are_refused(study):
    study.settings["experiments"]["side-summary"] = study.experiment
    with pytest.raises(GaitpipeError, match=r"both write tables/side-summary\.tex"):
        prepare_plan(study.load())


def test_a_plotted_view_that_the_data_lacks_is_named(tmp_path):
    experiment = {
        "protocol": {"gallery": {"take": "01"}, "probes": {"normal": {"take": "02"}}},
        "methods": ["gei-nn"],
        "figures": ["per-view"],
        "plots": {"probe_views": ["090", "91"]},
    }
    dataset = {"synthetic": {"subjects": 2, "takes": {"nm": 2}}}
    settings = {"dataset": dataset, "out": str(tmp_path), "experiments": {"e": experiment}}
    notes = prepare_plan(load_study([], settings))["notes"]
    assert "e leaves out plots.probe_views that the data lacks: 91." in notes
