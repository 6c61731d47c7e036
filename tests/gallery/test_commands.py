import json
import shutil
import subprocess
import sys

import pytest

from gaitpipe.gallery import Gallery
from gaitpipe.gallery.decisions import Search
from tests.support.footage import make_walker_masks, render_frames, save_video


@pytest.mark.slow
def test_json_has_one_entry_per_input_in_order(run_command, enrolled, get_masks, tmp_path):
    save_video(tmp_path / "videos/a.mp4", render_frames(make_walker_masks(1, 2)))
    (tmp_path / "videos/b.mp4").touch()
    inputs = [tmp_path / "videos", f"{get_masks(7, 2)}/"]
    status, output, _ = run_command(
        "identify", enrolled.path, *inputs, "--json", "--segmenter", "background"
    )
    genuine, unusable, impostor = entries = json.loads(output)
    assert status == 0
    expected_inputs = [str(inputs[0] / "a.mp4"), str(inputs[0] / "b.mp4"), inputs[1]]
    assert [entry["input"] for entry in entries] == expected_inputs
    assert (
        genuine["candidates"][0]["name"] == genuine["walkers"][0]["candidates"][0]["name"] == "Ann"
    )
    assert (unusable["match"], unusable["candidates"], unusable["walkers"]) == (None, [], [])
    assert "empty" in unusable["reason"]
    assert (impostor["match"], impostor["reason"]) == (None, None)
    scores = [candidate["score"] for candidate in impostor["candidates"]]
    assert scores == sorted(scores, reverse=True)


@pytest.mark.slow
def test_text_answers_state_their_rate(run_command, enrolled, get_masks, names):
    _, output, _ = run_command("identify", enrolled.path, get_masks(1, 2))
    assert "match: Ann (false accept rate 0.05)" in output
    _, output, _ = run_command("verify", enrolled.path, "Ann", get_masks(2))
    assert "rejected (false accept rate 0.01)" in output
    _, output, _ = run_command("list", enrolled.path)
    assert [line.split("\t")[0] for line in output.splitlines()] == sorted(names.values())


def test_each_walker_gets_a_line(run_command, enrolled, get_consecutive_masks):
    _, output, _ = run_command("identify", enrolled.path, get_consecutive_masks((7, 2), (1, 2)))
    first, second = (line for line in output.splitlines() if line.startswith("  track"))
    assert "s: unknown" in first
    assert "s: match: Ann" in second


def test_answers_are_printed_as_they_come(run_command, gallery, get_masks, monkeypatch, capsys):
    decide, earlier_outputs = Search.answer, []

    def record_output(*arguments):
        earlier_outputs.append(capsys.readouterr().out)
        return decide(*arguments)

    monkeypatch.setattr(Search, "answer", record_output)
    run_command("identify", gallery.path, get_masks(1, 2), get_masks(2, 2))
    assert "match: Ann" in earlier_outputs[1]


@pytest.mark.parametrize(
    "command", ["identify .", "verify Ann .", "list", "forget Ann", "rename Ann Bob"]
)
def test_a_mistyped_gallery_is_an_error_that_creates_nothing(
    run_command, tmp_path, command, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    name, *arguments = command.split()
    status, _, errors = run_command(name, tmp_path / "typo/people.db", *arguments)
    assert status == 1
    assert "does not exist" in errors
    assert not list(tmp_path.iterdir())


def test_enroll_names_bad_footage_and_keeps_the_rest(run_command, tmp_path, get_masks):
    path, bad = tmp_path / "new.db", tmp_path / "empty"
    bad.mkdir()
    assert run_command("enroll", path, "Ann", bad)[0] == 1
    assert "Check the path" in run_command("enroll", path, "Ann", get_masks(1), bad / "typo")[2]
    assert "people/NAME/*.mp4" in run_command("enroll", path, "Ann")[2]
    assert "people/NAME/*.mp4" in run_command("enroll", path, get_masks(1))[2]
    assert not path.exists()
    status, output, _ = run_command("enroll", path, "Ann", bad, get_masks(1), "--method=pretrained")
    assert status == 0
    assert "empty: unusable" in output
    assert "added 1 pass." in output


@pytest.mark.slow
def test_enroll_takes_a_directory_of_people(run_command, gallery, get_masks, tmp_path):
    for name, subject, take in ("Eve", 5, 1), ("Eve", 5, 2), ("Fay", 6, 1):
        shutil.copytree(get_masks(subject, take), tmp_path / "people" / name / f"walk-{take}")
    (tmp_path / "people/Gus").mkdir()
    (tmp_path / "people/notes.txt").touch()
    status, output, _ = run_command("enroll", gallery.path, tmp_path / "people", "--json")
    outcomes = [(entry["name"], entry["added"]) for entry in json.loads(output)]
    assert (status, outcomes) == (0, [("Eve", True), ("Eve", True), ("Fay", True), ("Gus", False)])


def test_a_forced_clip_is_listed_and_can_be_removed(run_command, gallery, get_masks):
    status, output, _ = run_command("enroll", gallery.path, "007", get_masks(1, 2))
    assert (status, "refused. It matches 'Ann'" in output) == (1, True)
    assert run_command("enroll", gallery.path, "007", get_masks(1, 2), "--force")[0] == 0
    assert "; clip 5 (1 pass, 20" in run_command("list", gallery.path)[1]
    assert run_command("rename", gallery.path, "007", "James")[0] == 0
    assert run_command("forget", gallery.path, "James", "--clip", 5)[0] == 0
    assert {p.name: p.clips for p in Gallery(gallery.path).people()}["James"] == 1


@pytest.mark.parametrize("option", ["--far=5", "--far=0", "--far=nan", "--top=0"])
def test_impossible_options_are_refused(run_command, gallery, get_masks, option):
    status, _, errors = run_command("identify", gallery.path, get_masks(1), option)
    assert status == 1
    assert "It must" in errors


def test_help_explains_the_answers(run_command, capsys):
    with pytest.raises(SystemExit):
        run_command("identify", "--help")
    output = capsys.readouterr().out
    assert all(f"\n{text}" in output for text in ("  score ", "  chance ", "exit status:"))


@pytest.mark.slow
def test_masks_need_no_video_extra_and_no_scikit_learn(enrolled, get_masks, tmp_path):
    (tmp_path / "a.mp4").write_bytes(b"video")
    script = (
        "import sys; sys.modules.update(av=None, ai_edge_litert=None, sklearn=None)\n"
        "from gaitpipe.cli.main import main\n"
        "for input in sys.argv[2:]: main(['identify', sys.argv[1], input])"
    )
    command = [sys.executable, "-c", script, enrolled.path, get_masks(1, 2), tmp_path / "a.mp4"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "match: Ann" in process.stdout
    assert "[video]" in process.stderr
