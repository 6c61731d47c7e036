"""Normalisation of people's names, and detection of spellings that look alike."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

from gaitpipe.errors import GaitpipeError

MAX_NAME_LENGTH = 200

# Unicode's Default_Ignorable_Code_Point property, and the blank Braille cell.
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
# Between non-Latin characters, joiners select letter forms (Persian, Indic scripts, emoji).
_SHAPING_JOINER = re.compile(r"(?<=[^\x00-\u05ff\u200b-\u200f])[\u200c\u200d](?=[^\x00-\u05ff])")


def normalise_name(name: str) -> str:
    """Return `name` in NFC, with single spaces and without invisible characters."""
    visible = _INVISIBLE.sub(
        lambda match: match[0] if _SHAPING_JOINER.match(name, match.start()) else "", name
    )
    return unicodedata.normalize("NFC", " ".join(visible.split()))


def validate_name(name: str) -> str:
    """Return the normalised `name`, or raise GaitpipeError unless it is one short line of text."""
    categories = set(map(unicodedata.category, name.strip()))
    if categories & {"Cc", "Cs", "Zl", "Zp"}:
        raise GaitpipeError(f"A name must be one line of text; got {name[:MAX_NAME_LENGTH]!r}.")
    normalised = normalise_name(name)
    if not 0 < len(normalised) <= MAX_NAME_LENGTH:
        raise GaitpipeError(
            f"A name must have 1 to {MAX_NAME_LENGTH} visible characters; got {len(normalised)}."
        )
    return normalised


def find_confusable_names(name: str, names: Iterable[str]) -> list[str]:
    """Return the other `names` that differ from `name` only by case, width or homoglyphs."""
    keys = _compute_keys(name)
    return sorted(other for other in names if other != name and keys & _compute_keys(other))


def describe_name(name: str) -> str:
    """Quote a name, with its escaped form if that shows which characters it holds."""
    return repr(name) if name.isascii() else f"{name!r} ({name!a})"


@cache
def _compute_keys(name: str) -> frozenset[tuple[str, str]]:
    """Return keys of which two confusable names share at least one.

    Case folding and ASCII homoglyphs are never combined, which would equate "Ian" and "Lan".
    """
    text = unicodedata.normalize("NFKD", _INVISIBLE.sub("", name))
    folded = {text.casefold(), _latinise(text).casefold(), _latinise(text.casefold())}
    shape = "".join(map(_get_prototype, text))
    return frozenset({("shape", shape), *(("case", key) for key in folded)})


def _latinise(text: str) -> str:
    return "".join(char if char.isascii() else _get_prototype(char) for char in text)


@cache
def _get_prototype(character: str) -> str:
    """Return the character that Unicode's confusables table (UTS #39) maps `character` to."""
    # The table is symmetric here, so the prototype is the member with the most homoglyphs.
    members = sorted({character, *_list_homoglyphs(character)})
    return max(members, key=lambda member: len(_list_homoglyphs(member)))


@cache
def _list_homoglyphs(character: str) -> list[str]:
    from confusable_homoglyphs.confusables import is_confusable

    entries = is_confusable(character, greedy=True) or ()
    glyphs = (glyph["c"] for entry in entries for glyph in entry["homoglyphs"])
    return [glyph for glyph in glyphs if len(glyph) == 1]
