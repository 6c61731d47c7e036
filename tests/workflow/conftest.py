import shutil
import zipfile

import pytest

from gaitpipe.datasets.synthetic.archive import write_archive
from gaitpipe.datasets.synthetic.settings import Walkers
from tests.support.studies import StudyDirectory


@pytest.fixture(scope="session", autouse=True)
def enable_bytecode_cache():
    """Without it, each of the hundreds of processes that the runs start compiles gaitpipe."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield


@pytest.fixture
def study_directory(tmp_path):
    """A directory whose name has characters that Snakemake, a glob or a shell would interpret."""
    directory = tmp_path / "my {study} [1] 步态"
    directory.mkdir()
    return directory


@pytest.fixture
def study(study_directory):
    return StudyDirectory.with_geis(study_directory)


@pytest.fixture(scope="session")
def completed_study(tmp_path_factory):
    """The `study` fixture after a run of metrics.csv. Tests must not modify it."""
    study = StudyDirectory.with_geis(tmp_path_factory.mktemp("completed"))
    study.run("metrics.csv")
    return study


@pytest.fixture
def copied_study(study, completed_study):
    """A study whose output directory is a copy of a completed run's, and is up to date."""
    shutil.copytree(completed_study.out, study.out)
    study.settings["data"] = str(completed_study.data)
    return study


@pytest.fixture(scope="session")
def mask_archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("walkers") / "walkers.zip"
    write_archive(Walkers(subjects=4, views=(90,), takes={"nm": 3}, frames=58), path)
    return path


@pytest.fixture
def mask_study(study_directory, mask_archive):
    with zipfile.ZipFile(mask_archive) as archive:
        archive.extractall(study_directory / "data")
    return StudyDirectory(study_directory, {"layout": "casia-b"})
