"""Reading YAML with every scalar as a string, so that view 090 and subject 007 stay as written."""

import re
from pathlib import Path
from typing import Any

import yaml

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.files import read_text

MAX_BYTES = 1_000_000
MAX_VALUES = 200_000
MAX_DEPTH = 20
_STANDARD_TAG_PREFIX = "tag:yaml.org,2002:"
_NULL_TAG, _MERGE_TAG = f"{_STANDARD_TAG_PREFIX}null", f"{_STANDARD_TAG_PREFIX}merge"
# Text copied from a web page has no-break spaces, which YAML would read as part of a scalar.
_SPACING = re.compile(r"(?:^|(?<=[:,-]))[ \xa0]+|[ \xa0]+(?=\r?$|#)", re.MULTILINE)


def read_yaml(path: Path) -> dict[str, Any]:
    """Return the mapping in a YAML file. Only an explicit `null` or `~` gives None.

    Raises
    ------
    GaitpipeError
        If the file is invalid or exceeds a limit, or a key is duplicated or has no value.
    """
    text = _SPACING.sub(lambda spaces: " " * len(spaces[0]), read_text(path, MAX_BYTES))
    try:
        _check_depth(text)
        content = _NodeConverter().convert(yaml.compose(text, yaml.CSafeLoader))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise GaitpipeError(f"{path}{line}: {_describe_error(error, text)}") from None
    except yaml.YAMLError as error:
        raise GaitpipeError(f"{path} is not YAML: {str(error).splitlines()[0]}.") from None
    if not isinstance(content, dict):
        raise GaitpipeError(f"{path} holds no settings. A study has `dataset:` and `experiments:`.")
    return content


class _NodeConverter:
    """Counts values while it expands aliases, which can make a small file enormous."""

    def __init__(self) -> None:
        self.value_count = 0

    def convert(self, node: Any, depth: int = 0) -> Any:
        self.value_count += 1
        if self.value_count > MAX_VALUES or depth > MAX_DEPTH:
            raise _make_error(f"its aliases expand past the limit of {MAX_VALUES:,} values", node)
        if node is None or node.tag == _NULL_TAG:
            return None
        if not node.tag.startswith(_STANDARD_TAG_PREFIX):
            raise _make_error(f"YAML reads {node.tag!r} as a tag. Put the value in quotes", node)
        if isinstance(node, yaml.ScalarNode):
            return node.value
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, depth + 1) for item in node.value]
        return self._convert_mapping(node, depth)

    def _convert_mapping(self, node: Any, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        explicit: dict[str, Any] = {}
        for key, child in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _make_error("a key is expected here. Put text with braces in quotes", key)
            if child.tag == _NULL_TAG and not child.value:
                raise _make_error(_describe_missing_value(key.value, node.flow_style), key)
            value = self.convert(child, depth + 1)
            sources = value if isinstance(value, list) else [value]
            if key.tag == _MERGE_TAG and all(isinstance(source, dict) for source in sources):
                for source in reversed(sources):
                    merged |= source
            elif key.value in explicit:
                raise _make_error(f"{key.value!r} is given twice. Keep one", key)
            else:
                explicit[key.value] = value
        return merged | explicit


def _check_depth(text: str) -> None:
    """Reject deep nesting from the parser's flat events, before anything recurses."""
    depth = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise _make_error(f"it is nested past the limit of {MAX_DEPTH} levels", event)


def _make_error(problem: str, node: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


def _describe_missing_value(key: str, is_in_braces: bool) -> str:
    if ":" in key:
        remedy = f"Put a space after the colon: {key.replace(':', ': ', 1)}"
    elif is_in_braces:
        remedy = (
            "Inside braces a comma starts a new key: write a list in brackets, as in [01, 02], "
            "and a decimal with a point"
        )
    else:
        remedy = "Give it one, indent the lines that belong to it, or delete it"
    return f"the key {key!r} has no value. {remedy}"


def _describe_error(error: yaml.MarkedYAMLError, text: str) -> str:
    if type(error) is yaml.MarkedYAMLError:
        return f"{error.problem}."
    lines = text.split("\n")
    line = lines[min(error.problem_mark.line, len(lines) - 1)] if error.problem_mark else ""
    if "\t" in line:
        return "YAML does not allow a tab here. Use spaces."
    if line.startswith("```"):
        return "``` is Markdown, not YAML. Delete the line."
    if "\\" in line and '"' in line:
        return "a backslash in double quotes is an escape. Put the path in single quotes."
    if "alias" in f"{error.context} {error.problem}":
        return "a value that starts with * must name an anchor. Put a pattern in quotes."
    return f"not YAML: {error.problem}."
