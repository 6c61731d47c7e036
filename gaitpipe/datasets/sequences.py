"""The identifier of a sequence, and the frames that a dataset holds for it."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from numpy import ndarray

Kind = Literal["masks", "geis", "tensors", "videos"]


class SequenceId(NamedTuple):
    """One walk seen by one camera. Labels are text as written; an absent label is empty."""

    subject: str
    condition: str
    take: str
    view: str


class Frame(NamedTuple):
    """One image of a sequence: grey uint8 of shape (height, width), or None if unreadable.

    In a dataset of GEIs it is a GEI. In a dataset of tensors it is a half cycle, of shape
    (height, width, frames), with the person at 255.
    """

    number: int
    pixels: ndarray | None


class Recording(NamedTuple):
    """A sequence's frames in order. Each iteration over `frames` decodes them lazily."""

    id: SequenceId
    frames: Iterable[Frame]


def get_natural_sort_key(label: str) -> list[Any]:
    """Return a sort key that puts 2 before 10: text and integers, alternating."""
    parts = re.split(r"([0-9]+)", label)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def sort_naturally(labels: Iterable[str]) -> list[str]:
    """Return the labels sorted with 2 before 10, and 02 before 2."""
    return sorted(sorted(labels), key=get_natural_sort_key)
