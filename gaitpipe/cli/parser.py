"""An argument parser that reports a mistake in one line, with a suggestion."""

import argparse
import re
import sys
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any, NoReturn

from gaitpipe.errors import GaitpipeError


class UsageError(GaitpipeError):
    """Invalid command-line arguments."""


class Parser(argparse.ArgumentParser):
    """Rejects unknown arguments, unless the command sets a default for `further_arguments`."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        options.setdefault("suggest_on_error", True)
        super().__init__(*arguments, **options)
        self._arguments: Sequence[str] = ()

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> tuple[Any, list[str]]:
        self._arguments = sys.argv[1:] if args is None else args
        options, unknown = super().parse_known_args(args, namespace)
        if self.get_default("further_arguments") is not None:
            options.further_arguments = unknown
        elif unknown:
            self._arguments = unknown
            self.error(f"unrecognised arguments: {' '.join(unknown)}")
        return options, []

    def error(self, message: str) -> NoReturn:
        # argparse reports a missing required option before the mistyped flag that caused it.
        if "required" in message or "unrecognised" in message:
            options = list_options(self)
            unknown = [
                argument
                for argument in self._arguments
                if not any(option.startswith(argument.partition("=")[0]) for option in options)
            ]
            message = describe_unknown_option(unknown, options) or message
        raise make_usage_error(self.prog, re.sub(r"\? \(choose from .*", "?", message))


def list_options(parser: argparse.ArgumentParser) -> list[str]:
    """Return a parser's long options."""
    uncoloured_help = re.sub(r"\x1b\[[\d;]*m", "", parser.format_help())
    return re.findall(r"(?m)(?:^  |, )(--[\w-]+)", uncoloured_help)


def describe_unknown_option(arguments: Iterable[str], *option_lists: list[str]) -> str | None:
    """Name the first flag among unknown arguments. Earlier lists are preferred for a suggestion."""
    names = (argument.partition("=")[0] for argument in arguments)
    flag = next((name for name in names if re.fullmatch(r"--\w.*|-[a-z]{2,}", name)), None)
    if flag is None:
        return None
    for options in option_lists:
        choices = [option.lstrip("-") for option in options]
        if matches := get_close_matches(flag.lstrip("-").lower(), choices, n=1, cutoff=0.65):
            return f"unknown option {flag}. Did you mean --{matches[0]}?"
    return f"unknown option {flag}"


def make_usage_error(command: str, message: str) -> UsageError:
    """Return an error whose message is one line, and ends with a suggestion or a reference."""
    ending = "" if message.endswith("?") else f". See: {command} --help"
    return UsageError(" ".join(message.split()).rstrip(".") + ending)
