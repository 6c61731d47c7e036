"""The base class of methods that learn a model for each pair of views."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gaitpipe.errors import GaitpipeError, UnsupportedDataError
from gaitpipe.features.templates import Templates
from gaitpipe.methods.base import LabelledEmbeddings, Method
from gaitpipe.methods.view_estimation import ViewEstimator

MAX_VIEWS = 40


@dataclass(kw_only=True, eq=False)
class ViewPairMethod(Method):
    """Compares GEIs one pair of views at a time. A view is an index into `views_`.

    If a template's view is not given, or was not trained on, it is estimated.
    """

    needs: ClassVar[frozenset[str]] = frozenset({"gei", "view_pairs"})

    def select_samples(self, templates: Templates, subjects: np.ndarray) -> list[np.ndarray]:
        """Select, for each view, the indices of the templates to learn from."""
        raise NotImplementedError

    def learn_views(self, geis_by_view: list[np.ndarray]) -> None:
        """Learn from the GEIs (n, height, width) of each view's training samples."""
        raise NotImplementedError

    def embed_view(self, geis: np.ndarray, view: int) -> np.ndarray:
        """Compute one float32 entry per GEI, of the same shape for every view."""
        return geis

    def compare_views(
        self, probes: np.ndarray, source: int, gallery: np.ndarray, target: int
    ) -> np.ndarray:
        """Compute distances from probes in the view `source` to a gallery in the view `target`."""
        raise NotImplementedError

    def learn(self, templates: Templates, subjects: np.ndarray) -> None:
        self.views_ = np.unique(templates.views[templates.views != ""])
        if (count := len(self.views_)) < 2:
            raise UnsupportedDataError(
                f"it needs two or more labelled views to train on, and has {count}"
            )
        if count > MAX_VIEWS:
            raise GaitpipeError(
                f"{count} views would need {count * (count - 1) // 2:,} models, one for each pair. "
                f"Train on at most {MAX_VIEWS} views."
            )
        self.sample_indices_ = self.select_samples(templates, subjects)
        geis_by_view = [templates[indices].mean("gei") for indices in self.sample_indices_]
        self.size_ = geis_by_view[0].shape[1:]
        self.learn_views(geis_by_view)
        self.view_estimator_ = ViewEstimator.from_geis(geis_by_view)

    def embed(self, templates: Templates) -> LabelledEmbeddings:
        geis = templates.mean("gei")
        views = self.view_estimator_.assign_views(geis, templates.views, self.views_)
        groups = _group_by_view(views)
        values = np.concatenate([self.embed_view(geis[rows], view) for view, rows in groups])
        order = np.argsort(np.concatenate([rows for _, rows in groups]))
        return LabelledEmbeddings(values[order], views)

    def compare(self, probes: LabelledEmbeddings, gallery: LabelledEmbeddings) -> np.ndarray:
        distances = np.empty((len(probes), len(gallery)), np.float32)
        for target, columns in _group_by_view(gallery.labels):
            enrolled = gallery.values[columns]
            for source, rows in _group_by_view(probes.labels):
                distances[np.ix_(rows, columns)] = self.compare_views(
                    probes.values[rows], source, enrolled, target
                )
        return distances


def _group_by_view(views: np.ndarray) -> list[tuple[int, np.ndarray]]:
    return [(view, np.flatnonzero(views == view)) for view in np.unique(views).tolist()]
