import pickle
from itertools import product

import numpy as np
import pytest
import yaml

from gaitpipe.cli.main import main
from gaitpipe.datasets.discovery.study_template import draft_experiments
from gaitpipe.datasets.discovery.summary import summarise_dataset
from gaitpipe.datasets.layouts import load_layouts
from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.errors import GaitpipeError
from gaitpipe.evaluation.protocols import Protocol
from gaitpipe.evaluation.trials import make_splits
from tests.support.datasets import (
    add_prefix,
    encode_image,
    encode_npy,
    encode_pages,
    make_casia_b_files,
    make_mask,
    make_mask_files,
    make_zip,
    write_data,
)

STACK = np.stack([make_mask(name) for name in "abc"])
GEI = np.where(STACK[0], np.random.default_rng(0).integers(256, size=(24, 40)), 0).astype("u1")
MASK_CONTENT = {"pkl": pickle.dumps(STACK), "tif": encode_pages(STACK), "npy": encode_npy(STACK)}
MASK_CONTENT |= dict.fromkeys(["png", "bmp", "mp4", "mov", "avi", "flv"], encode_image(STACK[0]))
GEI_CONTENT = {"png": encode_image(GEI), "npy": encode_npy(GEI / 255)}
SUBJECTS = ["ann", "bob", "cy", "di", "ed"]


def make_files(paths, has_geis=False):
    return {path: (GEI_CONTENT if has_geis else MASK_CONTENT)[path[-3:]] for path in paths}


def make_ids(subject=SUBJECTS, condition=("",), take=("",), view=("",)):
    return sorted(map(SequenceId._make, product(subject, condition, take, view)))


def summarise_files(tmp_path, files):
    return summarise_dataset(write_data(tmp_path, make_zip(files)))


@pytest.mark.parametrize("name", sorted(set(load_layouts()) - {"usf", "videos", "opengait"}))
def test_a_published_layout_is_detected(tmp_path, name):
    layout = load_layouts()[name]
    files = add_prefix("wrapped/", make_files([layout.example], layout.kind == "geis"))
    assert summarise_files(tmp_path, files).dataset.layout == name


@pytest.mark.parametrize(
    ("layout", "paths"),
    [
        ("grew", ["00001/01/79XJefi8/79XJefi8.pkl", "probe/03/etaGVnWf/etaGVnWf.pkl"]),
        ("casia-b", ["001/nm-01/090/0_heatmap.pkl", "001/nm-01/090/1_sil.pkl"]),
        ("gait3d", [f"0001/camid0_videoid2/seq0/{name}-seq0.pkl" for name in ("sils", "smpls")]),
        ("ccpg", [f"000/U0_D0/01_0/01_0-{name}.pkl" for name in ("aligned-sils", "sils", "rgbs")]),
        ("sustech1k", ["0000/00-nm/000/000.pkl"]),
        ("opengait", ["ann/coat/left/0_heatmap.pkl", "ann/coat/left/1_sil.pkl"]),
    ],
)
def test_a_store_is_detected_and_its_other_files_are_listed(tmp_path, layout, paths):
    summary = summarise_files(tmp_path, make_files(paths))
    assert summary.dataset.layout == layout
    assert [id.subject for id in summary.ids] == [paths[0].partition("/")[0]]
    assert summary.skipped.counts.total() == len(paths) - 1


NUMBERS = ["001", "002", "003", "004", "005"]
# Each path template, and the labels to fill it with. A `split` holds three or two of the subjects.
TEMPLATES = {
    "{subject}/{take}/{frame}.png": {"take": "12"},
    "my set/{subject}/{take}/img_{frame}.png": {"take": ["2024-01-05", "2024-02-05", "2024-01-06"]},
    "{subject}/{subject}_{take}/{frame}.bmp": {"take": ["walk1", "walk2"]},
    "{subject}/{condition}_{take}/masks/{frame}.png": {"condition": "ab", "take": "12"},
    "{subject}/{condition}{take}/{frame}.png": {"condition": ["normal", "bag"], "take": "12"},
    "{view}/{subject}/{take}/{frame}.png": {"view": ["0", "45", "90"], "take": "12"},
    "{condition}/{subject}/{take}/{frame}.png": {"condition": ["gym", "hall"], "take": "12"},
    "{subject}/{view}/{take}/{frame}.png": {"view": ["cam_1", "cam_2"], "take": ["t1", "t2"]},
    "{subject}/{condition}/{take}/{view}/{frame}.png": {
        "subject": ["p01", "p02", "p03"],
        "condition": ["shoes", "barefoot"],
        "take": "12",
        "view": ["front", "side"],
    },
    "{subject}/{take}/f{frame}.png": {"subject": ["jo_li", "jo_wu", "al_ng"], "take": "ab"},
    "{subject}/{take}/g{frame}.png": {"subject": ["ann", "bob"], "take": "123456"},
    "{subject}_{take}/{frame}.png": {"take": "12"},
    "{subject}/{take}_{frame}.png": {"take": ["walk1", "walk2"]},
    "{subject}-{take}-{frame}.png": {"take": ["01", "02"]},
    "{subject}/nm-{take}/{frame:03}.png": {"take": ["01", "02"]},
    "{subject}/{take}.mp4": {"take": ["monday", "friday"]},
    "{subject}_{take}.mov": {"take": "12"},
    "{subject} {take}.flv": {"take": "12"},
    "{subject}_{take}.avi": {"subject": ["ann_lee", "bob", "cy_de_wit"], "take": "12"},
    "{take}_{subject}.mp4": {"take": ["monday", "friday"]},
    "{subject}/{take}.mov": {"subject": ["ann", "bob"], "take": [f"IMG_441{n}" for n in "12345"]},
    "{take}_{subject}.mov": {"take": ["2024-01-05", "2024-01-06", "2024-02-05"]},
    "{take}/{subject}.mp4": {"take": ["2024-01-05", "2024-01-06"]},
    "{take}/{subject}-{frame}.png": {"subject": NUMBERS, "take": ["01", "02"]},
    "{subject}/{take}.tif": {"take": "12"},
    "{subject}/{take}.npy": {"take": "12"},
    "{subject}/{take}/sils.pkl": {"take": "12"},
    "geis/{subject}/{take}_{view}.png": {"take": "12", "view": ["000", "090"]},
    "geis/{subject}/{take}.npy": {"take": "12"},
    "{split}/{subject}/{take}/{frame}.png": {"take": "12"},
    "{split}/{subject}/{take}/{take}.pkl": {"take": "12"},
    "{split}/{subject}_{take}_{frame}.png": {"subject": NUMBERS, "take": ["01", "02"]},
    "{split}/{subject}_{take}.mp4": {"take": "12"},
    "geis/{split}/{subject}_{condition}_{take}.png": {"condition": ["nm", "bg"], "take": "12"},
    "{condition}/{subject}/{take}/x{frame}.png": {"condition": ["gallery", "query"], "take": "12"},
    "{view}/{take}/{subject}_{frame}.png": {"view": ["cam1", "cam2"], "take": ["day1", "day2"]},
    "{split}/{condition}-{take}/{view}/{subject}-{frame}.png": {
        "subject": NUMBERS,
        "condition": ["bg", "cl"],
        "take": ["01", "02"],
        "view": ["000", "090"],
    },
}


@pytest.mark.parametrize("splits", [("dev", "holdout"), ("seen", "unseen"), ("train", "held-out")])
def test_a_split_is_not_inferred_as_the_subject(tmp_path, splits):
    paths = [
        f"{splits[subject > 'b']}/{subject}/w{take}/{frame}.png"
        for subject in "abcde"
        for take in (1, 2)
        for frame in (8, 9, 10)
    ]
    assert {id.subject for id in summarise_files(tmp_path, make_files(paths)).ids} == set("abcde")


@pytest.mark.parametrize("template", TEMPLATES)
def test_labels_are_inferred_from_paths(tmp_path, template):
    ids = make_ids(**TEMPLATES[template])
    splits = dict(zip(sorted({id.subject for id in ids}), ["train", "val"] * 3, strict=False))
    paths = [
        template.format(**id._asdict(), frame=frame, split=splits[id.subject])
        for id in ids
        for frame in (8, 9, 10)
    ]
    files = make_files(paths, "geis" in template) | make_files(["logo.png"])
    expected = [id._replace(take=f"nm-{id.take}") if "nm-" in template else id for id in ids]
    assert summarise_files(tmp_path, files).ids == expected


def test_directories_that_only_number_the_sequences_are_not_subjects(tmp_path):
    ids = make_ids(take="12")
    paths = [
        f"{1000 + index}/{id.subject}_{id.take}_{frame}.png"
        for index, id in enumerate(ids)
        for frame in range(3)
    ]
    assert [id.subject for id in summarise_files(tmp_path, make_files(paths)).ids] == [
        id.subject for id in ids
    ]


def test_subjects_with_one_sequence_each_are_still_the_subjects(tmp_path):
    files = make_files(["S040_T2_L.mp4", "S041_T3_R.mp4", "S042_T2_L.mp4"])
    assert [id.subject for id in summarise_files(tmp_path, files).ids] == ["S040", "S041", "S042"]


def test_two_crossed_levels_of_names_are_ambiguous(tmp_path):
    files = make_files(f"{a}/{b}.mp4" for a in ("kitchen", "garden") for b in SUBJECTS[:3])
    with pytest.raises(GaitpipeError, match="unclear who the subjects are"):
        summarise_files(tmp_path, files)


def test_an_ambiguous_subject_level_is_refused_with_both_patterns(tmp_path):
    groups = {"north": SUBJECTS[:3], "south": SUBJECTS[3:]}
    paths = [f"{g}/{s}/{t}/{n}.png" for g in groups for s in groups[g] for t in "12" for n in "123"]
    with pytest.raises(GaitpipeError) as error:
        summarise_files(tmp_path, make_files(paths))
    assert "'{subject}/{condition}/{take}/*' for north, south" in str(error.value)
    assert "'{subject}/{take}/*' for ann, bob, cy" in str(error.value)


@pytest.mark.parametrize(
    "ids",
    [
        make_ids(take="12"),
        make_ids(condition=["bg", "nm"]),
        make_ids(view=["0", "90"]),
        make_ids(condition=["bg", "nm"], take="123", view=["0", "90"])[3:],
        [SequenceId(name, "", name + take, "") for name in SUBJECTS for take in "12"],
        [SequenceId(name, name + take, "", "") for name in SUBJECTS for take in "12"],
        [SequenceId(name, "", take, take) for name in SUBJECTS for take in "12"],
        [SequenceId(name, "", "", name + view) for name in SUBJECTS for view in "12"],
    ],
)
def test_a_drafted_protocol_probes_every_subject(ids):
    for experiment in draft_experiments(ids).values():
        splits = make_splits(Protocol(**experiment["protocol"]), ids)
        assert {ids[row].subject for split in splits for (row,) in split.probes} == set(SUBJECTS)


def test_the_summary_shows_labels_and_faults(tmp_path, capsys):
    files = make_casia_b_files(frame_count=20) | make_mask_files(["004/nm-01/090/1.png"])
    files |= {"a\x1b[2J.txt": b"", "001/nm-01/090/001-nm-01-090-001.png": b""}
    del files["002/nm-01/090/002-nm-01-090-005.png"]
    assert main(["inspect", str(write_data(tmp_path, make_zip(files)))]) == 0
    output = capsys.readouterr().out
    for text in (
        "Subjects    4: 001, 002, 003, 004",
        "Views       1: 090",
        "zero bytes (1): 001/nm-01/090/001-nm-01-090-001.png",
        "gaps in the numbering (1): 002 nm 01 090",
        "which most have (1): 004",
        "another type of file (1): a\\x1b[2J.txt",
    ):
        assert text in output


def test_the_study_records_the_encoding_and_the_manifests_location(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_data(tmp_path, make_mask_files(["a/1.png", "b/1.png"]), "disk/data")
    (tmp_path / "m.csv").write_text("path,subject,take\na,Иванов,1\nb,Иванов,2", "cp1251")
    options = ["--manifest", "m.csv", "--encoding", "cp1251", "--write-study", "s.yaml"]
    assert main(["inspect", "disk/data", *options]) == 0
    assert "Subjects    1: Иванов" in capsys.readouterr().out
    dataset = yaml.safe_load((tmp_path / "s.yaml").read_bytes())["dataset"]
    assert dataset == {"manifest": str(tmp_path / "m.csv"), "encoding": "cp1251"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--write-study", "mine.yaml"], "exists already"),
        (["--write-study", "data/study.yaml"], "inside the data"),
        (["--layout", "casia"], "Did you mean"),
        (["--encoding", "ansii"], "Unknown encoding 'ansii'"),
        (["--pattern", "{subject}/{_}/{_}/*-01-090-*", "--write-study", "s.yaml"], "one sequence"),
    ],
)
def test_a_mistake_is_reported_and_writes_nothing(
    tmp_path, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(tmp_path)
    write_data(tmp_path, make_casia_b_files())
    (tmp_path / "mine.yaml").write_text("mine")
    assert main(["inspect", "data", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.rglob("*.yaml")] == ["mine"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "layout", "sequence_count"),
    [
        ("casia-a.zip", "casia-a", 240),
        ("casia-b-gei.tar.gz", "casia-b-gei", 2190),
        ("casia-b-one-subject.tar.gz", "casia-b", 33),
        ("casia-c-30.tar.gz", "casia-c", 276),
        ("kth", "kth", 29),
        ("usf", "usf", 444),
    ],
)
def test_real_data_is_detected(real_data, name, layout, sequence_count):
    summary = summarise_dataset(real_data / name)
    assert (summary.dataset.layout, len(summary.ids)) == (layout, sequence_count)
