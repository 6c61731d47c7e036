"""Protocols: the declarative choice of training, gallery and probe templates."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from gaitpipe.datasets.sequences import get_natural_sort_key
from gaitpipe.settings import Settings


def parse_list(value: Any) -> Any:
    """Split a comma-separated string into its items. Other values pass through."""
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else value


def _wrap_scalar(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value


Patterns = Annotated[tuple[str, ...], BeforeValidator(_wrap_scalar), Field(min_length=1)]
LabelNames = Annotated[
    tuple[Literal["condition", "take", "view"], ...], BeforeValidator(parse_list)
]
PartitionList = Literal["PROBE_SET", "GALLERY_SET"]
RankUnit = Literal["subject", "template"]
UnenrolledPolicy = Literal["ignore", "miss"]


class Selector(Settings):
    """Sequences chosen by their labels. Each label setting is a label, a range such as `01..04`,
    a range with a step such as `001..099..2`, a pattern such as `nm*`, or a list of those. An
    omitted setting selects everything. An item that matches no label is an error."""

    subject: Patterns | None = None
    """The subjects to select."""
    condition: Patterns | None = None
    """The conditions to select, such as `nm`."""
    take: Patterns | None = None
    """The takes to select, such as `01`."""
    view: Patterns | None = None
    """The views to select, such as `090`."""
    listed_in: PartitionList | None = None
    """Select only the sequences in this list of the protocol's `partition` file."""
    not_listed_in: PartitionList | None = None
    """Select only the sequences that are not in this list of the `partition` file."""


class Protocol(Settings):
    """Which templates train, which are enrolled and which are probes."""

    gallery: Selector
    """The sequences that are enrolled."""
    probes: Annotated[dict[str, Selector], Field(min_length=1)]
    """The probe sets, by name. One that the data lacks is left out, with a note."""
    views: Literal["pooled", "same", "different"] = "pooled"
    """`pooled` makes one gallery. The others make a gallery per view, and match it with the
    probes of the `same` view or of each `different` view; rates are then means over view pairs."""
    training_subjects: Patterns | None = None
    """Subjects that train and are not tested: labels, or `half` for the first half in sorted
    order. Without training subjects or `training`, a method trains on the gallery."""
    partition: Path | None = None
    """An OpenGait partition file that names the training and test subjects, and may list probe or
    gallery sequences."""
    partition_names: str = "{subject}-{condition}-{take}-{view}"
    """How the partition file's `PROBE_SET` and `GALLERY_SET` name a sequence."""
    swap: bool = False
    """Run again with the training and test subjects exchanged."""
    training: Selector | None = None
    """The sequences that train; by default all those of the training subjects."""
    sets_across: LabelNames = ()
    """Make each template the set of a subject's sequences that differ only in these labels."""
    gallery_sets_across: LabelNames = ()
    """Like `sets_across`, for the gallery alone. `take` enrols one template per subject."""
    random_takes: PositiveInt | None = None
    """Enrol this many of each subject's gallery takes, drawn at random. Only the others may be
    probes."""
    repeats: Annotated[int, Field(ge=1, le=1000)] = 1
    """How many times to draw `random_takes`."""
    seed: NonNegativeInt = 0
    """The seed of those draws."""
    probe_view_given: bool = True
    """Whether methods are told a probe's view, or must estimate it."""
    unenrolled: UnenrolledPolicy = "ignore"
    """Whether closed-set rates `ignore` a probe whose subject is not enrolled or count a `miss`."""
    rank_by: RankUnit = "subject"
    """Whether a rank counts the gallery's subjects or, as OpenGait does, its templates. Rank-1 is
    the same either way."""
    exclude_same_view: bool = False
    """Ignore the gallery templates that have both the probe's subject and its view (camera), as
    person re-identification does."""
    allow_same_walk: bool = False
    """Accept a gallery or training sequence that has a probe's subject, condition and take. That
    is normally the probe's own walk from another camera, which inflates the scores."""

    @property
    def selectors(self) -> dict[str, Selector]:
        """Every selector, by its path in the protocol, such as `probes.bag`."""
        probes = {f"probes.{name}": selector for name, selector in self.probes.items()}
        training = {} if self.training is None else {"training": self.training}
        return {"gallery": self.gallery, **training, **probes}

    @property
    def separates_subjects(self) -> bool:
        return self.training_subjects is not None or self.partition is not None

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if self.training_subjects is not None and self.partition is not None:
            raise ValueError("give training_subjects or partition, not both.")
        if self.swap and not self.separates_subjects:
            raise ValueError("swap needs training_subjects or partition.")
        if self.repeats > 1 and self.random_takes is None:
            raise ValueError("repeats needs random_takes, or every repeat would be the same.")
        has_view_sets = "view" in self.sets_across + self.gallery_sets_across
        if has_view_sets and self.views != "pooled":
            raise ValueError("a set of views has no single view, so views must be pooled.")
        if self.exclude_same_view and (self.views != "pooled" or has_view_sets):
            raise ValueError("exclude_same_view needs views: pooled, and single-view templates.")
        if re.search(r"[{}]", re.sub(r"{(subject|condition|take|view)}", "", self.partition_names)):
            raise ValueError("partition_names takes {subject}, {condition}, {take} and {view}.")
        for path, selector in self.selectors.items():
            if self.partition is None and (selector.listed_in or selector.not_listed_in):
                raise ValueError(f"{path} names a list of a partition file. Set partition.")
        return self


def match_labels(patterns: Iterable[str], labels: Iterable[str]) -> set[str]:
    """Return the labels that match any pattern: a label, `FIRST..LAST[..STEP]`, or a `*` glob."""
    labels, matches = set(labels), set()
    for pattern in patterns:
        if pattern in labels:
            matches.add(pattern)
        elif bounds := re.fullmatch(r"(.*?)\.\.(.*?)(?:\.\.([1-9][0-9]{0,8}))?", pattern):
            first, last, step = bounds.groups(default="1")
            matches |= {label for label in labels if _is_in_range(label, first, last, int(step))}
        elif "*" in pattern:
            glob = re.compile(".*".join(map(re.escape, pattern.split("*"))))
            matches |= set(filter(glob.fullmatch, labels))
    return matches


def _is_in_range(label: str, first: str, last: str, step: int) -> bool:
    key, low, high = map(get_natural_sort_key, (label, first, last))
    # If the bounds differ only in their numbers, as 2km and 7km do, so must the label.
    if not low <= key <= high or low[::2] == high[::2] != key[::2]:
        return False
    return step == 1 or (len(key) == len(low) > 1 and (key[-2] - low[-2]) % step == 0)
