"""Time each feature through each interface, on two sizes of input, on the first run and warm.

    python benchmarks/interfaces.py [--baseline CHECKOUT] [--only TEXT]

It prints the table of docs/performance.md. Every input is synthetic, and every figure is a whole
process. A first run starts with an empty numba cache, as after installing; a warm run has that
cache, but none of the first run's results. CHECKOUT is another version of gaitpipe, timed warm.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from gaitpipe import Gallery
from gaitpipe.datasets.synthetic.archive import write_archive
from gaitpipe.datasets.synthetic.settings import Walkers
from gaitpipe.datasets.synthetic.walks import walk

sys.path.append(str(Path(__file__).parents[1]))
from tests.support.footage import render_frames, save_images, save_video

# The subjects of the dataset, the people in the gallery, and the passes in the video.
SIZES = {"small": (4, 5, 1), "large": (40, 60, 4)}
PROTOCOL = {"gallery": {"take": "01..04"}, "probes": {"normal": {"take": "05..06"}}}
SNAKEMAKE = "-m snakemake --snakefile SNAKEFILE --cores all --configfile study.yaml"
LOAD = "gaitpipe.load_dataset('../data.zip', cache_directory='cache')"
GALLERY = "from gaitpipe.gallery import Gallery; Gallery('gallery.db')"
# The feature, its interface, and Python's arguments or, for the library, a script.
TASKS = [
    ("Ingest", "Snakemake", f"{SNAKEMAKE} --until ingest"),
    ("Ingest", "command", "-m gaitpipe run study.yaml --until ingest"),
    ("Ingest", "library", f"import gaitpipe; {LOAD}"),
    ("Study", "Snakemake", SNAKEMAKE),
    ("Study", "command", "-m gaitpipe run study.yaml"),
    ("Study", "library", f"import gaitpipe; gaitpipe.evaluate({LOAD}, protocol={PROTOCOL}).plot()"),
    ("`inspect`", "command", "-m gaitpipe inspect ../data.zip"),
    ("`enroll`", "command", "-m gaitpipe enroll gallery.db new ../masks"),
    ("`identify`", "command", "-m gaitpipe identify gallery.db ../masks"),
    ("`identify`", "library", f"{GALLERY}.identify('../masks')"),
    ("`forget`", "command", "-m gaitpipe forget gallery.db 1"),
    ("`silhouettes`", "command", "-m gaitpipe silhouettes ../walk.mp4 --out masks"),
    ("`track`", "command", "-m gaitpipe track ../walk.mp4 --gallery gallery.db --out tracks"),
    ("`embed`", "library", "import gaitpipe; gaitpipe.embed('../masks')"),
]


def write_inputs(subject_count, person_count, pass_count):
    write_archive(Walkers(subjects=subject_count, views=[90], takes={"nm": 6}), Path("data.zip"), 2)
    save_images(Path("masks"), walk(999))
    masks = np.concatenate([walk(999, take=take) > 0 for take in range(1, pass_count + 1)])
    save_video(Path("walk.mp4"), render_frames(masks))
    people = {str(n): [str(save_images(Path(f"people/{n}"), walk(n)))] for n in range(person_count)}
    Path("people.json").write_text(json.dumps(people))
    Gallery("current.db").enroll_many(people)


def run_python(arguments, **environment):
    """Return the wall time of a process, or None if it fails."""
    start, command = time.perf_counter(), [sys.executable, *arguments]
    process = subprocess.run(command, capture_output=True, env=os.environ | environment)
    return None if process.returncode else time.perf_counter() - start


def time_task(interface, task, checkout, gallery, **environment):
    study = {"data": "../data.zip", "dataset": {"layout": "casia-b"}}
    task = task.replace("SNAKEFILE", shlex.quote(str(checkout / "workflow/Snakefile")))
    with TemporaryDirectory(dir=Path.cwd()) as directory, chdir(directory):
        experiments = {"side": {"protocol": PROTOCOL}}
        Path("study.yaml").write_text(json.dumps(study | {"experiments": experiments}))
        shutil.copy(Path("..", gallery), "gallery.db")
        arguments = ["-c", task] if interface == "library" else shlex.split(task)
        return run_python(arguments, PYTHONPATH=str(checkout), **environment)


def time_tasks(tasks, baseline):
    """Yield each task's cells: the first run, the warm run, and the speed against the baseline."""
    checkout = Path(__file__).resolve().parents[1]
    if baseline:
        script = f"import json; {GALLERY}.enroll_many(json.load(open('people.json')))"
        run_python(["-c", script], PYTHONPATH=str(baseline))
    for _, interface, task in tasks:
        with TemporaryDirectory() as cache:
            first, warm = (
                time_task(interface, task, checkout, "current.db", NUMBA_CACHE_DIR=cache)
                for _ in range(2)
            )
        if first is None or warm is None:
            sys.exit(f"This failed: {task}")
        reference = baseline and time_task(interface, task, baseline, "gallery.db")
        yield [f"{first:.1f}", f"{warm:.1f}", f"{reference / warm:.1f}×" if reference else ""]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", type=lambda text: Path(text).resolve())
    parser.add_argument("--only", default="", help="time the features whose name contains this")
    options = parser.parse_args()
    tasks = [task for task in TASKS if options.only in task[0]]
    header, rows = ["Feature", "Interface"], [list(task[:2]) for task in tasks]
    for size, counts in SIZES.items():
        header += [f"{size.capitalize()}: first", "warm", "speed-up"]
        with TemporaryDirectory() as directory, chdir(directory):
            write_inputs(*counts)
            for row, cells in zip(rows, time_tasks(tasks, options.baseline), strict=True):
                row += cells
                print(size, *row[:2], *cells, file=sys.stderr)
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(row)} |")
