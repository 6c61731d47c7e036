import shutil
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from gaitpipe.cli.main import main
from gaitpipe.gallery import Gallery
from tests.support.footage import make_empty_masks, make_walker_masks, save_images

NAMES = {1: "Ann", 2: "Zoë O'Neil; DROP TABLE clips", 3: "=李雷", 4: "007"}


@pytest.fixture(scope="session")
def names():
    return NAMES


@pytest.fixture(scope="session")
def get_masks(tmp_path_factory):
    """A function from a synthetic subject, take and view to a directory of masks."""
    root = tmp_path_factory.mktemp("masks")

    @cache
    def write_masks(subject, take, view):
        masks = make_walker_masks(subject, take, view=view)
        return save_images(root / f"{subject}-{take}-{view}", masks)

    return lambda subject, take=1, view=90: write_masks(subject, take, view)


@pytest.fixture(scope="session")
def get_consecutive_masks(tmp_path_factory):
    """A function from (subject, take) pairs to masks in which those walks follow each other."""
    root = tmp_path_factory.mktemp("consecutive")

    @cache
    def get_consecutive_masks(*walks):
        parts = [
            part for walk in walks for part in (make_empty_masks(15), make_walker_masks(*walk))
        ]
        return save_images(root / str(walks), np.concatenate(parts[1:]))

    return get_consecutive_masks


@pytest.fixture(scope="session")
def concurrent_masks(tmp_path_factory):
    """Subject 1 walks above subject 7."""
    upper, lower = make_walker_masks(1, 2), make_walker_masks(7, 2)
    count = min(len(upper), len(lower))
    masks = np.concatenate([upper[:count], lower[:count]], axis=1)
    return save_images(tmp_path_factory.mktemp("concurrent") / "masks", masks)


def enroll_everyone(path, get_masks, method=None):
    people = {name: [get_masks(subject)] for subject, name in NAMES.items()}
    assert all(result.added for result in Gallery(path, method=method).enroll_many(people))
    return Gallery(path)


@pytest.fixture(scope="session")
def enrolled(tmp_path_factory, get_masks):
    """Four people, with the default method."""
    return enroll_everyone(tmp_path_factory.mktemp("gallery") / "people.db", get_masks)


@pytest.fixture(scope="session")
def enrolled_without_fit(tmp_path_factory, get_masks):
    path = tmp_path_factory.mktemp("gallery") / "people.db"
    return enroll_everyone(path, get_masks, "pretrained")


@pytest.fixture
def gallery(enrolled_without_fit, tmp_path):
    """A copy that is quick to change, at a path that needs quoting in an SQLite URI."""
    return Gallery(shutil.copy(enrolled_without_fit.path, tmp_path / "a?b #%20.db"))


@pytest.fixture
def default_gallery(enrolled, tmp_path):
    return Gallery(shutil.copy(enrolled.path, tmp_path / "default.db"))


@pytest.fixture(scope="session")
def version_1_bytes(tmp_path_factory):
    directory = tmp_path_factory.mktemp("version-1")
    archive = Path(__file__).parents[1] / "compatibility/version_1.tar.xz"
    shutil.unpack_archive(archive, directory, filter="data")
    return (directory / "gallery.db").read_bytes()


@pytest.fixture
def version_1_gallery(version_1_bytes, tmp_path):
    """Synthetic subjects 1 to 3, as release 0.1.0 enrolled them."""
    (tmp_path / "version-1.db").write_bytes(version_1_bytes)
    return Gallery(tmp_path / "version-1.db", method="pretrained")


@pytest.fixture(scope="session")
def run_sql():
    def run_sql(gallery, statement, *values):
        with closing(sqlite3.connect(gallery.path)) as connection, connection:
            return connection.execute(statement, values).fetchall()

    return run_sql


@pytest.fixture
def run_command(capsys):
    """A function from arguments to the exit status, the standard output and the standard error."""
    return lambda *arguments: (main(list(map(str, arguments))), *capsys.readouterr())
