import pytest

from tests.support.datasets import read_all_frames, read_skipped_paths, write_data


@pytest.fixture
def read_data(tmp_path):
    """Write files or an archive's bytes, list them into `tmp_path / "listing"`, and read them."""

    def read_data(data, name="data", **settings):
        return read_all_frames(write_data(tmp_path, data, name), tmp_path / "listing", **settings)

    return read_data


@pytest.fixture
def get_skipped(tmp_path):
    """The paths that the last `read_data` skipped, by reason."""
    return lambda: read_skipped_paths(tmp_path / "listing")
