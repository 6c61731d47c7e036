import numpy as np
import pytest

from gaitpipe.errors import GaitpipeError
from gaitpipe.features.templates import Templates
from gaitpipe.gallery import Gallery, walkers
from gaitpipe.methods.registry import create
from gaitpipe.silhouettes.loading import load_sequences
from tests.support.footage import make_walker_masks


def list_matches(answers):
    return [answer.match for answer in answers]


def test_enrolled_people_are_named_and_impostors_are_not(enrolled, get_masks, names):
    answers = enrolled.identify(*(get_masks(subject, 2) for subject in range(1, 9)))
    assert list_matches(answers) == [*names.values(), None, None, None, None]
    assert all(len(answer.candidates) == 4 and not answer.reason for answer in answers)
    assert all(list_matches(answer.walkers) == [answer.match] for answer in answers)
    assert max(len(repr(answer)) - len(answer.input) for answer in answers) < 160


@pytest.mark.slow
def test_scores_are_those_of_the_method_in_a_study(enrolled, get_masks, names, run_sql):
    order = [name for (name,) in run_sql(enrolled, "SELECT name FROM clips ORDER BY digest")]
    subjects = {name: subject for subject, name in names.items()}
    training = Templates.from_sequences([load_sequences(get_masks(subjects[n])) for n in order])
    method = create("recommended").fit(training, range(len(order)))
    probe = Templates.from_sequences([load_sequences(get_masks(1, 2))])
    [answer] = enrolled.identify(get_masks(1, 2))
    scores = {candidate.name: candidate.score for candidate in answer.candidates}
    expected = 1 - method.distances(probe, training)[0]
    assert [scores[name] for name in order] == pytest.approx(expected, abs=1e-3)


@pytest.mark.slow
def test_a_gallery_of_one_rejects_impostors(tmp_path, get_masks):
    gallery = Gallery(tmp_path / "new/single.db")
    gallery.enroll("Ann", get_masks(1))
    answers = gallery.identify(*(get_masks(subject, 2) for subject in range(1, 9)))
    assert list_matches(answers) == ["Ann"] + [None] * 7
    genuine_score, *impostor_scores = (answer.candidates[0].score for answer in answers)
    assert genuine_score > max(impostor_scores)


@pytest.mark.slow
@pytest.mark.parametrize("view", [0, 45])
def test_the_only_person_at_an_angle_does_not_attract_impostors(default_gallery, get_masks, view):
    default_gallery.enroll("Oblique", get_masks(9, view=view))
    answers = default_gallery.identify(*(get_masks(subject, 2, view) for subject in range(9, 14)))
    assert list_matches(answers) == ["Oblique", None, None, None, None]


def test_verify_accepts_only_the_claimed_person(enrolled, get_masks):
    assert enrolled.verify("Ann", get_masks(1, 2)).match == "Ann"
    assert enrolled.verify("Ann", get_masks(2, 2)).match is None
    assert enrolled.verify("Ann", get_masks(1, 2), far=1e-30).match is None
    with pytest.raises(GaitpipeError, match="Did you mean 'Ann'"):
        enrolled.verify("Anne", get_masks(1, 2))


@pytest.mark.parametrize("subjects", [(1, 2), (1, 7), (7, 1)])
@pytest.mark.slow
def test_consecutive_walkers_are_reported_separately(
    enrolled, get_consecutive_masks, names, subjects
):
    masks = get_consecutive_masks(*((subject, 2) for subject in subjects))
    [answer] = enrolled.identify(masks)
    assert (answer.match, answer.candidates) == (None, [])
    assert "Several people" in answer.reason
    assert list_matches(answer.walkers) == list(map(names.get, subjects))
    assert answer.walkers[0].end_seconds < answer.walkers[1].start_seconds
    claim = enrolled.verify("Ann", masks)
    assert claim.match is None
    assert list_matches(claim.walkers) == ["Ann" if subject == 1 else None for subject in subjects]


def test_concurrent_walkers_are_reported_separately(enrolled, concurrent_masks):
    [answer] = enrolled.identify(concurrent_masks)
    assert answer.match is None
    assert set(list_matches(answer.walkers)) == {"Ann", None}


def test_a_person_who_returns_is_one_walker(enrolled, get_consecutive_masks):
    [answer] = enrolled.identify(get_consecutive_masks((1, 2), (1, 3)))
    assert (answer.match, [walker.passes for walker in answer.walkers]) == ("Ann", [2])


@pytest.mark.slow
def test_names_correct_the_grouping(enrolled, get_consecutive_masks, names, monkeypatch):
    monkeypatch.setattr(walkers, "MAX_SAME_DIRECTION_DISTANCE", 2)
    [merged] = enrolled.identify(get_consecutive_masks((1, 2), (2, 2)))
    assert list_matches(merged.walkers) == [names[1], names[2]]
    monkeypatch.setattr(walkers, "MAX_SAME_DIRECTION_DISTANCE", 0.01)
    [split] = enrolled.identify(get_consecutive_masks((1, 2), (1, 3)))
    assert split.match == "Ann"


def test_concurrent_walkers_never_share_a_name(enrolled):
    masks = make_walker_masks(1, 2)
    [answer] = enrolled.identify_sequences([load_sequences(np.concatenate([masks] * 2, axis=1))])
    assert sorted(list_matches(answer.walkers), key=bool) == [None, "Ann"]


def test_loaded_sequences_get_the_answers_of_their_files(enrolled, get_masks):
    [sequence] = load_sequences(get_masks(1, 2))
    complete, brief = enrolled.identify_sequences([[sequence], [sequence.slice_frames(0, 10)]])
    assert complete.walkers == enrolled.identify(get_masks(1, 2))[0].walkers
    assert "too short" in brief.reason


def test_an_unknown_answer_gives_its_cause(enrolled, get_masks):
    [match] = enrolled.identify(get_masks(1, 2))
    assert match.explanation is None
    [near_miss] = enrolled.identify(get_masks(1, 2), far=match.candidates[0].chance / 2)
    assert "near miss: 'Ann'" in near_miss.explanation
    assert "this angle" in enrolled.identify(get_masks(10, 2, 0))[0].explanation
    [sequence] = load_sequences(get_masks(7, 2))
    [brief] = enrolled.identify_sequences([[sequence.slice_frames(0, round(2.4 * sequence.step))]])
    assert "steps" in brief.explanation


def test_footage_under_two_names_matches_neither(gallery, get_masks):
    assert gallery.enroll("Twin", get_masks(1), force=True)[0].shared_with == ["Ann"]
    [answer] = gallery.identify(get_masks(1, 2))
    assert answer.match is None
    assert "almost equally" in answer.explanation
