"""Errors of one input, which spare the rest of a batch, and errors that stop the whole batch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gaitpipe.errors import GaitpipeError


class VideoError(GaitpipeError):
    """One input is unreadable, or shows no usable walk. The message is the reason."""


def resolve_input_path(input: str | os.PathLike[str]) -> Path:
    """Return the path of an input. A path that does not exist raises GaitpipeError."""
    path = Path(input).expanduser()
    if not (os.fspath(input) and (path.is_file() or path.is_dir())):
        raise GaitpipeError(f"{os.fspath(input)!r} is not a file or a directory. Check the path.")
    return path


@contextmanager
def require_video_extra() -> Iterator[None]:
    """Turn a failed import of the `video` extra into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise GaitpipeError(
            f'Reading video needs {error.name}. Run `pip install ".[video]"` in gaitpipe\'s '
            "source directory."
        ) from error
