"""Initial experiments for a dataset, chosen from its labels alone."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from gaitpipe.datasets.sequences import SequenceId, sort_naturally
from gaitpipe.errors import GaitpipeError

MAX_SEPARATE_LABELS = 16  # More views or conditions than this are pooled.
_GALLERY_CONDITIONS = ("gallery", "gal", "nm", "fn", "normal", "u0_d0", "train")
_SAME_WALK_DESCRIPTION = (
    "Each probe is an enrolled walk from another view, so rates are optimistic."
)


def draft_experiments(ids: Sequence[SequenceId]) -> dict[str, dict[str, Any]]:
    """Return experiments that enrol some walks of each subject and probe with the others.

    The result has the form of a study's `experiments`, without methods. The first experiment's
    protocol is the default for the dataset.
    """
    if len(ids) == len({id.subject for id in ids}):
        raise GaitpipeError(
            "Every subject has one sequence, so none is left to be a probe. If these labels are "
            "wrong, give a --pattern."
        )
    views = _list_common_labels(ids, "view")
    protocol = _draft_condition_protocol(ids)
    if protocol is None and _has_several_walks(ids):
        protocol = {"gallery": {}, "random_takes": 1, "probes": {"others": {}}}
    if protocol is None:
        all_views = sort_naturally({id.view for id in ids})
        gallery_view = (views or all_views)[0]
        protocol = {
            "gallery": {"view": [gallery_view]},
            "probes": {"others": {"view": [view for view in all_views if view != gallery_view]}},
            "allow_same_walk": True,
        }
        return {"cross-view": {"description": _SAME_WALK_DESCRIPTION, "protocol": protocol}}
    if not 1 < len(views) <= MAX_SEPARATE_LABELS or not _has_several_walks(ids, "view"):
        return {"identification": {"protocol": protocol}}
    return {
        "same-view": {"protocol": {"views": "same"} | protocol},
        "cross-view": {"protocol": {"views": "different"} | protocol},
    }


def _draft_condition_protocol(ids: Sequence[SequenceId]) -> dict[str, Any] | None:
    """Enrol the first takes of the main condition, if most subjects have that condition."""
    conditions = _list_common_labels(ids, "condition")
    if not conditions:
        return None
    counts = Counter(id.condition for id in ids)
    known = [label for name in _GALLERY_CONDITIONS for label in conditions if label.lower() == name]
    main_condition = known[0] if known else max(conditions, key=counts.__getitem__)
    main_ids = [id for id in ids if id.condition == main_condition]
    gallery: dict[str, list[str]] = {"condition": [main_condition]} if len(counts) > 1 else {}
    probes = {}
    if len(takes := _list_common_labels(main_ids, "take")) > 1:
        gallery_takes = takes[: max(1, 2 * len(takes) // 3)]
        probe_takes = sort_naturally({id.take for id in main_ids}.difference(gallery_takes))
        probes[main_condition or "others"] = gallery | {"take": probe_takes}
        gallery = gallery | {"take": gallery_takes}
    other_conditions = sort_naturally(set(counts) - {main_condition})
    if len(other_conditions) > MAX_SEPARATE_LABELS:
        probes["other conditions"] = {"condition": other_conditions}
    else:
        probes |= {name or "unlabelled": {"condition": [name]} for name in other_conditions}
    return {"gallery": gallery, "probes": probes} if probes else None


def _list_common_labels(ids: Sequence[SequenceId], field: str) -> list[str]:
    """Return the values of a field that more than half of the subjects have."""
    subjects = defaultdict(set)
    for id in ids:
        subjects[getattr(id, field)].add(id.subject)
    subject_count = len({id.subject for id in ids})
    return sort_naturally(label for label in subjects if 2 * len(subjects[label]) > subject_count)


def _has_several_walks(ids: Sequence[SequenceId], *shared_fields: str) -> bool:
    """Return whether a subject has two walks that agree in `shared_fields`."""
    walks = {((id.subject, *(getattr(id, name) for name in shared_fields)), id[1:3]) for id in ids}
    return len({key for key, _ in walks}) < len(walks)
