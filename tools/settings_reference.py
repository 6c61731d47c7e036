"""Rewrite the reference in config/README.md from the settings' types and docstrings."""

import json
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal, TypeAliasType, get_args, get_origin, get_type_hints

from pydantic import BaseModel

from gaitpipe.introspection import get_summary, read_field_docstrings
from gaitpipe.methods.registry import METHODS, create
from gaitpipe.study.settings import Study

PAGE = Path(__file__).parents[1] / "config" / "README.md"
MARKER = "<!-- `make reference` writes everything below. -->\n"
HEADER = "| Setting | Default | Meaning |\n| --- | --- | --- |\n"


def format_reference() -> str:
    groups = "".join(_format_group(key, model) for key, model in _iterate_groups("", Study))
    names = [name for name, (_, implied_settings) in METHODS.items() if not implied_settings]
    methods = "".join(map(_format_method, names))
    return f"\n## Study settings\n{groups}\n## Method settings\n{methods}"


def _iterate_groups(key: str, model: type[BaseModel]) -> Iterator[tuple[str, type[BaseModel]]]:
    """Yield each group of settings with its dotted key. A type that repeats is yielded once."""
    yield key, model
    visited = set()
    for name, field in model.model_fields.items():
        for child in _iterate_types(field.annotation):
            if isinstance(child, type) and issubclass(child, BaseModel) and child not in visited:
                visited.add(child)
                suffix = ".NAME" if get_origin(field.annotation) is dict else ""
                yield from _iterate_groups(f"{key}.{name}{suffix}".lstrip("."), child)


def _format_group(key: str, model: type[BaseModel]) -> str:
    defaults = {
        name: ... if field.is_required() else field.default
        for name, field in model.model_fields.items()
    }
    if model is Study:  # Loading a file supplies these.
        defaults |= {"name": None, "out": None}
    return _format_section(f"`{key}`" if key else "Top level", model, defaults)


def _format_method(name: str) -> str:
    method = create(name)
    defaults = {field.name: field.default for field in fields(method) if field.init}
    return _format_section(f"`{name}`", type(method), defaults) if defaults else ""


def _format_section(title: str, documented: type, defaults: dict[str, Any]) -> str:
    docstrings, hints = read_field_docstrings(documented), get_type_hints(documented)
    rows = "".join(
        f"| `{name}` | {_format_default(value)} | {_describe(docstrings[name], hints[name])} |\n"
        for name, value in defaults.items()
    )
    return f"\n### {title}\n\n{get_summary(documented)}\n\n{HEADER}{rows}"


def _iterate_types(annotation: Any) -> Iterator[Any]:
    yield annotation
    is_alias = isinstance(annotation, TypeAliasType)
    for argument in [annotation.__value__] if is_alias else get_args(annotation):
        yield from _iterate_types(argument)


def _describe(docstring: str, annotation: Any) -> str:
    """Return the docstring as a table cell, with the choices if it does not name them all."""
    literals = [part for part in _iterate_types(annotation) if get_origin(part) is Literal]
    choices = [str(choice) for literal in literals for choice in get_args(literal)]
    if not all(choice in docstring for choice in choices):
        docstring += f" Choices: {', '.join(f'`{choice}`' for choice in choices)}."
    return docstring.replace("|", r"\|")


def _format_default(value: Any) -> str:
    if value is ...:
        return "required"
    if value is None or isinstance(value, BaseModel) or value in ("", (), {}):
        return ""
    return "`" + json.dumps(value).replace('"', "") + "`"


if __name__ == "__main__":
    introduction = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
    PAGE.write_text(introduction + MARKER + format_reference(), encoding="utf-8")
