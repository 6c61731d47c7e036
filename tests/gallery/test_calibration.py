import numpy as np
import pytest
from scipy import stats

from gaitpipe.datasets.index.listing import read_shard, write_listing
from gaitpipe.datasets.settings import Dataset
from gaitpipe.datasets.synthetic.walks import walk
from gaitpipe.gallery import Gallery
from gaitpipe.gallery.calibration import Calibration, compute_student_tail, find_cohort
from gaitpipe.gallery.connection import open_database
from gaitpipe.gallery.enrolment import add_clips, pack_clip
from gaitpipe.gallery.signatures import Signatures
from gaitpipe.learning.distances import normalise_rows
from gaitpipe.silhouettes.cleaning import clean


@pytest.mark.parametrize("degrees_of_freedom", [10, 15, 20])
@pytest.mark.parametrize("t", [-3, 0, 1.5, 4, 30])
def test_student_tail_agrees_with_scipy(t, degrees_of_freedom):
    expected = stats.t.sf(t, degrees_of_freedom)
    assert compute_student_tail(t, degrees_of_freedom) == pytest.approx(expected, rel=1e-3)


def make_signatures(vectors, conditions=(80, 0, 100, 30, 200)):
    conditions = np.broadcast_to(conditions, (len(vectors), 5))
    return Signatures(np.column_stack([conditions, normalise_rows(vectors)]))


def test_a_large_gallery_keeps_its_rate_where_the_constants_are_wrong():
    """In four dimensions, near neighbours are far commoner than the t distribution assumes."""
    rng = np.random.default_rng(0)
    enrolled, impostors = (make_signatures(rng.normal(size=(n, 4))) for n in (600, 400))
    calibration = Calibration(enrolled, np.arange(600), enrolled.rows[:, 5:], True)
    nearest_clips = impostors.compute_distances(enrolled).argmin(axis=1)
    chances = np.array(
        [
            calibration.estimate_chance(impostors[index], impostors.rows[index, 5:], clip, True)
            for index, clip in enumerate(nearest_clips)
        ]
    )
    assert 0.02 <= np.mean(chances <= 0.05) <= 0.08


def test_a_cohort_has_one_clip_of_each_other_person_from_the_same_camera():
    camera = np.array([80, 0, 100, 30, 200])
    changes = np.vstack([np.zeros((4, 5)), np.diag([-35, 0.06, 50, 40, 60])])
    signatures = make_signatures(np.random.default_rng(0).normal(size=(9, 8)), camera + changes)
    person_indices = np.array([0, 0, 1, 1, 2, 3, 4, 5, 6])
    assert person_indices[find_cohort(0, signatures, person_indices).members].tolist() == [1]


def measure_rates(path, templates, probes, far, method=None):
    """Return the fractions of enrolled people and of impostors that are named."""
    with open_database(path, "create") as database:
        entries = [("", name, pack_clip(passes)) for name, passes in templates.items()]
        assert all(result.added for result in add_clips(database, entries, force=False))
        database.write_catalogue()
    answers = Gallery(path, method=method).identify_sequences(list(probes.values()), far)
    matches = dict(zip(probes, (answer.match for answer in answers), strict=True))
    return (
        np.mean([matches[name] == name for name in templates]),
        np.mean([matches[name] is not None for name in probes.keys() - templates]),
    )


@pytest.fixture(scope="module")
def synthetic_takes():
    """Rendered walkers, of whom the calibration's constants know nothing."""
    return [
        {str(s): [clean(enumerate(walk(s, take=take, frames=50)))] for s in range(900, 900 + count)}
        for take, count in ((1, 20), (2, 70))
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "method"), [(1, "pretrained"), (5, None), (20, "gei-nn"), (20, "gei-lda")]
)
def test_the_stated_rate_holds_for_synthetic_walkers(tmp_path, synthetic_takes, size, method):
    templates, probes = synthetic_takes
    templates = dict(list(templates.items())[:size])
    # A high rate makes an excess measurable with few impostors.
    named, impostors_named = measure_rates(tmp_path / "new.db", templates, probes, 0.2, method)
    assert impostors_named <= 0.2
    assert named >= 0.8


@pytest.mark.slow
def test_the_stated_rate_holds_for_real_walkers_at_mixed_angles(real_data, tmp_path):
    write_listing(real_data / "casia-a.zip", Dataset(layout="casia-a"), tmp_path / "listing", 1)
    clips = {}
    for id, frames in read_shard(tmp_path / "listing/shard-0.json"):
        if id.view in ("00", "45") and id.take in ("1", "3"):
            clips.setdefault((id.view, id.take), {})[id.subject] = [clean(frames)]
    people = sorted(clips["00", "1"])
    templates = {name: clips["00", "1"][name] for name in people[:4]}
    templates[people[4]] = clips["45", "1"][people[4]]
    probes = clips["45", "3"] | {name: clips["00", "3"][name] for name in people[:4]}
    named, impostors_named = measure_rates(tmp_path / "new.db", templates, probes, 0.05)
    assert named >= 0.8
    assert impostors_named <= 1 / 15
