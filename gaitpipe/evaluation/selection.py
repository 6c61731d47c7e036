"""Resolving a protocol's selectors and subject lists against a dataset's labels."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from gaitpipe.datasets.partitions import read_partition
from gaitpipe.datasets.sequences import SequenceId, get_natural_sort_key, sort_naturally
from gaitpipe.errors import GaitpipeError, suggest_choice
from gaitpipe.evaluation.protocols import Protocol, Selector, match_labels

MAX_SUGGESTED_LABELS = 20


class Selection:
    """The sequences that a protocol selects, as rows of `ids`."""

    def __init__(self, protocol: Protocol, ids: Sequence[SequenceId]) -> None:
        self.protocol, self.ids = protocol, ids
        self._labels = {
            field: {sequence[index] for sequence in ids}
            for index, field in enumerate(SequenceId._fields)
        }
        self._listed_rows: dict[str, set[int]] = {}

    @cached_property
    def partition(self) -> dict[str, list[str]]:
        assert self.protocol.partition is not None
        return read_partition(self.protocol.partition)

    def select_rows(self, selector: Selector, rows: Iterable[int]) -> list[int]:
        """Return those of `rows` that `selector` matches."""
        rows = list(rows)
        for index, field in enumerate(SequenceId._fields):
            if (patterns := getattr(selector, field)) is not None:
                labels = match_labels(patterns, self._labels[field])
                rows = [row for row in rows if self.ids[row][index] in labels]
        for key, is_listed in ((selector.listed_in, True), (selector.not_listed_in, False)):
            if key is not None:
                listed = self._get_listed_rows(key)
                rows = [row for row in rows if (row in listed) == is_listed]
        return rows

    def split_subjects(self) -> list[tuple[set[str], set[str]]]:
        """Return the training subjects and the test subjects of each fold."""
        protocol, subjects = self.protocol, self._labels["subject"]
        if protocol.partition is not None:
            self._check_partition_subjects()
            training = subjects.intersection(self.partition["TRAIN_SET"])
            test = subjects.intersection(self.partition["TEST_SET"])
        elif protocol.training_subjects == ("half",):
            ordered = sort_naturally(subjects)
            training, test = set(ordered[: len(ordered) // 2]), set(ordered[len(ordered) // 2 :])
        elif protocol.training_subjects is not None:
            for item in _find_unmatched(protocol.training_subjects, subjects):
                raise self._make_unmatched_error("training_subjects", "subject", item)
            training = match_labels(protocol.training_subjects, subjects)
            test = subjects - training
        else:
            return [(subjects, subjects)]
        if not training or not test:
            raise GaitpipeError(
                f"of the data's {len(subjects)} subjects, {len(training)} would train and "
                f"{len(test)} be tested. Choose training subjects that leave some on each side."
            )
        return [(training, test), (test, training)] if protocol.swap else [(training, test)]

    def check_selectors(self, training_rows: list[int], test_rows: list[int]) -> None:
        """Raise an error for a selector item that matches none of the sequences it selects from.

        The exception is a probe set that a partial dataset lacks altogether, unless its item
        differs from a label only in case or leading zeros, or no probe set is left.
        """
        selectors = self.protocol.selectors
        selected = {
            path: self.select_rows(selector, training_rows if path == "training" else test_rows)
            for path, selector in selectors.items()
        }
        has_probes = any(rows for path, rows in selected.items() if path.startswith("probes."))
        for path, rows in selected.items():
            is_absent = path.startswith("probes.") and has_probes and not rows
            for index, (field, labels) in enumerate(self._labels.items()):
                items = getattr(selectors[path], field) or ()
                for item in _find_unmatched(items, labels):
                    if not is_absent or _find_variant(item, labels):
                        raise self._make_unmatched_error(path, field, item)
                if rows and (unused := _find_unmatched(items, {self.ids[r][index] for r in rows})):
                    raise GaitpipeError(
                        f"{path}: the {field} {unused[0]!r} selects nothing, given the selector's "
                        "other labels and the subjects on its side of the split. Remove it."
                    )
            if not rows and not is_absent:
                raise GaitpipeError(
                    f"{path} selects no sequence: no subject on its side of the split has that "
                    "combination of labels."
                )

    def find_absent_subjects(self) -> list[str]:
        """Return the subjects that the partition file names and the data lacks."""
        named = [*self.partition["TRAIN_SET"], *self.partition["TEST_SET"]]
        return [subject for subject in named if subject not in self._labels["subject"]]

    def find_unassigned_subjects(self) -> list[str]:
        """Return the data's subjects that the partition file does not name."""
        named = {*self.partition["TRAIN_SET"], *self.partition["TEST_SET"]}
        return sorted(self._labels["subject"] - named)

    def _check_partition_subjects(self) -> None:
        # A partition may cover more subjects than the data, or fewer. Both at once is a mismatch.
        absent, unassigned = self.find_absent_subjects(), self.find_unassigned_subjects()
        if absent and unassigned:
            subject = _find_variant(unassigned[0], absent) or absent[0]
            raise GaitpipeError(
                f"{self.protocol.partition} names the subject {subject!r}, which the data lacks, "
                f"and omits the data's subject {unassigned[0]!r}. Correct or remove {subject!r}."
            )

    def _get_listed_rows(self, key: str) -> set[int]:
        if key not in self._listed_rows:
            path, template = self.protocol.partition, self.protocol.partition_names
            if key not in self.partition:
                raise GaitpipeError(f"{path} has no list {key}, which the protocol selects by.")
            listed = set(self.partition[key])
            names = [template.format(**sequence._asdict()) for sequence in self.ids]
            # A partial dataset may lack whole subjects, whom the names start with.
            absent_subjects = set(self.find_absent_subjects())
            for name in sorted(listed.difference(names)):
                if name.partition("-")[0] not in absent_subjects:
                    raise GaitpipeError(
                        f"{key} of {path} lists {name!r}, which the data lacks. Its sequences have "
                        f"names such as {names[0]!r}: check the list, and partition_names."
                    )
            self._listed_rows[key] = {row for row, name in enumerate(names) if name in listed}
        return self._listed_rows[key]

    def _make_unmatched_error(self, path: str, field: str, item: str) -> GaitpipeError:
        labels = self._labels[field]
        if labels == {""}:
            hint = f"This dataset has no {field} labels."
        elif variant := _find_variant(item, labels):
            hint = f"Did you mean {variant!r}?"
        elif len(labels) <= MAX_SUGGESTED_LABELS:
            hint = suggest_choice(item, labels)
        else:
            hint = f"The labels run from {min(labels)!r} to {max(labels)!r}."
        return GaitpipeError(f"{path}: no sequence has the {field} {item!r}. {hint}")


def describe_partition_gaps(protocol: Protocol, ids: Sequence[SequenceId]) -> list[str]:
    """Return a sentence for subjects in only the partition file, and for those in only the data."""
    if protocol.partition is None:
        return []
    selection, name = Selection(protocol, ids), protocol.partition.name
    gaps = {
        f"of {name} that the data lacks": selection.find_absent_subjects(),
        f"that {name} does not name": selection.find_unassigned_subjects(),
    }
    return [
        f"leaves out the subjects {reason}: {len(subjects):,}, such as {subjects[0]!r}."
        for reason, subjects in gaps.items()
        if subjects
    ]


def _find_unmatched(items: Iterable[str], labels: set[str]) -> list[str]:
    return [item for item in items if item not in labels and not match_labels([item], labels)]


def _find_variant(item: str, labels: Collection[str]) -> str | None:
    """Return a label that differs from `item` only in case, outer spaces or leading zeros."""
    key = get_natural_sort_key(item.strip().casefold())
    variants = (label for label in labels if get_natural_sort_key(label.strip().casefold()) == key)
    return min(variants, default=None)
