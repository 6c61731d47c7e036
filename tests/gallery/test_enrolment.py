import shutil

import pytest

from gaitpipe.errors import GaitpipeError
from gaitpipe.gallery import Gallery, database


def count_clips(gallery):
    return {person.name: person.clips for person in gallery.people()}


def test_a_known_name_gains_clips_and_a_copy_changes_nothing(gallery, get_masks, tmp_path):
    before = gallery.path.read_bytes()
    [copy] = gallery.enroll(" Ann ", shutil.copytree(get_masks(1), tmp_path / "copy"))
    assert (copy.added, copy.reason, copy.clip) == (False, None, 1)
    assert gallery.path.read_bytes() == before
    results = gallery.enroll("Ann", get_masks(1, 2), get_masks(1, 2))
    assert [(result.added, result.clip) for result in results] == [(True, 5), (False, 5)]
    [ann] = (person for person in gallery.people() if person.name == "Ann")
    assert (ann.clips, ann.passes, [clip.id for clip in ann.enrolled_clips]) == (2, 2, [1, 5])


@pytest.mark.slow
def test_consecutive_people_are_refused_until_one_is_chosen(
    gallery, get_consecutive_masks, get_masks
):
    masks = get_consecutive_masks((5, 1), (6, 1))
    [refused] = gallery.enroll("Eve", masks)
    second = refused.walkers[1]
    assert not refused.added
    assert f"track {second.track} from {second.start_seconds:.1f} to" in refused.reason
    assert "No walker has track 9" in gallery.enroll("Eve", masks, track=9)[0].reason
    assert "Eve" not in count_clips(gallery)
    assert gallery.enroll("Eve", masks, track=second.track)[0].passes == 1
    answers = gallery.identify(get_masks(5, 2), get_masks(6, 2))
    assert [answer.match for answer in answers] == [None, "Eve"]


def test_force_joins_consecutive_passes_but_not_concurrent_ones(
    gallery, get_consecutive_masks, concurrent_masks
):
    masks = get_consecutive_masks((5, 1), (6, 1))
    consecutive, concurrent = gallery.enroll("Eve", masks, concurrent_masks, force=True)
    assert (consecutive.added, consecutive.passes) == (True, 2)
    assert (concurrent.added, len(concurrent.walkers)) == (False, 2)


@pytest.mark.parametrize("name", ["007", "New"])
def test_clips_that_match_another_person_need_force(gallery, get_masks, name):
    before = gallery.path.read_bytes()
    results = gallery.enroll(name, get_masks(1), get_masks(1, 2), get_masks(1, 3))
    assert [(result.added, result.conflicts_with) for result in results] == [(False, "Ann")] * 3
    assert gallery.path.read_bytes() == before
    assert gallery.enroll(name, get_masks(1, 2), force=True)[0].added


def test_a_misfiled_clip_is_the_only_one_refused_in_a_batch(tmp_path, get_masks):
    people = {"Ann": [get_masks(1), get_masks(2, 3)], "Bob": [get_masks(2), get_masks(2, 2)]}
    results = Gallery(tmp_path / "new.db", method="pretrained").enroll_many(people)
    assert [result.conflicts_with for result in results] == [None, "Bob", None, None]


def test_removing_a_wrong_clip_restores_the_answers(gallery, get_masks):
    expected = gallery.identify(get_masks(2, 2))
    [wrong] = gallery.enroll("Ann", get_masks(2, 2), force=True)
    assert gallery.identify(get_masks(2, 2)) != expected
    with pytest.raises(GaitpipeError, match=r"has no clip 2\. Their clips are 1, 5"):
        gallery.forget_clip("Ann", 2)
    gallery.forget_clip("Ann", wrong.clip)
    assert gallery.identify(get_masks(2, 2)) == expected
    assert gallery.enroll("Eve", get_masks(5))[0].clip == wrong.clip + 1


@pytest.mark.slow
def test_rename_leaves_no_trace_of_the_old_name(default_gallery, get_masks, run_sql):
    model = run_sql(default_gallery, "SELECT * FROM model")
    default_gallery.rename("Ann", "Provisional")
    default_gallery.rename("Provisional", "Beth")
    assert b"Provisional" not in default_gallery.path.read_bytes()
    assert run_sql(default_gallery, "SELECT * FROM model") == model
    assert default_gallery.identify(get_masks(1, 2))[0].match == "Beth"


def test_rename_merges_only_with_force(gallery, get_masks):
    gallery.enroll("Annie", get_masks(1), get_masks(1, 2), force=True)
    with pytest.raises(GaitpipeError, match="already enrolled"):
        gallery.rename("Annie", "Ann")
    with pytest.raises(GaitpipeError, match="looks like 'Ann'"):
        gallery.rename("Annie", "ann", force=True)
    gallery.rename("Annie", "Ann", force=True)
    gallery.rename("Ann", "ANN")
    assert (count_clips(gallery)["ANN"], len(gallery.people())) == (2, 4)


@pytest.mark.slow
def test_forget_leaves_no_bytes_and_no_influence(default_gallery, enrolled, get_masks, run_sql):
    gallery = default_gallery
    gallery.enroll("Forgettable", get_masks(5))
    queries = (
        "SELECT content FROM silhouettes WHERE clip = 5",
        "SELECT vector FROM signatures WHERE clip = 5",
        "SELECT vector FROM embeddings",
        "SELECT content FROM model",
    )
    blobs = [blob for query in queries for (blob,) in run_sql(gallery, query)]
    pieces = [b"Forgettable", *(blob[len(blob) // 2 :][:48] for blob in blobs)]
    assert all(piece in gallery.path.read_bytes() for piece in pieces)
    gallery.forget("Forgettable")
    assert not any(piece in gallery.path.read_bytes() for piece in pieces)
    assert list(gallery.path.parent.iterdir()) == [gallery.path]
    assert gallery.identify(get_masks(1, 2)) == enrolled.identify(get_masks(1, 2))
    for query in "SELECT * FROM model", "SELECT * FROM embeddings":
        assert run_sql(gallery, query) == run_sql(enrolled, query)


@pytest.mark.slow
def test_a_large_gallery_is_refitted_only_when_its_training_people_change(
    tmp_path, get_masks, run_sql, monkeypatch
):
    monkeypatch.setattr(database, "MAX_TRAINING_PEOPLE", 2)
    gallery = Gallery(tmp_path / "new.db", method="gei-lda")
    gallery.enroll_many({str(subject): [get_masks(subject)] for subject in range(1, 5)})
    order = [name for (name,) in run_sql(gallery, "SELECT name FROM clips ORDER BY digest")]
    model = run_sql(gallery, "SELECT * FROM model")
    gallery.forget(order[-1])
    assert run_sql(gallery, "SELECT * FROM model") == model
    monkeypatch.setattr(database.Database, "write_model", None)
    gallery.enroll(order[-1], get_masks(int(order[-1])))
    assert run_sql(gallery, "SELECT count(*) FROM embeddings") == [(4,)]
    gallery.forget(order[0])
    assert run_sql(gallery, "SELECT * FROM model") == []
    assert run_sql(gallery, "SELECT * FROM embeddings") == []


@pytest.mark.slow
def test_forgetting_everyone_leaves_an_empty_gallery(default_gallery, get_masks, names, run_sql):
    default_gallery.forget(*names.values())
    assert default_gallery.people() == run_sql(default_gallery, "SELECT * FROM model") == []
    with pytest.raises(GaitpipeError, match="empty"):
        default_gallery.identify(get_masks(1))
