"""The rules for replacing and deleting files, with placeholder outputs instead of jobs."""

import json
import os
import shutil

import pytest

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.files import write_json, write_text
from gaitpipe.io.output_record import OutputRecord, replace_outputs
from gaitpipe.study.output_directory import delete_unplanned_figures, get_metadata_path
from gaitpipe.study.session import Session
from tests.support.studies import StudyDirectory


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = StudyDirectory.with_geis(tmp_path)
    study.settings["shards"] = 2
    study.settings["experiments"]["second"] = study.experiment
    return study


def start_run(study, is_touch=False, **overrides):
    """Return the plan and the notes. The session, and so its lock, is dropped."""
    session = Session(study.load(**overrides))
    return session.plan, session.start([], is_touch)


def simulate_run(study, extra_names=()):
    plan, _ = start_run(study)
    with replace_outputs(study.out, "test") as staging:
        for name in [*plan["outputs"], *extra_names]:
            write_text(staging / name, name)
    return {*plan["outputs"], *extra_names}


def simulate_version_0_1(study):
    names = simulate_run(study)
    shutil.rmtree(study.out / ".gaitpipe")
    (study.out / "cache/listing/.gaitpipe-owned").unlink()
    write_json(study.out / "cache/written.json", sorted(names))
    write_json(study.out / "cache/epoch.json", "0" * 32)
    write_text(study.out / "cache/masks/shard-2.h5", "of a removed subject")
    for name in [*names, "cache/masks/shard-2.h5"]:
        (study.out / name).chmod(0o644)
        os.utime(study.out / name, (1000.5, 1000.5))
        write_json(get_metadata_path(study.out, name), {"endtime": 1000.5})
    return names


def select_existing(study, names):
    return {name for name in names if (study.out / name).exists()}


@pytest.mark.parametrize(
    "name",
    [
        "report.html",
        "sequences.csv",
        "figures/side-cmc.pdf",
        "cache/listing/index.json",
        "cache/scores/side.json",
        "models",
    ],
)
def test_a_users_file_is_never_replaced(study, name):
    write_text(study.out / name, "mine")
    with pytest.raises(GaitpipeError, match=f"{name} was not written by gaitpipe"):
        start_run(study)
    assert (study.out / name).read_text() == "mine"


def test_an_output_that_the_user_replaced_is_kept(study):
    simulate_run(study)
    (study.out / "tables/second.tex").write_text("mine")
    with pytest.raises(GaitpipeError, match=r"second\.tex is damaged, or was edited"):
        start_run(study)
    shutil.rmtree(study.data / "dmitri")
    _, notes = start_run(study, only="side")
    assert (study.out / "tables/second.tex").read_text() == "mine"
    assert "tables/second.tex was edited" in notes[0]


@pytest.mark.parametrize("overrides", [{"only": "side"}, {"methods": "gei-lda"}])
def test_a_partial_run_keeps_other_outputs(study, overrides):
    names = simulate_run(study, ["figures/side-curves.pdf"])
    plan, _ = start_run(study, **overrides)
    delete_unplanned_figures(study.out, plan)
    assert select_existing(study, names) == names


def test_removing_a_subject_deletes_all_that_it_influenced_and_no_file_of_the_users(study):
    names = simulate_run(study, [f"cache/masks/shard-{index}.h5" for index in range(3)])
    leftovers = {
        f"cache/checkpoints/{'0' * 16}-{'1' * 16}/fit",
        "models/second/.gaitpipe-0.partial/gei-nn.h5",
        "cache/listing/.shard-0.jsonl.12.partial",
        ".gaitpipe/logs/ingest.log",
        ".snakemake/gaitpipe/study-0.json",
        ".snakemake/scripts/tmp0.job.py",
        get_metadata_path(study.out, "models/second/gei-nn.h5"),
    }
    user_names = {"figures/mine.pdf", "cache/masks/mine.h5", "cache/checkpoints/mine/fit"}
    user_names |= {"models/second/.mine.partial", ".snakemake/log/mine.snakemake.log"}
    for name in leftovers | user_names:
        write_text(study.out / name, "text")

    shutil.rmtree(study.data / "dmitri")
    _, notes = start_run(study, only="side")
    [kept_shard] = [
        path.stem
        for path in study.out.glob("cache/listing/shard-*.jsonl")
        if len(path.read_text().splitlines()) == 6
    ]
    stores = {name for name in names if name.endswith(f"/{kept_shard}.h5")}
    assert len(stores) == 3
    assert select_existing(study, names | leftovers | user_names) == stores | user_names
    assert notes == [
        "The data has changed, so other experiments' and methods' results are deleted."
    ]


def test_generated_data_is_deleted_once_the_study_has_data(study):
    settings = study.settings
    study.settings = settings | {"data": None, "dataset": {"synthetic": {"takes": {"nm": 3}}}}
    names = simulate_run(study)
    write_text(study.out / "cache/fetched/walkers.zip", "frames")
    study.settings = settings
    start_run(study)
    assert not select_existing(study, {*names, "cache/fetched"})


def test_touch_keeps_outputs_whose_data_was_only_copied(study):
    names = simulate_run(study)
    os.utime(study.data / "alice/01.png", (0, 0))
    start_run(study, is_touch=True)
    start_run(study)
    assert select_existing(study, names) == names


@pytest.mark.parametrize("has_times", [True, False])
def test_a_directory_of_version_0_1_is_adopted(study, has_times):
    names = simulate_version_0_1(study)
    for name in () if has_times else [*names, "cache/masks/shard-2.h5"]:
        os.utime(study.out / name)
    start_run(study, only="side")
    assert OutputRecord(study.out).list_names() == select_existing(study, names) == names
    assert not (study.out / "cache/masks").exists()
    assert (study.out / "models/second/gei-nn.h5").stat().st_mode & 0o077 == 0


def test_a_file_replaced_in_a_directory_of_version_0_1_is_the_users(study):
    simulate_version_0_1(study)
    (study.out / "metrics.csv").write_text("mine")
    with pytest.raises(GaitpipeError, match=r"metrics\.csv was not written by gaitpipe"):
        start_run(study)


def test_a_subject_is_removed_from_a_directory_of_version_0_1(study):
    names = simulate_version_0_1(study)
    shutil.rmtree(study.data / "dmitri")
    start_run(study, only="side")
    assert not select_existing(study, names)


def test_a_users_files_with_the_names_of_version_0_1s_record_are_kept(study):
    for name in ("epoch", "written"):
        write_json(study.out / f"cache/{name}.json", [name])
    start_run(study)
    assert json.loads((study.out / "cache/written.json").read_text()) == ["written"]
    assert (study.out / "cache/epoch.json").is_file()
