"""The base class of view transformation models, which train on walks filmed from several views."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gaitpipe.errors import UnsupportedDataError
from gaitpipe.features.templates import Templates
from gaitpipe.learning.distances import compute_distances
from gaitpipe.learning.graphs import sample_indices
from gaitpipe.methods.view_pairs import ViewPairMethod

MAX_WALKS = 1024


@dataclass(kw_only=True, eq=False)
class ViewTransformation(ViewPairMethod):
    """Euclidean distance to the gallery's GEIs, after transforming a probe's to their view."""

    diagnostic_names: ClassVar[tuple[str, ...]] = ("transformed",)

    def convert_view(self, geis: np.ndarray, source: int, target: int) -> np.ndarray:
        """Transform GEIs (n, height, width) from the view `source` to the view `target`."""
        raise NotImplementedError

    def select_samples(self, templates: Templates, subjects: np.ndarray) -> list[np.ndarray]:
        table = tabulate_walks(templates, subjects, self.views_)
        table = table[sample_indices(subjects[table.max(axis=1)], MAX_WALKS)]
        self.has_view_ = table >= 0
        if len(unpaired := np.argwhere(np.triu(~(self.has_view_.T @ self.has_view_), 1))):
            first, second = self.views_[unpaired[0]]
            raise UnsupportedDataError(
                "it needs training walks filmed from both views of each pair, and none has both "
                f"{first} and {second}"
            )
        return [column[column >= 0] for column in table.T]

    def mask_common_walks(self, *views: int) -> list[np.ndarray]:
        """Mask, for each of `views`, the training samples whose walk was filmed from them all."""
        is_common = self.has_view_[:, views].all(axis=1)
        return [is_common[self.has_view_[:, view]] for view in views]

    def compare_views(
        self, probes: np.ndarray, source: int, gallery: np.ndarray, target: int
    ) -> np.ndarray:
        return compute_distances(
            probes if source == target else self.convert_view(probes, source, target), gallery
        )

    def compute_diagnostics(self, probes: Templates, matches: Templates) -> dict[str, np.ndarray]:
        sources, targets = self.embed(probes), self.embed(matches)
        examples = zip(sources.values, sources.labels, targets.labels, strict=True)
        converted = np.concatenate([self.convert_view(gei[None], *pair) for gei, *pair in examples])
        return {"transformed": np.stack([sources.values, converted.clip(0, 1), targets.values], 1)}


def tabulate_walks(templates: Templates, subjects: np.ndarray, views: np.ndarray) -> np.ndarray:
    """Find the index of each walk's template in each view, or −1: shape (walks, views).

    If no walk label links two of a subject's views, that subject's templates are paired in order.
    """
    labels = list(zip(subjects.tolist(), templates.walks.tolist(), templates.views, strict=True))
    view_counts = Counter((subject, walk) for subject, walk, view in set(labels) if view)
    linked_subjects = {subject for (subject, _), count in view_counts.items() if count > 1}
    rows: dict[tuple, np.ndarray] = defaultdict(lambda: np.full(len(views), -1))
    repeat_counts: Counter[tuple] = Counter()
    for index, (subject, walk, view) in enumerate(labels):
        if view:
            key = (subject, walk if subject in linked_subjects else "")
            rows[*key, repeat_counts[key, view]][np.searchsorted(views, view)] = index
            repeat_counts[key, view] += 1
    return np.stack([rows[key] for key in sorted(rows)])
