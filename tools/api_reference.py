"""Write docs/reference.md from the signatures and docstrings of the public names."""

import inspect
import re
from annotationlib import Format
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import gaitpipe

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
INTRODUCTION = """<!-- `make reference` writes this page. -->
# API reference

Everything that `import gaitpipe` offers. [The library](library.md) shows how it is used.
"""


def format_reference() -> str:
    names = sorted(dir(gaitpipe), key=lambda name: (name[0].isupper(), name))
    sections = [text for name in names for text in _format_object(name, getattr(gaitpipe, name))]
    return "\n".join([INTRODUCTION, *sections])


def _format_object(name: str, documented: Any) -> Iterator[str]:
    yield _format_entry("##", f"gaitpipe.{name}", documented)
    for attribute, member in vars(documented).items() if isinstance(documented, type) else ():
        is_property = isinstance(member, property | cached_property)
        if attribute[0] != "_" and (is_property or inspect.isroutine(member)) and member.__doc__:
            yield _format_entry("###", f"{name}.{attribute}", getattr(documented, attribute))


def _format_entry(level: str, name: str, documented: Any) -> str:
    call = f"`{name}{_format_signature(documented)}`\n\n" if callable(documented) else ""
    return f"{level} `{name}`\n\n{call}{_convert_docstring(inspect.getdoc(documented) or '')}\n"


def _format_signature(function: Any) -> str:
    """Return the parameters and their defaults. The docstring gives their types."""
    signature = inspect.signature(function, annotation_format=Format.STRING)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    return str(signature.replace(parameters=parameters, return_annotation=signature.empty))


def _convert_docstring(docstring: str) -> str:
    """Convert NumPy-style sections to Markdown lists."""
    text, *sections = re.split(r"\n\n(\w[\w ]*)\n-{3,}\n", docstring)
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        text += f"\n\n**{title}**\n"
        for heading, description in re.findall(r"^(\S.*)((?:\n +.*)*)", body, re.MULTILINE):
            name, _, kind = heading.partition(" : ")
            text += f"\n- `{name}`{kind and f' ({kind})'}{description and ':'}"
            text += " ".join(["", *description.split()])
    return text


if __name__ == "__main__":
    PAGE.write_text(format_reference(), encoding="utf-8")
