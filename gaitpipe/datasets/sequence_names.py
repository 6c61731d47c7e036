"""The names that OpenGait and other tools give to sequences, and matching them to labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from pathlib import Path

from gaitpipe.datasets.layouts import Layout, load_layouts
from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.errors import GaitpipeError

_SAMPLED_NAME_COUNT = 30
_TOKEN = re.compile(r"[0-9]+|(?:[A-Za-z]|[^\x00-\x7f])+")
_UNSAFE_CHARACTER = re.compile(r'^\.|[. ]$|[\x00-\x1f<>:"/\\|?*%]')

type _Naming = Callable[[SequenceId], list[str]]
"""Gives the names that a sequence may have."""


def format_opengait_name(id: SequenceId, layout: Layout | None = None) -> str:
    """Return a sequence's `subject/type/view`, with characters that a path cannot hold as %XX.

    The default type is `condition-take`, or `00` without either; the default view is `000`.
    """
    if layout and layout.opengait_name:
        parts = [part.format(**id._asdict()) for part in layout.opengait_name.split("/")]
    else:
        parts = [id.subject, "-".join(filter(None, id[1:3])) or "00", id.view or "000"]
    return "/".join(_UNSAFE_CHARACTER.sub(lambda m: f"%{ord(m[0]):02X}", part) for part in parts)


def map_opengait_conditions(
    ids: Iterable[SequenceId], layout: Layout | None
) -> dict[SequenceId, SequenceId]:
    """Return each id with its condition renamed by the layout's `opengait_conditions`."""
    conditions = layout.opengait_conditions if layout else {}
    take_counts: Counter[tuple[str, str]] = Counter()
    renamed = {}
    for id in sorted(ids):
        names = conditions.get(id.condition, (id.condition,))
        renamed[id] = id._replace(condition=names[min(take_counts[id[:2]], len(names) - 1)])
        take_counts[id[:2]] += 1
    return renamed


def match_names(names: Sequence[str], ids: Sequence[SequenceId], path: Path) -> dict[int, int]:
    """Return, for the index of each id that is named, its index in `names`.

    The names may be the labels in order, or OpenGait's names for any layout; the naming that
    matches best is used for all. Punctuation may differ, and leading zeros may be lost.

    Raises
    ------
    GaitpipeError
        If a name is repeated or ambiguous. The message gives `path`, the file that holds it.
    """
    indices_by_key = [_index_names(names, make_key) for make_key in _KEY_FUNCTIONS]
    if len(indices_by_key[0]) < len(names):
        repeated = next(name for name, indices in indices_by_key[0].items() if indices[1:])
        raise GaitpipeError(f"{path} names the sequence {repeated} twice. Keep one.")
    naming = _select_naming(names, ids)
    result: dict[int, int] = {}
    claimed: set[int] = set()
    # An exact match takes a name before any approximate one can.
    for make_key, indices in zip(_KEY_FUNCTIONS, indices_by_key, strict=True):
        claims: dict[int, SequenceId] = {}
        for position, id in enumerate(ids if len(claimed) < len(names) else ()):
            keys = map(make_key, naming(id)) if position not in result else ()
            for index in (i for key in keys for i in indices.get(key, ()) if i not in claimed):
                if position in result:
                    duplicate = f"as {names[result[position]]} and {names[index]}"
                    raise GaitpipeError(f"{path} names one sequence twice, {duplicate}. Keep one.")
                if claims.setdefault(index, id) != id:
                    candidates = " or ".join(map(_join_labels, (claims[index], id)))
                    raise GaitpipeError(
                        f"{path} has the name {names[index]}, which could be {candidates}. "
                        "Write the labels exactly, joined by slashes."
                    )
                result[position] = index
        claimed.update(claims)
    return result


def _select_naming(names: Sequence[str], ids: Sequence[SequenceId]) -> _Naming:
    layouts = [layout for layout in load_layouts().values() if layout.opengait_name]
    namings: list[_Naming] = [lambda id: [_join_labels(id)]]
    namings += [partial(_list_opengait_names, layout=layout) for layout in [None, *layouts]]
    # The sequences of a few named subjects are enough to tell the namings apart.
    sample = names[:: len(names) // _SAMPLED_NAME_COUNT + 1]
    first_tokens = {_split_unpadded_tokens(name)[:1] for name in sample}
    subjects = {id.subject for id in ids}
    subjects = {name for name in subjects if _split_unpadded_tokens(name)[:1] in first_tokens}
    candidates = [id for id in ids if id.subject in subjects] or ids
    key_sets = [(make_key, set(map(make_key, names))) for make_key in _KEY_FUNCTIONS[1:]]

    def count_matches(naming: _Naming) -> list[int]:
        expected = [name for id in candidates for name in naming(id)]
        return [len(keys.intersection(map(make_key, expected))) for make_key, keys in key_sets]

    return max(namings, key=count_matches)


def _list_opengait_names(id: SequenceId, layout: Layout | None) -> list[str]:
    conditions = (layout.opengait_conditions if layout else {}).get(id.condition, [id.condition])
    return [format_opengait_name(id._replace(condition=name), layout) for name in conditions]


def _index_names(
    names: Sequence[str], make_key: Callable[[str], Hashable]
) -> dict[Hashable, list[int]]:
    indices = defaultdict(list)
    for index, name in enumerate(names):
        indices[make_key(name)].append(index)
    return indices


def _join_labels(id: SequenceId) -> str:
    return "/".join(filter(None, id))


def _split_tokens(name: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(name))


def _split_unpadded_tokens(name: str) -> tuple[str, ...]:
    return tuple(token.lstrip("0") or "0" for token in _TOKEN.findall(name))


_KEY_FUNCTIONS: list[Callable[[str], Hashable]] = [str, _split_tokens, _split_unpadded_tokens]
