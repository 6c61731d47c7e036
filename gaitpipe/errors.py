"""Errors that the user can correct, which the command prints without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class GaitpipeError(ValueError):
    """Invalid input. The message names the cause and the remedy."""


class UnsupportedDataError(GaitpipeError):
    """A method requires something that the dataset or the protocol lacks."""


def suggest_choice(name: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the choice closest to `name`, or else lists them all."""
    choices = sorted(choices)
    if matches := get_close_matches(name, choices, n=1):
        return f"Did you mean {matches[0]!r}?"
    return f"The choices are {', '.join(choices)}."
