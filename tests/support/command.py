"""Running the `gaitpipe` command in a subprocess."""

import csv
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

COMMAND = [sys.executable, "-m", "gaitpipe"]


def run_gaitpipe(*arguments, check=True, **options):
    """Return the completed process, with its standard output and standard error as text."""
    process = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options
    )
    assert process.returncode == 0 or not check, process.stdout + process.stderr
    return process


def run_gaitpipe_forked(*arguments, check=True, cwd="."):
    """Like `run_gaitpipe`, in a fork of a process that has already imported Snakemake."""
    if sys.platform != "linux":
        return run_gaitpipe(*arguments, check=check, cwd=cwd)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["__main__", "gaitpipe.cli.workflow"])
    arguments = list(map(str, arguments))
    with tempfile.TemporaryDirectory() as directory:
        paths = [Path(directory, name) for name in ("stdout", "stderr")]
        child = context.Process(target=_call_main, args=(arguments, cwd, dict(os.environ), paths))
        child.start()
        child.join(timeout=600)
        child.kill()
        stdout, stderr = (path.read_text(encoding="utf-8") for path in paths)
    assert child.exitcode == 0 or not check, stdout + stderr
    return subprocess.CompletedProcess(arguments, child.exitcode, stdout, stderr)


def _call_main(arguments, working_directory, environment, output_paths):
    from gaitpipe.cli.main import main

    os.chdir(working_directory)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate(output_paths, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    sys.exit(main(arguments))


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_rank1_rates(output_directory):
    """Return each rank-1 rate in a run's metrics.csv, by experiment, method and probe set."""
    return {
        (row["experiment"], row["method"], row["probe_set"]): float(row["value"])
        for row in read_csv(output_directory / "metrics.csv")
        if row["metric"] == "rank1" and row["value"]
    }
