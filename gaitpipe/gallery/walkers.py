"""Grouping an input's passes into walkers.

A person who leaves the picture returns with a new track, and a cut can give two people one track.
So passes are grouped by their gait, except that concurrent passes always belong to two people.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from gaitpipe.gallery.answers import Walker
from gaitpipe.gallery.signatures import Passes, compute_signatures
from gaitpipe.io.video_errors import VideoError
from gaitpipe.silhouettes.loading import load_sequences
from gaitpipe.silhouettes.quality import has_multiple_walkers, select_identifiable
from gaitpipe.silhouettes.sequence import SilhouetteSequence

MAX_PASS_COUNT = 32  # Per walker. Further passes add nothing to a template.

# The greatest distance between the signatures of one person's passes.
MAX_SAME_DIRECTION_DISTANCE = 0.82
MAX_OPPOSITE_DIRECTION_DISTANCE = 1.02
MAX_OTHER_VIEW_DISTANCE = 1.2
# Passes that agree in the logarithms of height and of step period may be further apart.
STATURE_AND_CADENCE_TOLERANCES = (0.04, 0.07)
AGREEMENT_FACTOR = 1.15


@dataclass(frozen=True, repr=False)
class PassGroup:
    """The passes of one walker, in order of their start."""

    passes: Passes
    reason: str | None = None
    """Why the passes cannot identify the walker."""

    def summarise(self, **answer: Any) -> Walker:
        """Return the walker's public record, with the given fields of an answer."""
        start = float(self.passes[0].start_seconds)
        end = float(max(sequence.end_seconds for sequence in self.passes))
        track = int(self.passes[0].track_id)
        return Walker(track, round(start, 2), round(end, 2), len(self.passes), **answer)

    def overlaps(self, other: PassGroup) -> bool:
        """Return whether the two walkers are ever in view together."""
        return bool(_find_concurrent(self.passes, other.passes).any())


@dataclass(frozen=True, repr=False)
class Footage:
    """The walkers of one input."""

    groups: list[PassGroup]
    is_crowded: bool = False
    """Whether people walk together or meet, even if only one of them has a pass."""


def load_footage(path: Path, segmenter: str) -> Footage:
    """Load an input's walkers, or raise VideoError if none can be identified."""
    skipped: Counter[str] = Counter()
    sequences = load_sequences(path, segmenter, skipped=skipped)
    groups = group_passes(sequences)
    return Footage(groups, has_multiple_walkers([], skipped))


def group_passes(sequences: Passes) -> list[PassGroup]:
    """Group passes by walker, or raise VideoError if no pass can identify anyone.

    An unusable track counts as a walker only if it is concurrent with a usable pass. Otherwise it
    may be a fragment of another track.
    """
    usable = select_identifiable(sequences)
    groups = [PassGroup([usable[index] for index in cluster]) for cluster in _cluster(usable)]
    for track in {s.track_id for s in sequences} - {s.track_id for s in usable}:
        passes = [sequence for sequence in sequences if sequence.track_id == track]
        if _find_concurrent(passes, usable).any():
            try:
                select_identifiable(passes)
            except VideoError as error:
                groups.append(PassGroup(passes, str(error)))
    return number_groups(groups)


def merge_groups(groups: Sequence[PassGroup]) -> PassGroup:
    """Join the passes of groups that show one person."""
    return PassGroup(sorted((s for group in groups for s in group.passes), key=_get_start))


def number_groups(groups: Sequence[PassGroup]) -> list[PassGroup]:
    """Sort groups by their start, giving a new track ID to any that shares an earlier one's."""
    groups = sorted(groups, key=lambda group: _get_start(group.passes[0]))
    new_ids = count(1 + max(s.track_id for group in groups for s in group.passes))
    used_ids: set[int] = set()
    for index, group in enumerate(groups):
        ids = {s.track_id for s in group.passes}
        mapping = {id: next(new_ids) if id in used_ids else id for id in sorted(ids)}
        used_ids |= ids
        passes = [replace(s, track_id=mapping[s.track_id]) for s in group.passes]
        groups[index] = replace(group, passes=passes)
    return groups


def _cluster(passes: Passes) -> list[list[int]]:
    """Cluster by average linkage on distances that are divided by their limits."""
    if len(passes) == 1:
        return [[0]]
    signatures = compute_signatures([[sequence] for sequence in passes])
    directions = np.array([sequence.direction for sequence in passes])
    is_same_view = signatures.share_view(signatures)
    is_alike = is_same_view & (directions == directions[:, None])
    limits = np.select(
        [is_alike, is_same_view],
        [MAX_SAME_DIRECTION_DISTANCE, MAX_OPPOSITE_DIRECTION_DISTANCE],
        MAX_OTHER_VIEW_DISTANCE,
    )
    measures = np.log([(s.boxes[:, 2].mean(), s.step or np.nan) for s in passes])
    agrees = (np.abs(measures - measures[:, None]) < STATURE_AND_CADENCE_TOLERANCES).all(axis=2)
    limits = np.where(agrees & is_same_view, AGREEMENT_FACTOR * limits, limits)
    # Pairs that share a view and a direction are far more telling, so they outweigh the others.
    weights = np.where(is_alike, 10.0, 1.0)
    totals = weights * signatures.compute_distances(signatures) / limits
    totals[_find_concurrent(passes, passes)] = np.inf
    np.fill_diagonal(totals, np.inf)
    clusters = {index: [index] for index in range(len(passes))}
    while (ratios := totals / weights).min() <= 1:
        kept, removed = sorted(divmod(int(ratios.argmin()), len(passes)))
        for matrix in totals, weights:
            matrix[kept] = matrix[:, kept] = matrix[kept] + matrix[removed]
        totals[removed] = totals[:, removed] = np.inf
        clusters[kept] += clusters.pop(removed)
    return list(map(sorted, clusters.values()))


def _find_concurrent(first: Passes, second: Passes) -> np.ndarray:
    """Return a mask (first, second) of the pairs of passes that overlap in time."""
    spans, other_spans = (
        np.array([(s.start_seconds, s.end_seconds, s.track_id) for s in passes])
        for passes in (first, second)
    )
    starts, ends, tracks = spans.T[:, :, None]
    other_starts, other_ends, other_tracks = other_spans.T
    return (starts < other_ends) & (other_starts < ends) & (tracks != other_tracks)


def _get_start(sequence: SilhouetteSequence) -> float:
    return sequence.start_seconds
