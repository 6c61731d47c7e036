import errno

import h5py
import pytest

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.hdf5 import Format, read_settings

FORMAT = Format("test file", 1)


@pytest.fixture
def path(tmp_path):
    with FORMAT.create(tmp_path / "a.h5", {"size": 1}):
        return tmp_path / "a.h5"


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_a_file_that_h5py_has_open_is_read(path, mode):
    with h5py.File(path, mode), FORMAT.open(path) as file:
        assert read_settings(file) == {"size": 1}


def test_an_unreadable_file_is_not_called_damaged(path, monkeypatch):
    def deny_access(*arguments, **options):  # File modes do not restrict root.
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(h5py, "File", deny_access)
    with pytest.raises(GaitpipeError, match="permission denied"), FORMAT.open(path):
        pass


def test_a_system_error_inside_the_block_is_not_blamed_on_the_file(path):
    with pytest.raises(FileNotFoundError), FORMAT.open(path):
        path.with_name("missing").read_bytes()


def test_a_truncated_file_is_called_damaged(path):
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(GaitpipeError, match=r"a\.h5 is damaged"), FORMAT.open(path):
        pass


@pytest.mark.parametrize(
    ("format", "message"),
    [(Format("other", 1), "holds no other"), (Format("test file", 0), "newer")],
)
def test_another_format_or_a_newer_version_is_named(path, format, message):
    with pytest.raises(GaitpipeError, match=message), format.open(path):
        pass
