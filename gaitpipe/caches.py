"""Cache directories for numba, matplotlib and Snakemake, where the home directory is read-only."""

import os
import sys
from pathlib import Path


def redirect_unwritable_caches() -> None:
    """Point numba and matplotlib at the fallback directory if the user's cache is unwritable.

    Importing gaitpipe calls this, and child processes inherit the environment variables.
    """
    if directory := get_fallback_cache_directory():
        os.environ.setdefault("NUMBA_CACHE_DIR", str(directory / "numba"))
        os.environ.setdefault("MPLCONFIGDIR", str(directory / "matplotlib"))
        if numba := sys.modules.get("numba"):
            numba.config.reload_config()


def get_fallback_cache_directory() -> Path | None:
    """Return a private directory under the temporary one, or None if the user's cache is usable."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    existing = next((path for path in (cache, *cache.parents) if path.exists()), cache)
    if os.name != "posix" or (
        cache.is_absolute()
        and existing.is_dir()
        and existing not in cache.parents[1:]  # The home directory does not exist.
        and os.access(existing, os.W_OK | os.X_OK)
    ):
        return None
    import tempfile

    directory = Path(tempfile.gettempdir(), f"gaitpipe-cache-{os.getuid()}")
    try:
        directory.mkdir(0o700)
    except FileExistsError:
        # numba unpickles its cache, so no other user may be able to write there.
        status = directory.lstat()
        if status.st_uid != os.getuid() or status.st_mode & 0o077:
            return Path(tempfile.mkdtemp(prefix="gaitpipe-cache-"))
    return directory
