"""What a run keeps, deletes and prints. Finer cases are in tests/study/test_output_directory.py."""

import os
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_a_full_run_prints_its_results_and_later_runs_keep_what_they_do_not_rebuild(copied_study):
    study = copied_study
    study.settings["experiments"]["second"] = study.experiment | {"figures": []}
    study.run()
    assert study.process.stdout.count("gei-nn") == 2
    assert "100%" in study.process.stderr
    assert "Job stats" not in study.process.stderr
    assert study.process.stderr.splitlines()[-1] == f"The report is {study.out / 'report.html'}"
    assert "Job stats" in max(study.out.glob(".snakemake/log/*")).read_text(encoding="utf-8")
    assert "CPU time" in (study.out / ".gaitpipe/logs/report.log").read_text()
    # Snakemake sets the mode of its metadata files itself, inside a private directory.
    paths = [path for path in study.out.rglob("*") if path.parent.name != "metadata"]
    assert not [path for path in paths if path.stat().st_mode & 0o077]

    assert study.run() == set()
    assert "Nothing to be done" in study.process.stderr
    assert "gei-nn" in study.process.stdout

    figures, tables = read_files(study.out / "figures"), read_files(study.out / "tables")
    shutil.rmtree(study.out / "figures")
    written = study.run("--only", "side")
    assert written == {"report.html", "metrics.csv", *(f"figures/{path.name}" for path in figures)}
    assert read_files(study.out / "figures") == figures
    assert read_files(study.out / "tables") == tables

    del study.settings["experiments"]["side"]
    study.run("metrics.csv")
    assert "report" not in study.process.stderr
    assert not [*study.out.glob("figures/side-*"), *study.out.glob("tables/side*")]


def test_a_subject_removed_from_an_archive_is_removed_from_every_output(study):
    def pack_archive():
        return Path(shutil.make_archive(study.directory / "geis", "gztar", study.data))

    archive = pack_archive()
    subjects = {"training_subjects": ["alice", "dmitri"]}
    second = {"protocol": study.protocol | subjects, "methods": ["gei-lda"]}
    study.settings |= {"data": archive.name, "shards": 2}
    study.settings["experiments"]["second"] = second
    study.run("metrics.csv")
    before, status = study.read_metrics(), archive.stat()
    assert any(b"dmitri" in content for content in read_files(study.out).values())

    shutil.rmtree(study.data / "dmitri")
    os.utime(pack_archive(), ns=(status.st_atime_ns, status.st_mtime_ns))
    study.settings["shards"] = 1
    del study.settings["experiments"]["second"]
    study.run("metrics.csv", "--only", "side")
    assert not [path for path, content in read_files(study.out).items() if b"dmitri" in content]
    assert not [*study.out.glob("models/second"), *study.out.rglob("shard-1*")]
    assert before != study.read_metrics() == study.compute_fresh_metrics()


def test_a_run_into_the_working_directory_refuses_to_replace_a_users_file(study):
    (study.directory / "metrics.csv").write_text("mine")
    process = study.run_command("--out", ".", check=False)
    assert process.returncode == 1
    [message] = process.stderr.splitlines()
    assert "metrics.csv was not written by gaitpipe" in message
    assert (study.directory / "metrics.csv").read_text() == "mine"


def test_the_data_is_never_written_to_even_as_the_working_directory_with_no_home(study):
    def get_modification_times():
        return {path: path.stat().st_mtime_ns for path in [study.data, *study.data.rglob("*")]}

    before = get_modification_times()
    study.environment |= {"HOME": os.devnull, "XDG_CACHE_HOME": "", "TMPDIR": str(study.out.parent)}
    study.make_arguments()
    study.directory = study.data
    study.run("--until", "ingest")
    assert (study.out / "sequences.csv").is_file()
    assert not (study.out / "models").exists()

    process = study.run_command("--out", study.data / "out", check=False)
    assert "inside the data" in process.stderr
    assert get_modification_times() == before
