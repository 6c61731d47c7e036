"""Time `gaitpipe run --until ingest` beside OpenGait's pretreatment, as whole processes.

    python benchmarks/ingest.py casia-a.zip OpenGait/datasets/pretreatment.py

Both read one directory of copies of CASIA-A, from the page cache. The first gaitpipe run starts
with an empty numba cache, as after installing. OpenGait needs OpenCV and tqdm.
"""

import argparse
import csv
import os
import shutil
import sys
import tempfile
import zipfile
from itertools import cycle
from pathlib import Path, PurePosixPath

from timing import measure_seconds, run_command


def write_copies(archive: Path, directory: Path, min_frame_count: int) -> int:
    """Copy subjects under new names until there are enough frames. Return the frame count."""
    subjects: dict[str, dict[str, bytes]] = {}
    with zipfile.ZipFile(archive) as source:
        for name in sorted(source.namelist()):
            if name.endswith(".png"):
                subject, sequence, frame = PurePosixPath(name).parts[-3:]
                subjects.setdefault(subject, {})[f"{sequence}/{frame}"] = source.read(name)
    if not subjects:
        sys.exit(f"{archive} holds no PNG files.")
    frame_count = 0
    for index, (subject, files) in enumerate(cycle(subjects.items())):
        if frame_count >= min_frame_count:
            break
        for name, content in files.items():
            path = directory / f"{subject}{index}" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        frame_count += len(files)
    return frame_count


def time_command(command: list[object], data: Path, **environment: str) -> float:
    """Return a command's wall time, with `data` in the page cache and no writes pending."""
    os.sync()
    for path in data.rglob("*.png"):
        path.read_bytes()
    return measure_seconds(lambda: run_command(command, **environment), 1)


def compare_ingests(options: argparse.Namespace, directory: Path) -> None:
    data = directory / "data"
    frame_count = write_copies(options.archive, data, options.frames)
    executable = shutil.which("gaitpipe", path=Path(sys.executable).parent) or "gaitpipe"

    def time_gaitpipe(name: str) -> float:
        command = [executable, "run", "casia-a", "--until", "ingest", "--cores", options.cores]
        command += ["--data", data, "--out", directory / name]
        seconds = time_command(command, data, NUMBA_CACHE_DIR=str(directory / "numba"))
        with (directory / name / "sequences.csv").open(encoding="utf-8") as table:
            read_count = sum(int(row["frames_found"]) for row in csv.DictReader(table))
        if read_count != frame_count:
            sys.exit(f"gaitpipe read {read_count:,} of the {frame_count:,} frames.")
        return seconds

    def time_opengait(name: str) -> float:
        command = [options.python, options.pretreatment, "-n", options.cores]
        return time_command(
            [*command, "-i", data, "-o", directory / name, "-l", directory / "log"], data
        )

    cold = time_gaitpipe("cold")
    # The runs alternate, so that a slow period of the machine affects both.
    pairs = [
        (time_gaitpipe(f"warm-{index}"), time_opengait(f"opengait-{index}"))
        for index in range(options.repeats)
    ]
    print(f"Ingest of {frame_count:,} frames on {options.cores} cores")
    print("Runs:", ", ".join(f"{first:.1f} s beside {second:.1f} s" for first, second in pairs))
    warm, peer = map(min, zip(*pairs, strict=True))
    for name, seconds in ("OpenGait", peer), ("gaitpipe, warm", warm), ("gaitpipe, cold", cold):
        microseconds = 1e6 * seconds * options.cores / frame_count
        print(
            f"{name}: {seconds:.1f} s, {microseconds:.0f} µs per frame and core, "
            f"{peer / seconds:.2f}× OpenGait's speed"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("archive", type=Path, help="CASIA-A as a zip of PNG files")
    parser.add_argument("pretreatment", type=Path, help="OpenGait's datasets/pretreatment.py")
    parser.add_argument("--python", default=sys.executable, help="the interpreter for OpenGait")
    parser.add_argument("--frames", type=int, default=150_000, help="the minimum frame count")
    parser.add_argument("--cores", type=int, default=os.process_cpu_count())
    parser.add_argument("--repeats", type=int, default=2)
    with tempfile.TemporaryDirectory() as temporary_directory:
        compare_ingests(parser.parse_args(), Path(temporary_directory))
