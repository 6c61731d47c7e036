"""The order and numbers of a series of frames, from their file names."""

import re
from collections import Counter
from collections.abc import Sequence
from operator import lt
from os.path import commonprefix
from string import digits

type FrameKey = tuple[int, ...]

_NUMBER = re.compile(r"[0-9]{1,30}")
_DELETE_DIGITS = str.maketrans("", "", digits)
_SHORTEST_DECIMAL = re.compile(r"(.*[0-9]\.)(0|[0-9]{0,29}[1-9])")
_COPY_MARKER = re.compile(r"\(\)|copy")


def parse_frame_keys(names: Sequence[str]) -> list[FrameKey | None] | None:
    """Return a sort key for each file name: its numbers after the prefix that all names share.

    The key is None for a name that does not follow the dominant naming scheme, such as that of a
    preview. The result is None if no scheme dominates.
    """
    stems = [name.rpartition(".")[0].lower() for name in names]
    if stems and "." in stems[0]:
        stems = _pad_decimal_fractions(stems)
    prefix_length = len(commonprefix(stems).rstrip(digits)) if len(stems) > 1 else 0  # noqa: RUF071
    counters = [stem[prefix_length:] for stem in stems]
    # The common case, in which only a counter follows the prefix, needs no regular expression.
    text = "".join(counters)
    if text.isascii() and text.isdecimal() and all(counters) and max(map(len, counters)) <= 30:
        return list(zip(map(int, counters), strict=True))
    keys = [tuple(map(int, _NUMBER.findall(counter))) for counter in counters]
    templates = "/".join(stems).translate(_DELETE_DIGITS).split("/")
    schemes = list(zip(templates, map(len, keys), strict=False))
    counts = {scheme: count for scheme, count in Counter(schemes).items() if scheme[1]}
    frequent = [scheme for scheme in counts if 2 * counts[scheme] > max(counts.values())]
    # Copies, such as "007 (1).png", can be as numerous as the frames.
    dominant = [scheme for scheme in frequent if not _COPY_MARKER.search(scheme[0])] or frequent
    if len(dominant) > 1:
        return None
    return [key if scheme in dominant else None for key, scheme in zip(keys, schemes, strict=False)]


def select_frame_numbers(keys: Sequence[FrameKey]) -> list[int] | None:
    """Return the last column of the sorted keys that strictly increases, or None if none does."""
    columns = reversed(list(zip(*keys, strict=True)))
    return next(
        (list(column) for column in columns if all(map(lt, column, column[1:], strict=False))), None
    )


def _pad_decimal_fractions(stems: list[str]) -> list[str]:
    """Pad times such as 1.16 and 1.2 to one width. A counter differs: it reaches 1.10."""
    matches = [match for stem in stems if (match := _SHORTEST_DECIMAL.fullmatch(stem))]
    if len(matches) < len(stems):
        return stems
    width = max(len(match[2]) for match in matches)
    return [match[1] + match[2].ljust(width, "0") for match in matches]
