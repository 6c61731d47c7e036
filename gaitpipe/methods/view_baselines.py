"""Cross-view baselines: the cosine between GEIs that are normalised by their view's statistics.

They learn no mapping between views, and never read a subject.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from gaitpipe.features.templates import Templates
from gaitpipe.learning.distances import normalise_rows
from gaitpipe.learning.graphs import sample_indices
from gaitpipe.methods.base import Method
from gaitpipe.methods.view_estimation import ViewEstimator

_MAX_SAMPLES_PER_VIEW = 1024

type CueStatistics = list[tuple[np.ndarray, np.ndarray]]


@dataclass(kw_only=True, eq=False)
class ViewBaseline(Method):
    """Normalises GEIs per training view, or as one group if fewer than two views are labelled."""

    distance: ClassVar[str] = "cosine"

    def compute_statistics(self, geis: np.ndarray) -> Any:
        """Compute what `normalise_geis` needs from one view's GEIs (n, height, width)."""
        raise NotImplementedError

    def normalise_geis(self, geis: np.ndarray, statistics: Any) -> np.ndarray:
        """Compute vectors (n, d) from GEIs (n, height, width) and their view's statistics."""
        raise NotImplementedError

    def learn(self, templates: Templates, subjects: np.ndarray) -> None:
        self.views_ = np.unique(templates.views[templates.views != ""])
        groups = [templates[templates.views == view] for view in self.views_]
        geis_by_view = [
            group[sample_indices(np.zeros(len(group)), _MAX_SAMPLES_PER_VIEW)].mean("gei")
            for group in (groups if len(groups) > 1 else [templates])
        ]
        self.statistics_ = [self.compute_statistics(geis) for geis in geis_by_view]
        self.view_estimator_ = ViewEstimator.from_geis(geis_by_view) if len(groups) > 1 else None

    def embed(self, templates: Templates) -> np.ndarray:
        geis, views = templates.mean("gei"), np.zeros(len(templates), int)
        if self.view_estimator_:
            views = self.view_estimator_.assign_views(geis, templates.views, self.views_)
        vectors = np.concatenate(
            [
                self.normalise_geis(geis[views == view], self.statistics_[view])
                for view in np.unique(views)
            ]
        )
        return normalise_rows(vectors[np.argsort(np.argsort(views, kind="stable"))])


@dataclass(kw_only=True, eq=False)
class CentredGei(ViewBaseline):
    """Cosine distance between GEIs, after subtracting the mean training GEI of their view."""

    def compute_statistics(self, geis: np.ndarray) -> np.ndarray:
        return geis.mean(axis=0)

    def normalise_geis(self, geis: np.ndarray, statistics: np.ndarray) -> np.ndarray:
        return (geis - statistics).reshape(len(geis), -1)


@dataclass(kw_only=True, eq=False)
class OutlineNearestNeighbour(ViewBaseline):
    """Cosine distance between pixels and row profiles that are standardised within their view."""

    def compute_statistics(self, geis: np.ndarray) -> CueStatistics:
        return compute_cue_statistics(compute_outline_cues(geis))

    def normalise_geis(self, geis: np.ndarray, statistics: CueStatistics) -> np.ndarray:
        return standardise_cues(compute_outline_cues(geis), statistics)


def compute_outline_cues(geis: np.ndarray) -> list[np.ndarray]:
    """Compute the pixels, row sums, and differences of the row sums of √x, each of shape (n, d).

    A row shows the same part of the body from every view, so row sums transfer best between views.
    """
    slopes = np.diff(np.sqrt(abs(geis)).sum(axis=2), prepend=np.float32(0))
    return [geis.reshape(len(geis), -1), geis.sum(axis=2), slopes]


def compute_cue_statistics(cues: list[np.ndarray]) -> CueStatistics:
    """Compute each cue's mean, and a standard deviation with a floor for constant pixels."""
    deviations = [cue.std(axis=0) for cue in cues]
    return [
        (cue.mean(axis=0), deviation + 0.2 * deviation.mean() + 1e-6)
        for cue, deviation in zip(cues, deviations, strict=True)
    ]


def standardise_cues(cues: list[np.ndarray], statistics: CueStatistics) -> np.ndarray:
    """Standardise each cue, scale its rows to unit length, and concatenate the cues."""
    pairs = zip(cues, statistics, strict=True)
    return np.hstack([normalise_rows((cue - mean) / scale) for cue, (mean, scale) in pairs])
