"""The gallery's speed and error rates.

python benchmarks/identify.py speed [PEOPLE]      identify and forget, from a cold process
python benchmarks/identify.py synthetic [PEOPLE]  error rates among many synthetic walkers
python benchmarks/identify.py errors RESULTS      error rates on real data

RESULTS holds casia-a/, casia-c/ and kth/, the output directories of those studies. Only people who
did not set the calibration's constants are scored.
"""

import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import batched, pairwise, product
from pathlib import Path

import numpy as np
from PIL import Image
from timing import measure_seconds, run_command

from gaitpipe.datasets.synthetic.walks import walk
from gaitpipe.evaluation.intervals import estimate_rates
from gaitpipe.features.templates import Templates
from gaitpipe.gallery import Gallery
from gaitpipe.gallery.answers import IDENTIFY_FAR, VERIFY_FAR
from gaitpipe.gallery.connection import open_database
from gaitpipe.gallery.decisions import Search
from gaitpipe.gallery.enrolment import add_clips, pack_clip
from gaitpipe.gallery.model import load_gallery_model, resolve_method
from gaitpipe.gallery.signatures import compute_signatures
from gaitpipe.gallery.walkers import group_passes
from gaitpipe.io.video_errors import VideoError
from gaitpipe.silhouettes.cleaning import clean
from gaitpipe.silhouettes.quality import select_identifiable
from gaitpipe.silhouettes.store import read_silhouettes

LAST_DEVELOPMENT_SUBJECTS = {"casia-a": "", "casia-c": "030", "kth": "person05"}
FIRST_SYNTHETIC_SUBJECT = 100_000
SYNTHETIC_PROBE_COUNT = 300  # Of enrolled people, and again of impostors.
SIDE, OBLIQUE, FRONT = "00", "45", "90"  # CASIA-A's views.


class Tally:
    """Outcomes by row and column, with intervals from a bootstrap over subjects."""

    def __init__(self):
        self.counts = defaultdict(lambda: defaultdict(lambda: defaultdict(Counter)))

    def add(self, row, column, subject, happened):
        self.counts[row][column][subject][bool(happened)] += 1

    def print(self):
        for row, columns in self.counts.items():
            print(row)
            for column, subjects in sorted(columns.items()):
                hits = np.array([[counts[True]] for counts in subjects.values()])
                totals = np.array([[counts.total()] for counts in subjects.values()])
                [(rate, low, high)] = 100 * estimate_rates(hits, totals)
                print(f"  {column}: {rate:.1f}% ({low:.0f} to {high:.0f}) of {totals.sum()}")


class Trials:
    """Galleries of clips in memory, whose keys are (subject, condition, take, view)."""

    def __init__(self, clips, directory):
        self.clips, self.path, self.tally = clips, Path(directory, "trial.db"), Tally()
        self.rows = {key: row for row, key in enumerate(clips)}
        self.templates = Templates.from_sequences(list(clips.values()))  # It caches features.
        self.signatures = compute_signatures(list(clips.values()))
        self.rng = np.random.default_rng(0)

    def select(self, subjects, conditions=None, takes=None, views=None):
        choices = subjects, conditions, takes, views
        return [
            key
            for key in self.clips
            if all(c is None or label in c for label, c in zip(key, choices, strict=True))
        ]

    def draw_groups(self, subjects, size, count):
        """Draw groups that use every subject about equally often."""
        groups = []
        while len(groups) < count:
            order = self.rng.permutation(subjects).tolist()
            groups += [group for group in batched(order, size, strict=False) if len(group) == size]
        return groups[:count]

    def run(self, title, enrolled, probe_sets, method=None):
        self.path.unlink(missing_ok=True)
        model, refusals = enroll_clips(
            self.path, {key: self.clips[key] for key in enrolled}, method
        )
        for key, is_refused in zip(enrolled, refusals, strict=True):
            self.tally.add("Enrolment of new people", "refused", key[0], is_refused)
        search = Search(model, IDENTIFY_FAR)
        for label, keys in probe_sets.items():
            keys = [key for key in keys if key not in enrolled]
            rows = np.array([self.rows[key] for key in keys], int)
            embeddings = model.method.compute_embeddings(self.templates[rows])
            for (subject, *_), probe in zip(
                keys, search.compare(embeddings, self.signatures[rows]), strict=True
            ):
                match, [best], _ = search.decide(probe)
                if subject in model.names:
                    self.tally.add(title, f"ranked first, {label}", subject, best.name == subject)
                    self.tally.add(title, f"named, {label}", subject, match == subject)
                    self.tally.add(title, "misnamed", subject, match not in (None, subject))
                else:
                    self.tally.add(title, "impostors named", subject, match)
                claim = enrolled[-1][0]
                if subject == claim or subject not in model.names:
                    column = f"accepted, {label}" if subject == claim else "impostors accepted"
                    accepted = Search(model, VERIFY_FAR, claim=claim).decide(probe)[0]
                    self.tally.add(f"verify, {method or 'recommended'}", column, subject, accepted)


def enroll_clips(path, clips, method=None):
    """Enrol every clip, and return the model and whether each would need `force`."""
    with open_database(path, "create") as database:
        entries = [("", key[0], pack_clip(passes)) for key, passes in clips.items()]
        results = add_clips(database, entries, force=True)
        database.write_catalogue()
        model = load_gallery_model(database, method and resolve_method(method))
    return model, [result.conflicts_with for result in results]


def make_synthetic_clips(indices, take):
    subjects = (FIRST_SYNTHETIC_SUBJECT + index for index in indices)
    return {
        (str(subject), "", take, ""): [clean(enumerate(walk(subject, take=take, frames=58)))]
        for subject in subjects
    }


def measure_speed(directory, person_count=500):
    path, masks = Path(directory, "people.db"), Path(directory, "masks")
    enroll_clips(path, make_synthetic_clips(range(person_count), 1))
    masks.mkdir()
    for number, mask in enumerate(walk(FIRST_SYNTHETIC_SUBJECT, take=2)):
        Image.fromarray(mask).save(masks / f"{number}.png")

    def time_command(*arguments, repeats=1):
        return measure_seconds(
            lambda: run_command([sys.executable, "-m", "gaitpipe", *arguments]), repeats
        )

    imports = measure_seconds(
        lambda: run_command([sys.executable, "-c", "import h5py, numba, pydantic"]), 5
    )
    print(f"{person_count} people, {path.stat().st_size / 1e6:.0f} MB")
    print(f"identify: {time_command('identify', path, masks, repeats=5):.2f} s")
    print(f"importing h5py, Numba and pydantic alone: {imports:.2f} s")
    with open_database(path, "read") as database:
        training_names = {clips[0].name for clips in database.select_training_clips()}
    for person in {p.name in training_names: p for p in Gallery(path).people()}.values():
        copy = shutil.copy(path, Path(directory, "copy.db"))
        role = "a training person" if person.name in training_names else "another person"
        print(f"forget, {role}: {time_command('forget', copy, person.name):.2f} s")
        print(f"  the next identify: {time_command('identify', copy, masks):.2f} s")


def measure_synthetic_errors(directory, person_count=1000):
    enrolled = make_synthetic_clips(range(person_count), 1)
    indices = range(
        max(person_count - SYNTHETIC_PROBE_COUNT, 0), person_count + SYNTHETIC_PROBE_COUNT
    )
    probes = make_synthetic_clips(indices, 2)
    trials = Trials(enrolled | probes, directory)
    trials.run(f"{person_count} synthetic walkers", list(enrolled), {"same camera": list(probes)})
    trials.tally.print()


def read_clips(study_directory, last_development_subject):
    clips = {}
    for path in sorted(study_directory.glob("cache/silhouettes/*.h5")):
        for result in read_silhouettes(path):
            if result.record.subject > last_development_subject and result.passes:
                try:
                    clips[tuple(result.record[:4])] = select_identifiable(result.passes)
                except VideoError:
                    print("Unusable:", *result.record[:4])
    return dict(sorted(clips.items()))


def measure_real_errors(directory, results):
    studies = [read_clips(Path(results, n), last) for n, last in LAST_DEVELOPMENT_SUBJECTS.items()]
    a, c, kth = (sorted({key[0] for key in clips}) for clips in studies)
    trials = Trials({key: passes for clips in studies for key, passes in clips.items()}, directory)
    select, draw_groups, run = trials.select, trials.draw_groups, trials.run
    c_probes = {
        "same camera": select(c, ["fn"], ["02", "03"]),
        "other speed or a bag": select(c, ["fs", "fq", "fb"], ["00"]),
    }
    for size, count in (1, 12), (2, 6), (5, 9), (15, 3), (30, 2):
        for group in draw_groups(c, size, count):
            run(f"CASIA-C, {size} enrolled", select(group, ["fn"], ["00"]), c_probes)
    for method, size in product(("pretrained", "gei-nn", "gei-lda"), (5, 15)):
        for group in draw_groups(c, size, 45 // size):
            run(f"CASIA-C, {method}", select(group, ["fn"], ["00"]), c_probes, method)
    for view, (size, count) in product((SIDE, OBLIQUE, FRONT), ((1, 4), (5, 4), (10, 2))):
        probes = {
            "same camera": select(a, None, ["3"], [view]),
            "opposite direction": select(a, None, ["2", "4"], [view]),
        }
        for group in draw_groups(a, size, count):
            run(f"CASIA-A, {size} enrolled", select(group, None, ["1"], [view]), probes)
    for view in OBLIQUE, FRONT:
        for *group, last in draw_groups(a, 5, 8):
            enrolled = select(group, None, ["1"], [SIDE]) + select([last], None, ["1"], [view])
            probes = {"same camera": select(set(a) - set(group), None, ["1", "3"], [view])}
            run("Four from the side, one from another angle", enrolled, probes)
    cameras = [
        (c, {"conditions": ["fn"], "takes": ["00"]}, c_probes["same camera"]),
        (a, {"takes": ["1"], "views": [SIDE]}, select(a, None, ["1", "3"], [SIDE])),
        (kth, {"conditions": ["d1"]}, select(kth, ["d1"])),
    ]
    for (majority, labels, _), (minority, minority_labels, keys) in product(cameras, repeat=2):
        for group in draw_groups(majority, 4, 3) if majority is not minority else ():
            enrolled = select(group, **labels) + select(
                draw_groups(minority, 1, 1)[0], **minority_labels
            )
            run("Four from one camera, one from another", enrolled, {"same camera": keys})
    kth_probes = {"indoors": select(kth, ["d4"]), "other clothes": select(kth, ["d3"])}
    for excluded in [None, *kth]:
        group = set(kth) - {excluded}
        run(f"KTH, {len(group)} enrolled outdoors", select(group, ["d1"]), kth_probes)
    measure_grouping(trials, a, c, kth)
    trials.tally.print()


def measure_grouping(trials, a, c, kth):
    """Count how often two clips in a row are taken for two people."""

    def record(title, *keys):
        passes = [sequence for key in keys for sequence in trials.clips.get(key, ())]
        passes = [
            replace(sequence, track_id=index, start_seconds=index, end_seconds=index + 0.5)
            for index, sequence in enumerate(passes)
        ]
        if set(keys) <= set(trials.clips):
            column = "one person split" if keys[0][0] == keys[-1][0] else "two people separated"
            trials.tally.add(f"In turn, {title}", column, keys[0][0], len(group_passes(passes)) > 1)

    for subjects in a, c, kth:
        for first, second in pairwise([*subjects, subjects[0]]):
            for subject in first, second:
                if subjects is c:
                    record("CASIA-C", (first, "fn", "00", ""), (subject, "fn", "01", ""))
                for view, take in product((SIDE, OBLIQUE, FRONT), "32") if subjects is a else ():
                    title = f"CASIA-A, {'same' if take == '3' else 'opposite'} direction"
                    record(title, (first, "", "1", view), (subject, "", take, view))
                for condition in ("d1", "d3", "d4") if subjects is kth else ():
                    record("KTH", *dict.fromkeys((s, condition, "", "") for s in (first, subject)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        match sys.argv[1:]:
            case ["speed", *count]:
                measure_speed(temporary_directory, *map(int, count))
            case ["synthetic", *count]:
                measure_synthetic_errors(temporary_directory, *map(int, count))
            case ["errors", results]:
                measure_real_errors(temporary_directory, results)
            case _:
                sys.exit(__doc__)
