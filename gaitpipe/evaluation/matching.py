"""Running a method through an experiment's splits.

Nothing leaks by construction: `fit` gets the training templates alone, and a probe reaches a
method only afterwards, with no subject, condition or take.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import batched, groupby
from typing import Any

import numpy as np

from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.errors import GaitpipeError
from gaitpipe.evaluation import embeddings
from gaitpipe.evaluation.distances import Trial
from gaitpipe.evaluation.protocols import Protocol
from gaitpipe.evaluation.trials import Members, Split
from gaitpipe.features.templates import FeatureSource, Templates
from gaitpipe.methods.base import Method

DIAGNOSTIC_EXAMPLE_COUNT = 4
# Below this size for one fit's matrices, reading them is faster than recomputing them.
MIN_DEFERRED_BYTES = 1 << 27


@dataclass
class Matcher:
    """Turns splits into trials, and measures the processor time that methods spend on them."""

    source: FeatureSource
    ids: Sequence[SequenceId]
    usable: np.ndarray
    protocol: Protocol
    kernels: Mapping[int, Any] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=lambda: {"training": 0.0, "matching": 0.0})

    def get_templates(self, templates: Iterable[Members], as_probes: bool = False) -> Templates:
        """Return the templates that have a usable sequence, without their unusable ones."""
        members = [rows for template in templates if (rows := self._get_usable_rows(template))]
        labels = self.get_labels(members)
        has_one_view = [len({self.ids[row].view for row in rows}) == 1 for rows in members]
        views = np.where(has_one_view, labels[:, 3], "")
        walks = np.char.add(np.char.add(labels[:, 1], "-"), labels[:, 2])
        if as_probes:
            walks = np.full(len(members), "")
            views = views if self.protocol.probe_view_given else walks
        return Templates(self.source, members, views, walks, self.kernels)

    def get_labels(self, templates: Sequence[Members]) -> np.ndarray:
        """Return subject, condition, take and view: shape (n, 4). A set's are joined by +."""
        labels = [
            self.ids[rows[0]]
            if len(rows) == 1
            else [
                "+".join(dict.fromkeys(values))
                for values in zip(*(self.ids[row] for row in rows), strict=True)
            ]
            for rows in templates
        ]
        return np.array(labels, str).reshape(len(templates), 4)

    def fit(self, method: Method, training: Sequence[Members]) -> Method:
        templates = self.get_templates(training)
        if not len(templates):
            raise GaitpipeError("no training sequence is usable. sequences.csv says why.")
        with self._measure_time("training"):
            return method.fit(templates, self.get_labels(templates.members)[:, 0])

    def run_trials(self, method: Method, splits: Sequence[Split]) -> Iterator[Trial]:
        """Yield a trial per split. Each probe is embedded once, however many galleries it meets."""
        distinct = dict.fromkeys(probe for split in splits for probe in split.probes)
        probes = [probe for probe in distinct if self._get_usable_rows(probe)]
        index_of, blocks = {probe: index for index, probe in enumerate(probes)}, []
        for batch in batched(probes, embeddings.PROBES_PER_BLOCK, strict=False):
            templates = self.get_templates(batch, as_probes=True)
            with self._measure_time("matching"):
                blocks.append(method.compute_embeddings(templates))
        is_deferred = _should_defer_distances(method, blocks, splits)
        for split in splits:
            gallery = self.get_templates(split.gallery)
            with self._measure_time("matching"):
                matrix = embeddings.EmbeddingDistances(
                    method.distance if is_deferred else method.compare,
                    blocks,
                    np.array([index_of.get(probe, -1) for probe in split.probes]),
                    method.compute_embeddings(gallery) if len(gallery) else None,
                    np.array([bool(self._get_usable_rows(rows)) for rows in split.gallery]),
                )
                distances = matrix if is_deferred and len(gallery) else matrix[:]
            yield Trial(
                distances,
                self.get_labels(split.probes),
                self.get_labels(split.gallery),
                np.array(split.probe_sets),
                np.array(split.counted),
                split.gallery_view,
                self.protocol.rank_by,
                self.protocol.exclude_same_view,
            )

    def compute_diagnostics(self, method: Method, splits: Sequence[Split]) -> dict[str, np.ndarray]:
        """Compute them for a few subjects of the middle split, which is often the side view."""
        split = splits[len(splits) // 2]
        enrolled = {
            self.ids[rows[0]].subject: rows for rows in split.gallery if self._get_usable_rows(rows)
        }
        probes: dict[str, list[Members]] = defaultdict(list)
        for probe, name, counted in zip(split.probes, split.probe_sets, split.counted, strict=True):
            subject = self.ids[probe[0]].subject
            is_candidate = counted and name == split.probe_sets[0] and subject in enrolled
            if is_candidate and self._get_usable_rows(probe):
                probes[subject].append(probe)
        if not method.diagnostic_names or not probes:
            return {}
        subjects = list(probes)[:DIAGNOSTIC_EXAMPLE_COUNT]
        # Spread over each subject's probes, so that the examples differ in view.
        divisor = 2 * DIAGNOSTIC_EXAMPLE_COUNT + 2
        examples = [
            probes[subject][len(probes[subject]) * number // divisor]
            for number, subject in enumerate(subjects, start=1)
        ]
        matches = self.get_templates(enrolled[subject] for subject in subjects)
        return method.compute_diagnostics(self.get_templates(examples, as_probes=True), matches)

    def _get_usable_rows(self, template: Members) -> Members:
        return tuple(row for row in template if self.usable[row])

    @contextmanager
    def _measure_time(self, activity: str) -> Iterator[None]:
        # Processor time, which other jobs on the machine do not inflate.
        start = time.process_time()
        yield
        self.seconds[activity] += time.process_time() - start


def group_by_training_set(splits: Iterable[Split]) -> list[list[Split]]:
    """Group consecutive splits that share a training set, and so a fit."""
    return [list(group) for _, group in groupby(splits, key=lambda split: split.training)]


def _should_defer_distances(method: Method, blocks: list[Any], splits: Sequence[Split]) -> bool:
    """Decide whether the embeddings determine the distances, and are smaller than the matrices."""
    if type(method).compare is not Method.compare or not blocks:
        return False
    if not isinstance(blocks[0], np.ndarray) or blocks[0].dtype.kind != "f":
        return False
    template_count = sum(map(len, blocks)) + sum(len(split.gallery) for split in splits)
    matrix_bytes = 4 * sum(len(split.probes) * len(split.gallery) for split in splits)
    return matrix_bytes > max(MIN_DEFERRED_BYTES, template_count * blocks[0][0].nbytes)
