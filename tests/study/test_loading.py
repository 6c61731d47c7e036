import pytest

from gaitpipe.errors import GaitpipeError
from gaitpipe.study.loading import find_study, load_study
from gaitpipe.study.plan import prepare_plan
from gaitpipe.study.shipped import list_shipped_studies

STUDY = """\
description: Café
dataset:
  synthetic: {subjects: 8, views: [090], takes: {nm: 3}}
experiments:
  side:
    protocol:
      gallery: {subject: [007, 008], view: 090, take: 01}
      probes:
        normal: {take: 02}
    methods: [gei-nn]
"""
BASE_STUDY = """\
dataset: {manifest: files.csv}
settings:
  deep: {method: external, embeddings: deep.npz}
  gge: {kernel: projection}
  mine: {method: "based_plugin:Mine"}
experiments:
  side:
    protocol: {partition: split.json, gallery: {take: 01}, probes: {normal: {take: 02}}}
"""
ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(
    f"a{level + 1}: &a{level + 1} [{', '.join([f'*a{level}'] * 9)}]\n" for level in range(12)
)


@pytest.fixture
def load_text(tmp_path):
    def load_text(text=STUDY, encoding="utf-8", **overrides):
        (tmp_path / "mine.yaml").write_bytes(text.encode(encoding))
        return load_study([tmp_path / "mine.yaml"], {"out": str(tmp_path / "out"), **overrides})

    return load_text


def test_labels_stay_as_written(load_text):
    gallery = load_text().experiments["side"].protocol.gallery
    assert (gallery.subject, gallery.view, gallery.take) == (("007", "008"), ("090",), ("01",))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_the_same_study(load_text, encoding):
    assert load_text(STUDY.replace("\n", "\r\n"), encoding) == load_text()


def test_a_legacy_code_page_is_not_guessed(load_text):
    with pytest.raises(GaitpipeError, match=r"line 1, is not valid UTF-8\. Save the file as UTF-8"):
        load_text(STUDY, "cp1252")


def test_accents_in_utf8_are_kept(load_text):
    accents = "Taë Lîbô-Maçfübî " * 6 + "!"
    assert load_text(STUDY.replace("Café", accents)).description == accents


def test_no_break_spaces_are_spaces(load_text):
    assert load_text(STUDY.replace(" ", "\xa0").replace("\n", "\xa0\n")) == load_text()


def test_a_study_inherits_only_from_the_base_that_it_names(load_text):
    assert list(load_text().experiments) == ["side"]
    derived = load_text("study: casia-c\nfeatures: {size: [128, 88]}\n")
    assert (derived.name, derived.features.size) == ("mine", (128, 88))
    assert "covariates" in derived.experiments
    assert "same-view" not in derived.experiments


def test_null_resets_a_setting_of_the_base(load_text):
    dataset = load_text("study: casia-c\ndataset: {layout: null, pattern: '{subject}/*'}").dataset
    assert (dataset.layout, dataset.pattern) == (None, "{subject}/*")


def test_a_list_of_merge_keys_prefers_the_first(load_text):
    text = "cleaning: {<<: [{mirror: false}, {mirror: true, drop_outliers: false}]}\n"
    cleaning = load_text(STUDY + text).cleaning
    assert (cleaning.mirror, cleaning.drop_outliers) == (False, False)


def test_an_experiments_plots_override_the_studys(load_text):
    text = STUDY + "    plots: {columns: 1}\nplots: {columns: 2, probe_views: [090]}\n"
    plots = load_text(text).experiments["side"].plots
    assert (plots.columns, plots.probe_views) == (1, ("090",))


def test_a_path_is_resolved_beside_the_file_that_states_it(load_text, tmp_path):
    base = tmp_path / "base"
    for directory in (base, tmp_path):
        (directory / "masks").mkdir(parents=True)
        for name in ("files.csv", "deep.npz", "split.json", "based_plugin.py", "projection"):
            (directory / name).touch()
    (base / "base.yaml").write_text(BASE_STUDY)

    study = load_text("study: base/base.yaml\ndata: masks\n")
    assert study.data == tmp_path / "masks"
    assert study.dataset.manifest == str(base / "files.csv")
    assert study.experiments["side"].protocol.partition == base / "split.json"
    assert study.settings["deep"].model_extra == {"embeddings": str(base / "deep.npz")}
    assert study.settings["gge"].model_extra == {"kernel": "projection"}
    assert study.method_folders[:2] == (base, tmp_path)


def test_a_manifest_in_the_working_directory_is_found(load_text, tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/files.csv").touch()
    monkeypatch.chdir(tmp_path / "work")
    study = load_text("study: casia-c\ndataset: {layout: null, manifest: files.csv}")
    assert study.dataset.manifest == str(tmp_path / "work/files.csv")


def test_a_shipped_studys_partition_is_found_beside_the_data(tmp_path):
    (tmp_path / "masks").mkdir()
    (tmp_path / "Gait3D.json").touch()
    study = load_study([find_study("gait3d")], {"data": str(tmp_path / "masks")})
    partitions = {experiment.protocol.partition for experiment in study.experiments.values()}
    assert partitions == {tmp_path / "Gait3D.json"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("protocol:", "protocl:", "Did you mean 'protocol'"),
        ("gei-nn", "gei-nm", "Did you mean 'gei-nn'"),
        ("gei-nn", "gei-nn, 'ggx-*'", r"'ggx-\*' matches no method"),
        ("gei-nn", "*-nn", "Put a pattern in quotes"),
        ("gei-nn", "nowhere:Mine", "cannot be imported"),
        ("gei-nn", "svd-vtm", "svd-vtm cannot run in this study: it needs two or more views"),
        ("take: 02", "take: 01", "both a probe and in the gallery"),
        ("take: 02", "take: 2", "'2'"),
        ("take: 02", "take: 02, 03", "line 9: the key '03' has no value.*brackets"),
        ("take: 02", "condition: bg, cl", "the key 'cl' has no value"),
        ("take: 02", "view:090", "the key 'view:090' has no value.*view: 090"),
        ("take: 02", "take: 02, condition: ", "the key 'condition' has no value"),
        ("take: 02", "take: 02, condition: !bg ", "reads '!bg' as a tag"),
        (" {take: 02}", "", "the key 'normal' has no value"),
        ("[gei-nn]", "[gei-nn]\ncleaning: {mirror:false}", "'mirror:false' has no value"),
        ("[gei-nn]", "[gei-nn]\ncleaning: {mirorr: null}", "Did you mean 'mirror'"),
        ("[gei-nn]", "[gei-lda]\nsettings: {gei-lda: {ridge: 0,3}}", "the key '3' has no value"),
        ("[gei-nn]", "[gge]\nsettings: {gge: {kernal: projection}}", "Did you mean 'kernel'"),
        ("[gei-nn]", "[gge]\nsettings: {gge: {dimension: -1}}", "dimension is '-1'"),
        ("[gei-nn]", "[gei-nn]\n    figures: [cmcc]", "Did you mean 'cmc'"),
        ("[gei-nn]", "[gei-nn, gei-lda]\n    sweep: {rigde: [1]}", "Did you mean 'ridge'"),
        ("[gei-nn]", "[gei-nn]\n    sweep: {features.siz: [1]}", "Did you mean 'features.size'"),
        ("[gei-nn]", "[gei-nn]\n    sweep: {features.size: [32, 22]}", "features.size is '32'"),
        ("[gei-nn]", "[gei-nn]\n    sweep: {segmentation.segmenter: person}", "has no effect"),
        ("[gei-nn]", "[gei-nn]\nfeatures: {custom: {a: 'nowhere:f'}}", "cannot be imported"),
        ("[gei-nn]", "[gei-nn]\nonly: sdie", "Did you mean 'side'"),
        ("[gei-nn]", "[gei-nn]\nonly: side, x*", r"no experiment 'x\*'"),
        ("[gei-nn]", "[gei-nn]\ndata: missing", "does not exist"),
        ("[gei-nn]", "[gei-nn]\ndata: ''", "data is empty"),
        ("  side:", "\tside:", "line 5: YAML does not allow a tab"),
        ("dataset:", "description: again\ndataset:", "'description' is given twice"),
        ("Café", "[" * 50, "nested past the limit"),
        ("Café", "x\n" + ALIAS_BOMB, "expand past the limit"),
        ("Café", "x" * 2_000_000, "larger than the limit"),
    ],
    ids=lambda text: text[:40],
)
def test_a_mistake_is_named_before_any_job(load_text, old, new, message):
    with pytest.raises(GaitpipeError, match=message):
        prepare_plan(load_text(STUDY.replace(old, new)))


@pytest.mark.parametrize("name", list_shipped_studies())
def test_a_shipped_study_is_valid(name):
    assert load_study([find_study(name)], {}).name == name
