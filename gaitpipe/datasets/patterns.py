"""Path patterns such as `{subject}/{condition}-{take}/{view}/*.png`, which label files."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

from pydantic import model_validator

from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.errors import suggest_choice
from gaitpipe.io.directory_scan import normalise_name
from gaitpipe.io.formats import DATA_EXTENSIONS, get_extension, get_stem
from gaitpipe.settings import Settings

FIELDS = (*SequenceId._fields, "frame", "_")
_TOKEN = re.compile(r"\{\{|\}\}|\{(?P<field>[^{}:]*)(?::(?P<regex>[^{}/]+))?\}|.", re.DOTALL)
_SPECIAL_TOKENS = {"{{": r"\{", "}}": r"\}", "*": "[^/]*?"}

type PathMatch = tuple[SequenceId, str | None]
"""A file's labels, and its frame number as written if the pattern has a `{frame}`."""


class Pattern(Settings):
    """A pattern for the last components of a path, so that enclosing directories do not matter."""

    path: str
    """The pattern's text."""

    subject_suffix: str = ""
    """Text appended to each subject, where two parts of a dataset use the same numbers."""

    paired: bool = False
    """Whether the dataset's `subject_pairs` renames these subjects."""

    @model_validator(mode="before")
    @classmethod
    def _accept_text(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_syntax(self) -> Self:
        try:
            self._regex  # noqa: B018
        except re.error as error:
            raise ValueError(
                f"the pattern {self.path!r} has an invalid regular expression: {error.msg}."
            ) from error
        return self

    @cached_property
    def extension(self) -> str | None:
        """The required extension. Without one, any file of the dataset's kind matches."""
        extension = get_extension(self.path)
        return extension if extension in DATA_EXTENSIONS else None

    @cached_property
    def frame_depth(self) -> int:
        """How many directory levels lie between a sequence's directory and its frames."""
        return self._stem.partition("{frame")[2].count("/")

    @cached_property
    def _stem(self) -> str:
        # Outside a field's regular expression, a backslash is the Windows separator.
        path = re.sub(r"(\{[^{}]*\})|\\", lambda match: match[1] or "/", self.path)
        path = normalise_name(path).removeprefix("./").lstrip("/")
        return get_stem(path) if self.extension else path.removesuffix(".*")

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        parts, named_fields = [], set()
        for token in _TOKEN.finditer(self._stem):
            field = token["field"]
            if token[0] in "{}" and field is None:
                raise ValueError(f"the pattern {self.path!r} has an unmatched brace. Double it.")
            if field is None:
                parts.append(_SPECIAL_TOKENS.get(token[0]) or re.escape(token[0]))
            elif field not in FIELDS:
                raise ValueError(
                    f"a pattern has no field {field!r}. {suggest_choice(field, FIELDS)}"
                )
            elif field in named_fields:
                parts.append(f"(?P={field})")
            elif field == "_":
                parts.append(f"(?:{token['regex'] or '[^/]*?'})")
            else:
                regex = "[0-9]{1,18}" if field == "frame" else token["regex"] or "[^/]+?"
                parts.append(f"(?P<{field}>{regex})")
                named_fields.add(field)
        return re.compile("".join(parts), re.IGNORECASE)

    def match_files(self, directory: str, names: Sequence[str]) -> list[PathMatch | None]:
        """Return the match of each file name in `directory`, or None where it does not match."""
        depth = self._stem.count("/")
        parts = directory.split("/") if directory else []
        if len(parts) < depth:
            return [None] * len(names)
        prefix = "".join(f"{part}/" for part in parts[len(parts) - depth :])
        if self._stem.endswith("/*"):  # Most patterns label whole directories.
            matches = [self._match_path(prefix)] * len(names)
        else:
            matches = [self._match_path(prefix + get_stem(normalise_name(name))) for name in names]
        if self.extension is None:
            return matches
        pairs = zip(names, matches, strict=True)
        return [match if get_extension(name) == self.extension else None for name, match in pairs]

    def _match_path(self, path: str) -> PathMatch | None:
        if not (match := self._regex.fullmatch(path)):
            return None
        fields = match.groupdict()
        subject, *labels = (fields.get(name, "") for name in SequenceId._fields)
        return SequenceId(subject + self.subject_suffix, *labels), fields.get("frame")


def escape_literal(text: str) -> str:
    """Return the piece of a pattern that matches `text`."""
    return text.replace("{", "{{").replace("}", "}}")
