import stat
import subprocess
import sys

import numpy as np
import pytest

from gaitpipe.errors import GaitpipeError
from gaitpipe.gallery import Gallery, connection, model
from gaitpipe.silhouettes.loading import load_sequences
from tests.support.command import COMMAND


def damage_blob(gallery, blob):
    content = bytearray(gallery.path.read_bytes())
    start = content.index(blob[len(blob) // 2 :][:32])
    content[start : start + 8] = b"\xff" * 8
    gallery.path.write_bytes(content)


@pytest.fixture
def make_read_only(monkeypatch):
    """Permission bits do not restrict a superuser, so the check is replaced."""
    return lambda: monkeypatch.setattr(connection, "is_writable", lambda path: False)


@pytest.mark.parametrize(
    "column",
    [
        "vector FROM embeddings",
        "vector FROM signatures",
        pytest.param("content FROM model", marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_damaged_derived_data_is_rebuilt(default_gallery, enrolled, get_masks, run_sql, column):
    damage_blob(default_gallery, run_sql(default_gallery, f"SELECT {column}")[0][0])
    [actual], [expected] = (g.identify(get_masks(1, 2)) for g in (default_gallery, enrolled))
    assert actual.match == "Ann"
    assert actual.candidates[0].score == pytest.approx(expected.candidates[0].score, abs=1e-3)


def test_damaged_silhouettes_are_named_and_can_be_removed(gallery, get_masks, run_sql):
    damage_blob(gallery, run_sql(gallery, "SELECT content FROM silhouettes WHERE clip = 4")[0][0])
    run_sql(gallery, "DELETE FROM embeddings")
    with pytest.raises(GaitpipeError, match="clip 4 of '007' are damaged"):
        gallery.identify(get_masks(1, 2))
    gallery.forget_clip("007", 4)
    assert gallery.identify(get_masks(1, 2))[0].match == "Ann"


@pytest.mark.parametrize(
    "statement",
    ["UPDATE clips SET name = 'Amn' WHERE id = 1", "DELETE FROM clips WHERE id = 2"],
)
def test_a_damaged_list_of_clips_is_an_error(gallery, run_sql, statement):
    run_sql(gallery, statement)
    with pytest.raises(GaitpipeError, match="damaged"):
        gallery.people()


@pytest.mark.slow
@pytest.mark.parametrize("fixture_name", ["gallery", "version_1_gallery"])
def test_damage_anywhere_gives_the_same_answer_or_an_error(request, get_masks, fixture_name):
    gallery, probes = request.getfixturevalue(fixture_name), [load_sequences(get_masks(1, 3))]

    def get_outcome():
        [answer] = gallery.identify_sequences(probes)
        scores = {candidate.name: candidate.score for candidate in answer.candidates}
        return answer.match, scores

    original = gallery.path.read_bytes()
    expected_match, expected_scores = get_outcome()
    # Page headers and the ends of pages hold the structure and the short rows.
    rng, pages = np.random.default_rng(0), np.arange(0, len(original), 32768)
    offsets = [*range(0, 104, 8), *pages[1:], *pages + 32760, *pages + 32700]
    offsets += rng.choice(np.flatnonzero(np.frombuffer(original[:-8], np.uint8)), 15).tolist()
    error_count = 0
    for offset in offsets:
        gallery.path.write_bytes(original[:offset] + rng.bytes(8) + original[offset + 8 :])
        try:
            match, scores = get_outcome()
        except GaitpipeError:
            error_count += 1
        else:
            assert (match, scores) == (expected_match, pytest.approx(expected_scores, abs=1e-3))
    assert 0 < error_count < len(offsets)


def test_new_code_recomputes_the_vectors(gallery, get_masks, run_sql, monkeypatch):
    queries = "SELECT checksum FROM embeddings", "SELECT checksum FROM signatures"
    before = [set(run_sql(gallery, query)) for query in queries]
    monkeypatch.setattr(model, "compute_code_digest", lambda *modules: "newer")
    assert gallery.identify(get_masks(1, 2))[0].match == "Ann"
    for query, checksums in zip(queries, before, strict=True):
        assert checksums.isdisjoint(run_sql(gallery, query))


@pytest.mark.slow
def test_version_1_is_migrated_by_a_search_and_not_by_a_listing(
    version_1_gallery, version_1_bytes, get_masks, run_sql
):
    people = version_1_gallery.people()
    assert version_1_gallery.path.read_bytes() == version_1_bytes
    stored = run_sql(version_1_gallery, "SELECT walks FROM clips ORDER BY id")
    assert version_1_gallery.identify(get_masks(1, 3))[0].match == people[0].name
    assert run_sql(version_1_gallery, "PRAGMA user_version") == [(2,)]
    assert run_sql(version_1_gallery, "SELECT content FROM silhouettes") == stored
    assert version_1_gallery.people() == people


@pytest.mark.slow
def test_a_read_only_version_1_gallery_answers_unchanged(
    version_1_gallery, version_1_bytes, get_masks, make_read_only
):
    make_read_only()
    name = version_1_gallery.people()[0].name
    assert version_1_gallery.identify(get_masks(1, 3))[0].match == name
    with pytest.raises(GaitpipeError, match="read-only"):
        version_1_gallery.forget(name)
    assert version_1_gallery.path.read_bytes() == version_1_bytes


def test_a_read_only_gallery_is_rebuilt_in_memory(gallery, get_masks, run_sql, make_read_only):
    run_sql(gallery, "DELETE FROM embeddings")
    make_read_only()
    assert gallery.identify(get_masks(1, 2))[0].match == "Ann"
    assert run_sql(gallery, "SELECT * FROM embeddings") == []


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permission bits")
def test_only_the_owner_can_read_the_file(enrolled_without_fit, tmp_path, get_masks):
    (tmp_path / "touched.db").touch(0o644)
    Gallery(tmp_path / "touched.db", method="pretrained").enroll("Ann", get_masks(1))
    for path in enrolled_without_fit.path, tmp_path / "touched.db":
        assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_other_files_are_refused_and_unchanged(gallery, tmp_path, get_masks, run_sql):
    (tmp_path / "notes.txt").write_text("not a gallery" * 99)
    run_sql(Gallery(tmp_path / "other.db"), "CREATE TABLE other (a)")
    (tmp_path / "truncated.db").write_bytes(gallery.path.read_bytes()[:200_000])
    run_sql(gallery, "PRAGMA user_version = 99")
    for path in tmp_path.iterdir():
        before, message = path.read_bytes(), "newer" if path == gallery.path else "not a gallery"
        with pytest.raises(GaitpipeError, match=message):
            Gallery(path).enroll("Ann", get_masks(1, 2))
        assert path.read_bytes() == before


# It blocks with uncommitted pages in the file, as a large refit does, until it is killed.
BLOCKING_ENROLMENT = """
import sys
from gaitpipe.gallery import Gallery, model

def block(database):
    database._execute("PRAGMA cache_size = 1")
    database.write_model("", bytes(range(250)) * 4000)
    print(flush=True)
    sys.stdin.read()

model.load_gallery_model = block
Gallery(sys.argv[1]).enroll("Killed", sys.argv[2])
"""


@pytest.mark.slow
@pytest.mark.parametrize("is_first", [False, True])
def test_a_killed_enrolment_loses_nothing(gallery, get_masks, is_first):
    if is_first:
        gallery.path.write_bytes(b"")
    before = gallery.path.read_bytes()
    command = [sys.executable, "-c", BLOCKING_ENROLMENT, gallery.path, get_masks(5)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.kill()
    assert gallery.path.read_bytes() != before
    Gallery(gallery.path, method="pretrained").enroll("Next", get_masks(6))
    assert len(gallery.people()) == (1 if is_first else 5)
    assert gallery.identify(get_masks(6))[0].match == "Next"


@pytest.mark.slow
def test_concurrent_first_enrolments_both_arrive(tmp_path, get_masks):
    prefix = [*COMMAND, "enroll", "--method", "pretrained", tmp_path / "new.db"]
    processes = [
        subprocess.Popen([*prefix, str(subject), get_masks(subject)]) for subject in (1, 2)
    ]
    assert [process.wait() for process in processes] == [0, 0]
    answers = Gallery(tmp_path / "new.db").identify(get_masks(1), get_masks(2))
    assert [answer.match for answer in answers] == ["1", "2"]
