"""The rank of each probe's subject in the gallery, for scoring and for tuning."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np

from gaitpipe.evaluation.distances import Trial

DISTANCES_PER_BLOCK = 1_000_000


@dataclass(frozen=True)
class Ranking:
    """One entry per probe and trial. A subject's distance is that of its nearest template."""

    trial: np.ndarray
    row: np.ndarray
    subject: np.ndarray
    probe_set: np.ndarray
    view: np.ndarray
    gallery_view: np.ndarray
    counted: np.ndarray
    enrolled: np.ndarray
    """Whether the gallery has a template of the probe's subject that is not excluded."""
    genuine: np.ndarray
    """The distance to the probe's subject; infinite if there is none."""
    nearest_impostor: np.ndarray
    """The distance to the nearest other subject; infinite if there is none."""
    impostor_count: np.ndarray
    """The number of other subjects that the probe has a distance to."""
    rank: np.ndarray
    """From 1, with ties counted against the probe; infinite if it has no genuine distance."""
    average_precision: np.ndarray
    """The mean of the precision at each genuine template; 0 if there is none."""
    inverse_negative_penalty: np.ndarray
    """The precision at the last genuine template; 0 if there is none."""

    def __getitem__(self, index: np.ndarray) -> Self:
        return type(self)(*(getattr(self, column.name)[index] for column in fields(self)))

    @property
    def failed(self) -> np.ndarray:
        """Whether the probe, or every gallery template of its subject, could not be scored."""
        return np.isinf(self.genuine) & (self.enrolled | (self.impostor_count == 0))


class DistanceBlock(NamedTuple):
    """The distances of n consecutive probes. One that does not exist is infinite."""

    rows: np.ndarray
    enrolled: np.ndarray
    genuine: np.ndarray
    """Shape (n, k): to the templates of the probe's subject, ascending."""
    impostor_subjects: np.ndarray
    """Shape (n, subjects): to each other subject's nearest template."""
    impostor_templates: np.ndarray
    """Shape (n, gallery): to each template of another subject. NaN also marks a missing one."""


def rank_probes(trials: Iterable[Trial]) -> Ranking:
    """Rank every probe of every trial, in the order of the trials and their rows."""
    parts = [
        _rank_block(index, trial, block)
        for index, trial in enumerate(trials)
        for block in read_distance_blocks(trial)
    ]
    columns = ([getattr(part, column.name) for part in parts] for column in fields(Ranking))
    return Ranking(*map(np.concatenate, columns))


def read_distance_blocks(trial: Trial) -> Iterator[DistanceBlock]:
    """Yield a trial's distances a block of probes at a time, split into genuine and impostor."""
    subjects, subject_indices, sizes = np.unique(
        trial.gallery[:, 0], return_inverse=True, return_counts=True
    )
    order, starts = np.argsort(subject_indices, kind="stable"), sizes.cumsum() - sizes
    step = max(1, DISTANCES_PER_BLOCK // len(order))
    for start in range(0, len(trial.probes), step):
        distances = np.array(trial.distances[start : start + step], np.float32)
        rows = np.arange(start, start + len(distances))
        probe_subjects = np.searchsorted(subjects, trial.probes[rows, 0]).clip(max=len(sizes) - 1)
        is_listed = subjects[probe_subjects] == trial.probes[rows, 0]

        # Move each probe's genuine distances out of the matrix.
        is_genuine = np.arange(sizes.max()) < (sizes[probe_subjects] * is_listed)[:, None]
        probes, offsets = np.nonzero(is_genuine)
        columns = order[starts[probe_subjects[probes]] + offsets]
        genuine = np.full(is_genuine.shape, np.inf, np.float32)
        genuine[probes, offsets] = np.fmin(distances[probes, columns], np.inf)
        distances[probes, columns] = np.inf
        if trial.exclude_same_view:
            is_genuine[probes, offsets] = trial.gallery[columns, 3] != trial.probes[rows[probes], 3]
            genuine[~is_genuine] = np.inf
        genuine.sort(axis=1)

        # Each subject's first template, then each one's second: far faster than `reduceat`.
        nearest = np.fmin(distances.take(order[starts], axis=1), np.inf)
        for offset in range(1, sizes.max()):
            active = slice(None) if offset < sizes.min() else np.flatnonzero(offset < sizes)
            following = distances.take(order[starts[active] + offset], axis=1)
            nearest[:, active] = np.fmin(nearest[:, active], following)
        yield DistanceBlock(rows, is_genuine.any(axis=1), genuine, nearest, distances)


def _rank_block(index: int, trial: Trial, block: DistanceBlock) -> Ranking:
    rows, genuine = block.rows, block.genuine[:, 0]
    is_scored = block.genuine < np.inf
    # The position of each genuine template in the probe's list of all templates, from 1.
    positions = np.full(block.genuine.shape, np.inf)
    for offset in range(is_scored.sum(axis=1).max()):
        active = slice(None) if is_scored[:, offset].all() else is_scored[:, offset]
        is_nearer = block.impostor_templates[active] <= block.genuine[active, offset, None]
        positions[active, offset] = offset + 1 + is_nearer.sum(axis=1, dtype=np.int32)
    precisions = np.arange(1, positions.shape[1] + 1) / positions
    genuine_counts = is_scored.sum(axis=1).clip(min=1)
    rank = positions[:, 0]
    if trial.rank_by == "subject":
        nearer_counts = (block.impostor_subjects <= genuine[:, None]).sum(axis=1, dtype=np.int32)
        rank = np.where(is_scored[:, 0], 1 + nearer_counts, np.inf)
    return Ranking(
        trial=np.full(len(rows), index),
        row=rows,
        subject=trial.probes[rows, 0],
        probe_set=trial.probe_sets[rows],
        view=trial.probes[rows, 3],
        gallery_view=np.full(len(rows), trial.gallery_view),
        counted=trial.counted[rows],
        enrolled=block.enrolled,
        genuine=genuine,
        nearest_impostor=block.impostor_subjects.min(axis=1),
        impostor_count=np.isfinite(block.impostor_subjects).sum(axis=1),
        rank=rank,
        average_precision=precisions.sum(axis=1) / genuine_counts,
        inverse_negative_penalty=precisions[np.arange(len(rows)), genuine_counts - 1],
    )
