"""Resolving the import paths by which users name their methods and features."""

from importlib import import_module
from typing import Any

from gaitpipe.errors import GaitpipeError


def import_object(path: str) -> Any:
    """Import the object that a path of the form `module:name` refers to."""
    module, separator, name = path.partition(":")
    if not separator:
        raise GaitpipeError(f"{path!r} is not an import path of the form module:name.")
    try:
        return getattr(import_module(module), name)
    except (ImportError, AttributeError, SyntaxError, TypeError, ValueError) as error:
        raise GaitpipeError(f"{path} cannot be imported: {error}.") from error
