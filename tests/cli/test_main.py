import io
import os
import subprocess

import pytest

import gaitpipe
from gaitpipe.cli.headline import format_headline
from gaitpipe.cli.main import main
from gaitpipe.cli.output import print_lines
from gaitpipe.io.files import write_csv
from gaitpipe.methods.registry import METHODS
from tests.support.command import COMMAND


@pytest.fixture
def call_main(capsys, tmp_path, monkeypatch):
    """Return a function that gives the command's exit status, output and error lines."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gaitpipe.cli.main.reduce_garbage_collection", lambda: None)

    def call_main(command):
        try:
            status = main(command.split())
        except SystemExit as error:
            status = error.code
        output, errors = capsys.readouterr()
        return status, output, errors.splitlines()

    return call_main


def test_version_and_exit_statuses_are_shown(call_main):
    assert call_main("--version") == (0, f"gaitpipe {gaitpipe.__version__}\n", [])
    assert "exit status:" in call_main("--help")[1]


@pytest.mark.slow
def test_every_method_is_listed_with_its_settings(call_main):
    status, output, _ = call_main("methods")
    assert status == 0
    assert set(METHODS) <= set(output.replace(",", " ").split())
    assert "ridge=" in output


def test_a_named_method_shows_its_implied_settings_and_their_meaning(call_main):
    _, output, _ = call_main("methods gge-proj-sup-local-hk")
    lines = output.splitlines()
    assert lines[lines.index("  kernel=projection") + 1].startswith("      The")


@pytest.mark.parametrize(
    ("command", "expected_status", "message"),
    [
        ("indentify a b", 2, "maybe you meant 'identify'?"),
        ("--verison", 2, "Did you mean --version?"),
        ("identify a b --jsno", 2, "Did you mean --json?"),
        ("silhouettes a --otu b", 2, "Did you mean --out?"),
        ("list a b", 2, "unrecognised arguments: b. See: gaitpipe list --help"),
        ("run", 2, "required: study"),
        ("run demo --method gei-nn", 2, "Did you mean --methods?"),
        ("run demo --dry-rnu", 2, "Did you mean --dry-run?"),
        ("run demo --cores many", 2, "cores"),
        ("run casia_a", 1, "Did you mean 'casia-a'?"),
        ("methods gei-nm", 1, "Did you mean 'gei-nn'?"),
    ],
)
@pytest.mark.slow
def test_a_mistake_gets_one_line(call_main, tmp_path, command, expected_status, message):
    status, _, [line] = call_main(command)
    assert status == expected_status
    assert message in line
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run ou-isir-a", "give --data PATH"),
        ("run demo metrics.cvs", "Did you mean 'metrics.csv'?"),
    ],
)
def test_a_mistake_found_by_the_workflow_gets_one_line(tmp_path, command, message):
    process = subprocess.run([*COMMAND, *command.split()], cwd=tmp_path, capture_output=True)
    [line] = process.stderr.decode().splitlines()
    assert process.returncode == 1
    assert message in line


@pytest.mark.slow
@pytest.mark.parametrize("command", ["methods gei-lda", "run demo --methods gei-nn --dry-run"])
def test_a_broken_pipe_is_silent(tmp_path, command):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [*COMMAND, *command.split()]
    process = subprocess.run(arguments, cwd=tmp_path, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (process.returncode, process.stderr) == (141, b"")


def test_control_characters_and_unencodable_text_are_escaped():
    file = io.TextIOWrapper(io.BytesIO(), "latin-1", newline="\n", write_through=True)
    print_lines("é\t\x1b[2J\n\u202e步", file=file)
    assert file.buffer.getvalue().decode("latin-1") == "é\t\\x1b[2J\\n\\u202e\\u6b65\n"


def test_the_headline_follows_the_studys_order(tmp_path):
    header = ["experiment", "method", "probe_set", "metric", "value", "ci_low", "ci_high"]
    rows = [
        ["=side", "a", "bag", "rank1", 0.5, 0.25, 0.75],
        ["=side", "a", "normal", "rank1", None, None, None],
        ["=side", "b", "normal", "rank1", 1.0, None, None],
        ["=side", "b", "normal", "eer", 0.1, None, None],
    ]
    write_csv(tmp_path / "metrics.csv", header, rows)
    experiment = {
        "name": "=side",
        "has_sweep": False,
        "protocol": {"probes": {"normal": {}, "bag": {}}},
        "runs": {label: {"method": {"label": label}} for label in "ba"},
    }
    plan = {"synthetic": True, "experiments": {"side": experiment}}
    title, _, *table, _ = format_headline(tmp_path / "metrics.csv", plan)
    assert "synthetic" in title
    assert table == [
        "=side  normal  bag",
        "  b    100.0       -",
        "  a        -    50.0 [25.0, 75.0]",
    ]
