"""Signatures: what a gallery measures in every clip, whichever method ranks the candidates.

A signature is the shipped model's embedding, with the conditions of the recording. It depends on
no other clip, so thresholds on it mean the same in every gallery.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gaitpipe.features.templates import Templates
from gaitpipe.methods.pretrained import Pretrained
from gaitpipe.silhouettes.sequence import SilhouetteSequence

type Passes = Sequence[SilhouetteSequence]

# The most by which two recordings from one camera differ in each condition.
VIEW_TOLERANCE = 20  # Degrees.
APPROACH_TOLERANCE = 0.04  # The relative growth of the walker's height in pixels, per step.
HEIGHT_TOLERANCE = 0.25  # The logarithm of the walker's height in pixels.
ROUGHNESS_TOLERANCE = 0.45  # The logarithm of the outline's roughness.
GROUND_TOLERANCE = 0.3  # The image row of the feet, in heights.

_ROUGHNESS_FRAME_COUNT = 16


@dataclass(frozen=True, repr=False)
class Signatures:
    """The signatures of n clips. Indexing by a slice or an array gives a subset."""

    rows: np.ndarray
    """(n, 5 + d): view, approach, height, roughness, ground row, and the unit embedding."""

    def __getitem__(self, index: Any) -> Signatures:
        return Signatures(np.atleast_2d(self.rows[index]))

    def compute_distances(self, others: Signatures) -> np.ndarray:
        """Compute the Euclidean distances (n, others) between the embeddings, from 0 to 2."""
        return np.sqrt(np.maximum(2 - 2 * self.rows[:, 5:] @ others.rows[:, 5:].T, 1e-6))

    def share_view(self, others: Signatures) -> np.ndarray:
        """Return a mask (n, others) of the pairs that show the same side of their walkers."""
        differences = np.abs(self.rows[:, None, :2] - others.rows[:, :2])
        return (differences <= (VIEW_TOLERANCE, APPROACH_TOLERANCE)).all(axis=2)

    def share_camera(self, index: int) -> np.ndarray:
        """Return a mask (n,) of the clips whose conditions are like those of clip `index`."""
        heights, roughnesses, ground_rows = self.rows[:, 2:5].T
        return (
            self.share_view(self[index])[:, 0]
            & (np.abs(np.log(heights / heights[index])) <= HEIGHT_TOLERANCE)
            & (np.abs(np.log(roughnesses / roughnesses[index])) <= ROUGHNESS_TOLERANCE)
            & (np.abs(ground_rows - ground_rows[index]) <= GROUND_TOLERANCE * heights[index])
        )


def compute_signatures(clips: Sequence[Passes]) -> Signatures:
    """Compute the signature of each clip."""
    model, templates = Pretrained(), Templates.from_sequences(clips)
    conditions = [np.mean(list(map(_measure_conditions, passes)), axis=0) for passes in clips]
    columns = model.estimate_views(templates), conditions, model.embed(templates)
    return Signatures(np.column_stack(columns).astype(np.float32))


def _measure_conditions(sequence: SilhouetteSequence) -> tuple[float, ...]:
    tops, _, heights, _ = sequence.boxes.T
    start = max(len(sequence) - _ROUGHNESS_FRAME_COUNT, 0) // 2
    upper_bodies = sequence.normalised((64, 64), start, start + _ROUGHNESS_FRAME_COUNT)[:, :36]
    roughness = np.abs(np.diff(upper_bodies, 2, axis=1)).sum(axis=(1, 2)).mean()
    approach = np.polyfit(sequence.phase, np.log(heights), 1)[0]
    return approach, heights.mean(), 1 + roughness, (tops + heights).mean()
