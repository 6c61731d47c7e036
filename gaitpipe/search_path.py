"""Making the directories of users' plug-in modules importable."""

import sys
from collections.abc import Iterable
from pathlib import Path


def extend_search_path(directories: Iterable[Path | str]) -> None:
    """Append directories to `sys.path`, where they cannot shadow an installed package."""
    sys.path += [path for path in map(str, directories) if path not in sys.path]
