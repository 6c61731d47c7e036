"""After any failure, the same command finishes with the same results."""

import os
import signal
import subprocess
import sys
import time

import pytest

from tests.support.command import COMMAND

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and mounts"),
]

BLOCKING_METHOD = """
import os
import time
from dataclasses import dataclass
from pathlib import Path

from gaitpipe.methods.gei_nn import GeiNearestNeighbour

DIRECTORY = Path(__file__).parent


@dataclass(kw_only=True, eq=False)
class Blocking(GeiNearestNeighbour):
    def learn(self, templates, subjects):
        checkpoint = Path(self.checkpoint_path)
        with (DIRECTORY / "fits").open("a") as file:
            print("resumed" if checkpoint.exists() else "fresh", file=file)
        checkpoint.parent.mkdir(parents=True, exist_ok=True)
        checkpoint.touch()
        (DIRECTORY / "started").touch()
        while not (DIRECTORY / "released").exists():
            time.sleep(0.02)
"""


def start_run(study):
    return subprocess.Popen(
        [*COMMAND, *study.make_arguments("metrics.csv")],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        # A shell's background jobs, such as a test run, inherit an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )


def wait_for_path(process, directory, pattern):
    while not any(directory.glob(pattern)):
        assert process.poll() is None, f"the run ended before {pattern} appeared"
        time.sleep(0.005)


def start_blocked_run(study):
    (study.directory / "blocking.py").write_text(BLOCKING_METHOD)
    study.experiment["methods"] = ["blocking:Blocking"]
    process = start_run(study)
    wait_for_path(process, study.directory, "started")
    return process


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill-9"])
def test_a_run_stopped_at_each_stage_finishes_with_the_same_results(
    study, completed_study, signal_number
):
    for pattern in ("cache/silhouettes/*", "cache/features/*/*", "models/*/*", "cache/scores/*"):
        process = start_run(study)
        wait_for_path(process, study.out, pattern)
        os.killpg(process.pid, signal_number)
        assert process.wait(timeout=60) in (130, -signal.SIGKILL)
        assert not (study.out / "metrics.csv").exists()
    study.run("metrics.csv")
    assert study.read_metrics() == completed_study.read_metrics()
    assert not list(study.out.rglob("*.partial"))


def test_a_live_run_keeps_its_directory_and_a_killed_job_resumes_from_its_checkpoint(copied_study):
    study = copied_study
    process = start_blocked_run(study)
    for arguments in ([], ["--unlock"]):
        refused = study.run_command(*arguments, check=False)
        assert refused.returncode == 1
        assert "Another run is using" in refused.stderr
    study.run_command("--out", study.directory / "other", "--until", "normalise")

    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    (study.directory / "released").touch()
    study.run("metrics.csv")
    assert (study.directory / "fits").read_text().split() == ["fresh", "resumed"]
    assert not list(study.out.glob("cache/checkpoints/*"))


def test_a_job_that_outlives_its_killed_run_does_not_corrupt_the_next(copied_study):
    study = copied_study
    first = start_blocked_run(study)
    first.kill()
    first.wait()

    study.protocol["gallery"]["take"] = "01"
    scripts = set(study.out.glob(".snakemake/scripts/*"))
    second = start_run(study)
    while not set(study.out.glob(".snakemake/scripts/*")) - scripts:
        assert second.poll() is None
        time.sleep(0.02)
    (study.directory / "released").touch()
    assert second.wait(timeout=120) == 0
    assert (study.directory / "fits").read_text().split() == ["fresh", "fresh"]
    assert study.read_metrics() == study.compute_fresh_metrics()


def test_a_full_disk_is_named_and_the_run_finishes_once_there_is_space(study, completed_study):
    if subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
        pytest.skip("cannot mount a small file system")
    study.out.mkdir()
    script = """
        mount -t tmpfs -o size=80k tmpfs out
        for size in 120k 160k 50m; do
            "$@"
            mount -o remount,size=$size out
        done
        "$@" && cp out/metrics.csv .
    """
    arguments = study.make_arguments("metrics.csv")
    process = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, "sh", *COMMAND, *arguments],
        cwd=study.directory,
        capture_output=True,
        text=True,
        check=False,
    )
    assert "The disk is full" in process.stderr
    assert (study.directory / "metrics.csv").read_bytes() == completed_study.read_metrics()


def test_a_damaged_store_is_named_with_the_remedy(copied_study, completed_study):
    study, store = copied_study, copied_study.out / "cache/features/default/shard-0.h5"
    store.write_bytes(store.read_bytes()[:1000])

    process = study.run_command("metrics.csv", check=False)
    assert process.returncode == 1
    [message] = process.stderr.splitlines()
    assert f"{store} is damaged" in message
    assert "Delete it" in message

    store.unlink()
    study.run("metrics.csv", store.relative_to(study.out))
    assert study.read_metrics() == completed_study.read_metrics()


def test_a_forked_job_that_is_killed_is_named(copied_study):
    study = copied_study
    source = "import os, signal\nos.register_at_fork(after_in_child=lambda: signal.raise_signal(9))"
    (study.directory / "sitecustomize.py").write_text(source)
    study.prepend_python_path(study.directory)
    process = study.run_command("metrics.csv", "--methods", "gei-lda", check=False)
    assert process.returncode == 1
    assert "The stage train was killed" in process.stderr


def test_a_failed_job_shows_its_error_and_not_snakemakes(copied_study):
    source = "from gaitpipe.methods.base import Method\n\nclass Broken(Method):\n    embed = None\n"
    (copied_study.directory / "broken.py").write_text(source)
    process = copied_study.run_command("metrics.csv", "--methods", "broken:Broken", check=False)
    assert process.returncode == 1
    assert "TypeError" in process.stderr.splitlines()[-1]
    assert "CalledProcessError" not in process.stderr
    log = copied_study.out / ".gaitpipe/logs/train/side/broken-Broken.log"
    assert str(log) in process.stderr
    assert "TypeError" in log.read_text(encoding="utf-8")
