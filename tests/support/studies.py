"""Small studies that a test can edit, plan in-process and run."""

import os
import shutil

import numpy as np
import yaml
from PIL import Image

from gaitpipe.study.loading import load_study
from tests.support.command import run_gaitpipe, run_gaitpipe_forked

SUBJECTS = ("alice", "bruno", "chandra", "dmitri")


def write_geis(directory):
    """Write three noisy 16x12 GEIs for each subject. Their jobs need no compiled kernel."""
    generator = np.random.default_rng(0)
    for subject in SUBJECTS:
        (directory / subject).mkdir(parents=True)
        mean = generator.uniform(110, 150, (16, 12))
        for take in ("01", "02", "03"):
            gei = np.zeros((16, 12), np.uint8)
            gei[:, 2:-2] = (mean + generator.uniform(-60, 60, mean.shape))[:, 2:-2]
            Image.fromarray(gei).save(directory / subject / f"{take}.png")


class StudyDirectory:
    """A directory with `study.yaml`, written from `settings`, its `data` and its `out`."""

    def __init__(self, directory, dataset):
        self.directory, self.out, self.data = directory, directory / "out", directory / "data"
        self.path = directory / "study.yaml"
        self.environment = {}  # Overrides. With any, the command starts a new interpreter.
        self.protocol = {"gallery": {"take": "01..02"}, "probes": {"normal": {"take": "03"}}}
        self.experiment = {"protocol": self.protocol, "methods": ["gei-nn"], "figures": ["cmc"]}
        self.settings = {
            "data": "data",
            "out": "out",
            "shards": 1,
            "dataset": dataset,
            "experiments": {"side": self.experiment},
        }

    @classmethod
    def with_geis(cls, directory):
        write_geis(directory / "data")
        return cls(directory, {"pattern": "{subject}/{take}.png", "kind": "geis"})

    def load(self, **overrides):
        self.make_arguments()
        return load_study([self.path], overrides)

    def make_arguments(self, *arguments):
        self.path.write_text(yaml.safe_dump(self.settings, sort_keys=False), encoding="utf-8")
        return ["run", str(self.path), *map(str, arguments)]

    def run_command(self, *arguments, check=True):
        arguments = self.make_arguments(*arguments)
        if not self.environment:
            return run_gaitpipe_forked(*arguments, check=check, cwd=self.directory)
        environment = os.environ | self.environment
        return run_gaitpipe(*arguments, check=check, cwd=self.directory, env=environment)

    def run(self, *arguments):
        """Run the study, and return the names of the results and stores that the run wrote."""
        before = self._get_modification_times()
        self.process = self.run_command(*arguments)
        after = self._get_modification_times()
        return {name for name in after if before.get(name) != after[name]}

    def read_metrics(self):
        return (self.out / "metrics.csv").read_bytes()

    def compute_fresh_metrics(self, *arguments):
        """Return the metrics.csv of a run into an empty output directory."""
        directory = self.directory / "fresh"
        shutil.rmtree(directory, ignore_errors=True)
        self.run_command("metrics.csv", "--out", directory, *arguments)
        return (directory / "metrics.csv").read_bytes()

    def prepend_python_path(self, directory):
        entries = [str(directory), *filter(None, [os.environ.get("PYTHONPATH")])]
        self.environment["PYTHONPATH"] = os.pathsep.join(entries)

    def _get_modification_times(self):
        paths = {path.relative_to(self.out).as_posix(): path for path in self.out.rglob("*.*")}
        return {
            name: path.stat().st_mtime_ns
            for name, path in paths.items()
            if path.is_file() and not name.startswith((".", "cache/listing"))
        }
