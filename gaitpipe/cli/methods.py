"""`gaitpipe methods`: the methods and their settings."""

import argparse
import json
import shutil
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from gaitpipe.cli.output import print_lines


def add_commands(subparsers: Any) -> None:
    """Add `methods` to the command's subparsers."""
    parser = subparsers.add_parser(
        "methods",
        help="list the methods and their settings",
        description="List the methods and the defaults of their settings. A study changes them "
        "under `settings:`, as in `settings: {gge: {kernel: projection}}`.",
    )
    parser.add_argument(
        "names",
        metavar="NAME",
        nargs="*",
        help="explain each setting of these methods; an import path such as my_module:MyMethod too",
    )
    parser.set_defaults(handler=print_methods)


def print_methods(options: argparse.Namespace) -> None:
    """Print the named methods in full, or else a summary of all of them."""
    from gaitpipe.methods.registry import METHODS
    from gaitpipe.search_path import extend_search_path

    extend_search_path([Path.cwd()])
    for name in options.names:
        print_lines(*_describe_in_full(name))
    if options.names:
        return
    names_by_class: dict[str, list[str]] = {}
    for name, (path, implied) in METHODS.items():
        names = names_by_class.setdefault(path, [])
        names.insert(len(names) if implied else 0, name)
    for name, *variants in names_by_class.values():
        print_lines(*_describe_briefly(name, variants))
    print_lines("`gaitpipe methods NAME` explains each setting.")


def _describe_briefly(name: str, variants: list[str]) -> Iterator[str]:
    from gaitpipe.introspection import get_summary
    from gaitpipe.methods.registry import create

    method = create(name)
    yield name
    yield from _wrap(get_summary(type(method)), 2)
    yield from _wrap(f"Settings: {_format_params(method.get_params(deep=False)) or 'none'}", 2, 4)
    if variants:
        yield from _wrap(f"Variants: {', '.join(variants)}", 2, 4)
    yield ""


def _describe_in_full(name: str) -> Iterator[str]:
    from gaitpipe.introspection import get_summary, read_field_docstrings
    from gaitpipe.methods.registry import create

    method = create(name)
    docstrings = read_field_docstrings(type(method))
    yield from _wrap(f"{name}: {get_summary(type(method))}", 0, 2)
    for key, value in method.get_params(deep=False).items():
        yield f"  {_format_params({key: value})}"
        yield from _wrap(docstrings.get(key, ""), 6)
    yield ""


def _format_params(params: Mapping[str, Any]) -> str:
    values = (json.dumps(value, default=str).replace('"', "") for value in params.values())
    return ", ".join(f"{key}={value}" for key, value in zip(params, values, strict=True))


def _wrap(text: str, indent: int, hanging_indent: int | None = None) -> list[str]:
    return textwrap.wrap(
        text,
        min(shutil.get_terminal_size((100, 24)).columns, 100),
        initial_indent=" " * indent,
        subsequent_indent=" " * (hanging_indent or indent),
        break_on_hyphens=False,
    )
