import os
from pathlib import Path

import pytest
from hypothesis import settings
from platformdirs import user_cache_path

from gaitpipe.silhouettes.video.weights import extract_wheel_model

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_sessionstart(session):
    """Provide the segmenter's model from Google's wheel, so that no test contacts its store."""
    directory = os.environ.setdefault("GAITPIPE_MODELS", str(user_cache_path("gaitpipe-tests")))
    if not hasattr(session.config, "workerinput"):  # With xdist, the controller has done it.
        extract_wheel_model(Path(directory))


@pytest.fixture(scope="session")
def real_data():
    """The directory of public gait data, which the project may not redistribute."""
    directory = os.environ.get("GAITPIPE_TEST_DATA")
    if not directory:
        pytest.skip("set GAITPIPE_TEST_DATA to a directory of real gait data (see CONTRIBUTING.md)")
    return Path(directory).resolve()
