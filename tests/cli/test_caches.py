import os
import sys
import tempfile

import pytest

from gaitpipe.caches import get_fallback_cache_directory, redirect_unwritable_caches

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the fallback is for POSIX systems")


@pytest.fixture(autouse=True)
def isolate_environment(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"HOME": os.devnull})
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.delitem(sys.modules, "numba", raising=False)  # Or its settings would be reloaded.


def test_a_writable_home_is_left_alone(tmp_path):
    os.environ["HOME"] = str(tmp_path)
    redirect_unwritable_caches()
    assert not {"NUMBA_CACHE_DIR", "MPLCONFIGDIR"} & os.environ.keys()


@pytest.mark.parametrize("home", [os.devnull, "/nonexistent"])
def test_without_a_home_caches_go_to_one_private_directory(tmp_path, home):
    os.environ["HOME"] = home
    redirect_unwritable_caches()
    [directory] = tmp_path.iterdir()
    assert directory == get_fallback_cache_directory()
    assert directory.stat().st_mode & 0o077 == 0
    assert os.environ["NUMBA_CACHE_DIR"] == str(directory / "numba")
    assert os.environ["MPLCONFIGDIR"] == str(directory / "matplotlib")


def test_a_directory_that_others_can_write_to_is_not_used():
    directory = get_fallback_cache_directory()
    directory.chmod(0o777)
    assert get_fallback_cache_directory() != directory
