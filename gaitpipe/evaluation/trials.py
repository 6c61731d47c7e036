"""From a protocol and a dataset's labels to the templates of each trial."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.errors import GaitpipeError
from gaitpipe.evaluation.protocols import Protocol, Selector
from gaitpipe.evaluation.selection import Selection

type Members = tuple[int, ...]
"""A template, as the rows of its sequences."""


@dataclass(frozen=True)
class Split:
    """The templates of one trial. `probe_sets` and `counted` have an entry per probe."""

    training: list[Members]
    gallery: list[Members]
    probes: list[Members]
    probe_sets: list[str]
    counted: list[bool]
    gallery_view: str = ""


def make_splits(protocol: Protocol, ids: Sequence[SequenceId]) -> list[Split]:
    """Make one split per fold, repeat and gallery view.

    Raises
    ------
    GaitpipeError
        If a selector item matches nothing, or a probe's sequence or walk trains or is enrolled.
    """
    selection = Selection(protocol, ids)
    folds = [
        [[row for row, id in enumerate(ids) if id.subject in subjects] for subjects in fold]
        for fold in selection.split_subjects()
    ]
    selection.check_selectors(*(list(chain(*rows)) for rows in zip(*folds, strict=True)))
    splits = [split for fold in folds for split in make_fold_splits(selection, *fold)]
    if not any(any(split.counted) for split in splits):
        raise GaitpipeError(
            "the protocol selects no probes that have a gallery to be matched with. "
            "Check views, random_takes and the training subjects."
        )
    for split in splits:
        _check_split(protocol, ids, split)
    return splits


def make_fold_splits(
    selection: Selection, training_rows: list[int], test_rows: list[int]
) -> Iterator[Split]:
    """Yield the splits that draw their gallery and probes from `test_rows`."""
    protocol, ids = selection.protocol, selection.ids
    training = None
    if protocol.separates_subjects or protocol.training is not None:
        rows = selection.select_rows(protocol.training or Selector(), training_rows)
        training = _group_templates(ids, rows, protocol.sets_across)
    for repeat in range(protocol.repeats):
        gallery_rows, probe_rows = selection.select_rows(protocol.gallery, test_rows), test_rows
        if protocol.random_takes is not None:
            walks = _sample_walks(protocol, repeat, (ids[row] for row in gallery_rows))
            gallery_rows = [row for row in gallery_rows if ids[row][:3] in walks]
            probe_rows = [row for row in test_rows if ids[row][:3] not in walks]
        probes = [
            (name, template)
            for name, selector in protocol.probes.items()
            for template in _group_templates(
                ids, selection.select_rows(selector, probe_rows), protocol.sets_across
            )
        ]
        gallery = _group_templates(
            ids, gallery_rows, protocol.sets_across + protocol.gallery_sets_across
        )
        yield from _split_by_view(protocol, ids, training, gallery, probes)


def _split_by_view(
    protocol: Protocol,
    ids: Sequence[SequenceId],
    training: list[Members] | None,
    gallery: list[Members],
    probes: list[tuple[str, Members]],
) -> Iterator[Split]:
    def get_view(template: Members) -> str:
        return "" if protocol.views == "pooled" else ids[template[0]].view

    for view in sorted(set(map(get_view, gallery))):
        enrolled = [template for template in gallery if get_view(template) == view]
        if protocol.views == "different":
            enrolled_rows = set(chain.from_iterable(enrolled))
            selected = [probe for probe in probes if enrolled_rows.isdisjoint(probe[1])]
            counted = [get_view(template) != view for _, template in selected]
        else:
            selected = [probe for probe in probes if get_view(probe[1]) == view]
            counted = [True] * len(selected)
        if selected:
            names, templates = map(list, zip(*selected, strict=True))
            yield Split(
                enrolled if training is None else training,
                enrolled,
                templates,
                names,
                counted,
                view,
            )


def _sample_walks(protocol: Protocol, repeat: int, pool: Iterable[SequenceId]) -> set[tuple]:
    """Order by a hash, so that a subject's draw depends on no other subject and no library."""
    walks_by_subject = defaultdict(set)
    for sequence in pool:
        walks_by_subject[sequence.subject].add(sequence[:3])

    def hash_walk(walk: tuple) -> bytes:
        return hashlib.sha256("\0".join((str(protocol.seed), str(repeat), *walk)).encode()).digest()

    return {
        walk
        for walks in walks_by_subject.values()
        for walk in sorted(walks, key=hash_walk)[: protocol.random_takes]
    }


def _group_templates(
    ids: Sequence[SequenceId], rows: list[int], across: Sequence[str]
) -> list[Members]:
    if not across:
        return [(row,) for row in rows]
    blank_labels, groups = dict.fromkeys(across, ""), defaultdict(list)
    for row in rows:
        groups[ids[row]._replace(**blank_labels)].append(row)
    return [tuple(group) for group in groups.values()]


def _check_split(protocol: Protocol, ids: Sequence[SequenceId], split: Split) -> None:
    if not split.training:
        raise GaitpipeError("training selects no sequence of the training subjects.")
    probe_rows = set(chain.from_iterable(split.probes))
    probe_walks = {} if protocol.allow_same_walk else {ids[row][:3]: row for row in probe_rows}
    roles = {"gallery": split.gallery}
    if not protocol.separates_subjects:
        roles["training set"] = split.training
    for role, templates in roles.items():
        rows = list(chain.from_iterable(templates))
        if shared := probe_rows.intersection(rows):
            raise GaitpipeError(
                f"the sequence {_format_id(ids[min(shared)])} is both a probe and in the {role}. "
                "Give them different takes, conditions or subjects."
            )
        for row in rows:
            if (probe := probe_walks.get(ids[row][:3])) is not None:
                raise GaitpipeError(
                    f"the probe {_format_id(ids[probe])} and {_format_id(ids[row])} in the {role} "
                    "are the same walk from two views, which inflates the scores. Give them "
                    "different takes, or set allow_same_walk: true in the protocol."
                )


def _format_id(sequence: SequenceId) -> str:
    return "/".join(filter(None, sequence))
