"""A whole CASIA-B study beside OpenGait's pretreatment of the same frames, and an up-to-date run.

    python benchmarks/study.py OpenGait/datasets/pretreatment.py --python PYTHON

gaitpipe reads the archive. OpenGait reads a directory, and unpacking it is not counted.
PYTHON is an interpreter with OpenCV and tqdm. It needs about 12 GB of temporary space.
"""

import argparse
import os
import sys
import tempfile
import zipfile
from pathlib import Path

from jobs import print_stages, run_study
from timing import measure_seconds, print_comparison, run_command

from gaitpipe.datasets.synthetic.archive import write_archive
from gaitpipe.datasets.synthetic.settings import Walkers


def compare_studies(options: argparse.Namespace, directory: Path) -> None:
    archive, output_directory = options.archive or directory / "walkers.zip", directory / "gaitpipe"
    if not options.archive:
        write_archive(Walkers(), archive, options.cores)
    arguments = ["casia-b", "--only", "standard-74", "--data", archive, "--out", output_directory]
    arguments += ["--cores", options.cores]
    study_seconds = run_study(arguments)
    print_stages(output_directory)
    gigabytes = sum(path.stat().st_size for path in output_directory.rglob("*")) / 1e9
    print(f"The output directory holds {gigabytes:.1f} GB", flush=True)

    # With no input at all, the rule would run as a job.
    (directory / "Snakefile").write_text("rule all:\n    input: 'Snakefile'\n")
    command = [sys.executable, "-m", "snakemake", "--snakefile", directory / "Snakefile"]
    command += ["--directory", directory, "--cores", options.cores]
    print_comparison(
        "A run with nothing to do",
        min(run_study(arguments) for _ in range(5)),
        "Snakemake on an empty workflow",
        measure_seconds(lambda: run_command(command), 5),
    )

    with zipfile.ZipFile(archive) as frames:
        frames.extractall(directory / "frames")
    os.sync()
    command = [options.python, options.pretreatment, "-n", options.cores, "-l", directory / "log"]
    command += ["-i", directory / "frames", "-o", directory / "opengait"]
    print_comparison(
        f"The whole study on {options.cores} cores",
        study_seconds,
        "OpenGait's pretreatment",
        measure_seconds(lambda: run_command(command), repeats=1),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pretreatment", type=Path, help="OpenGait's datasets/pretreatment.py")
    parser.add_argument("--python", default=sys.executable, help="the interpreter for OpenGait")
    parser.add_argument("--archive", type=Path, help="a zip of CASIA-B's frames, or else synthetic")
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    with tempfile.TemporaryDirectory() as temporary:
        compare_studies(parser.parse_args(), Path(temporary))
