"""Matching by correlation curves ("Gait Correlation Analysis Based Human Identification")."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from gaitpipe.errors import UnsupportedDataError
from gaitpipe.features.curves import DIRECTIONS, SAMPLE_COUNT, compute_curves, format_curves_name
from gaitpipe.features.sources import PassSource
from gaitpipe.features.templates import Templates
from gaitpipe.learning.distances import compute_distances
from gaitpipe.learning.pca import compute_principal_axes
from gaitpipe.methods.base import Method
from gaitpipe.silhouettes.sequence import SilhouetteSequence

Shift = Annotated[int, Field(ge=1, le=1000)] | Literal["auto"]

SHIFTS = range(1, 11)
_RETAINED_VARIANCE = 0.9
# Each shift reads the sampled templates' silhouettes again.
_DEVIATION_SAMPLE_SIZE = 128


@dataclass(kw_only=True, eq=False)
class CorrelationCurves(Method):
    """Euclidean distance between the 13 overlap curves, after PCA has reduced their number."""

    needs = frozenset({"curves"})
    diagnostic_names = ("curves", "curves-normalised", "curves-components", "shift-deviation")

    components: Annotated[int, Field(ge=1, le=len(DIRECTIONS))] | Literal["auto"] = 4
    """The number of curves to keep. `auto` keeps the fewest that hold 90% of the variance."""
    dx: Shift = 5
    """The horizontal shift in camera pixels. `auto` selects the shift from 1 to 10 at which the
    training sequences differ most."""
    dy: Shift = 5
    """The vertical shift in camera pixels, or `auto`."""
    z_norm: bool = True
    """Standardise each probe's distances over the gallery. This changes no ranking."""
    scale: bool = False
    """Divide each component by its standard deviation in the training set. The paper does not."""

    def learn(self, templates: Templates, subjects: np.ndarray) -> None:
        self.shift_: list[Any] = [self.dx, self.dy]
        if "auto" in self.shift_:
            best_indices = compute_shift_deviations(templates).argmax(axis=0)
            self.shift_ = [
                SHIFTS[index] if shift == "auto" else shift
                for shift, index in zip(self.shift_, best_indices, strict=True)
            ]
        curves = self._read_curves(templates)
        self.mean_ = curves.mean(axis=0)
        # Each time sample is a point with 13 coordinates, so a component is itself a curve.
        points = (curves - self.mean_).transpose(0, 2, 1).reshape(-1, len(DIRECTIONS))
        _, axes, variances = compute_principal_axes(points, len(DIRECTIONS))
        if not axes.size:
            raise UnsupportedDataError("it needs two training sequences whose curves differ")
        auto_count = 1 + np.searchsorted(variances.cumsum(), _RETAINED_VARIANCE * variances.sum())
        axes = axes / np.sqrt(variances) if self.scale else axes
        self.axes_ = axes[:, : auto_count if self.components == "auto" else self.components]

    def embed(self, templates: Templates) -> np.ndarray:
        return self.axes_.T @ (self._read_curves(templates) - self.mean_)

    def compare(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        distances = compute_distances(probes, gallery)
        return standardise_distances(distances) if self.z_norm else distances

    def compute_diagnostics(self, probes: Templates, matches: Templates) -> dict[str, np.ndarray]:
        [curves] = self._read_curves(probes[0])
        diagnostics = {
            "curves": curves,
            "curves-components": self.axes_.T @ curves,
            "shift-deviation": np.column_stack([SHIFTS, compute_shift_deviations(self.training_)]),
        }
        if isinstance(probes.source, PassSource):
            [[sequence, *_]] = probes.source.read_passes(np.array(probes.members[0][:1]))
            assert isinstance(sequence, SilhouetteSequence)
            diagnostics["curves-normalised"] = _tabulate_overlaps(sequence, *self.shift_)
        return diagnostics

    def _read_curves(self, templates: Templates) -> np.ndarray:
        return templates.mean(format_curves_name(*self.shift_)).astype(float)


def compute_shift_deviations(templates: Templates) -> np.ndarray:
    """Compute how much sequences differ at each of `SHIFTS`, as dx and as dy: shape (10, 2).

    The measure is √(Σ ‖Ω − mean Ω‖² / (n − 1)), where Ω holds a sequence's three curves that are
    shifted along that axis alone, divided by the mean area of its silhouette.
    """
    count = min(len(templates), _DEVIATION_SAMPLE_SIZE)
    sample = templates[np.arange(count) * len(templates) // count]
    areas = sample.mean(format_curves_name(0, 0))[:, :1].mean(axis=2, keepdims=True)
    curves = np.array([sample.mean(format_curves_name(shift, shift)) / areas for shift in SHIFTS])
    variances = curves.var(axis=1, ddof=min(count - 1, 1), dtype=float).sum(axis=2)
    is_shifted = DIRECTIONS[:, :2] != 0
    return np.sqrt(variances @ (is_shifted & ~is_shifted[:, ::-1]))


def standardise_distances(distances: np.ndarray) -> np.ndarray:
    """Give each row of `distances` (probes, gallery) a mean of 0 and a standard deviation of 1.

    With fewer than three columns they are returned unchanged, since every row would be the same.
    """
    if distances.shape[1] < 3:
        return distances
    deviations = distances.std(axis=1, keepdims=True)
    return (distances - distances.mean(axis=1, keepdims=True)) / np.where(deviations, deviations, 1)


def _tabulate_overlaps(sequence: SilhouetteSequence, dx: int, dy: int) -> np.ndarray:
    """List each frame's time, its overlap at (0, dy, 1), and the mean half cycle at its phase."""
    [raw] = sequence.count_overlaps(np.array([[0, dy, 1]]))
    curve = compute_curves(sequence, dx, dy)[DIRECTIONS.tolist().index([0, 1, 1])]
    normalised = np.interp(sequence.phase, np.arange(SAMPLE_COUNT) / SAMPLE_COUNT, curve, period=1)
    strides = np.diff(sequence.times)
    return np.column_stack([sequence.times, raw, normalised])[:-1][strides == strides.min()]
