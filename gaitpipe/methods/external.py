"""Embeddings or distances that another tool computed, scored as one more method."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from gaitpipe.datasets.external_results import read_distances, read_embeddings
from gaitpipe.datasets.sequence_names import match_names
from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.errors import GaitpipeError, UnsupportedDataError
from gaitpipe.features.templates import Templates
from gaitpipe.learning.distances import compute_part_distances
from gaitpipe.methods.base import Method


class _ResultFile:
    """An array, the sequence names along its leading axes, and their match with a dataset."""

    def __init__(self, path: Path, values: np.ndarray, *names: list[str]) -> None:
        self.path, self.values, self.names = path, values, names
        self._ids: Sequence[SequenceId] | None = None

    def match_ids(self, ids: Sequence[SequenceId]) -> list[dict[int, int]]:
        """Return, for each named axis, the position on it of each index in `ids` that it has."""
        if ids is not self._ids and ids != self._ids:
            self._matches = [match_names(names, ids, self.path) for names in self.names]
            self._ids = ids
        return self._matches


@dataclass(kw_only=True, eq=False)
class External(Method):
    """Results from another tool, such as a deep model. A sequence that they lack fails."""

    needs: ClassVar[frozenset[str]] = frozenset()

    embeddings: Path | None = None
    """A `.npz` or CSV file with an embedding for each sequence."""
    distances_file: Path | None = None
    """A `.npz` or CSV file of probe-by-gallery distances, instead of `embeddings`."""
    metric: Literal["euclidean", "cosine"] = "euclidean"
    """How embeddings are compared. Those of shape (channels, parts) are compared part by part and
    the distances averaged, as OpenGait does."""

    def learn(self, templates: Templates, subjects: np.ndarray) -> None:
        """Read the file, so that an unreadable one stops the job at once. Nothing is fitted."""
        vars(self).pop("_file", None)
        self._file  # noqa: B018

    def embed(self, templates: Templates) -> np.ndarray:
        """Return embeddings (n, channels, parts), or each template's distance row and column."""
        if not hasattr(templates.source, "ids"):
            raise UnsupportedDataError("it needs labelled sequences, to find them in its file")
        ids, values = templates.source.ids, self._file.values
        matches = self._file.match_ids(ids)
        if not any(row in axis for rows in templates.members for row in rows for axis in matches):
            example = "/".join(filter(None, ids[templates.members[0][0]]))
            raise GaitpipeError(
                f"{self._file.path} lacks the sequences of this experiment, such as {example}. "
                f"Its first is named {self._file.names[0][0]}."
            )
        if self.distances_file:
            if any(len(rows) > 1 for rows in templates.members):
                raise UnsupportedDataError("its distances are between sequences, not between sets")
            return np.array(
                [[axis.get(row, -1) for axis in matches] for (row,) in templates.members]
            )
        embeddings = np.full((len(templates), *values.shape[1:]), np.nan, np.float32)
        for embedding, rows in zip(embeddings, templates.members, strict=True):
            if indices := [matches[0][row] for row in rows if row in matches[0]]:
                embedding[:] = values[indices].mean(axis=0)
        return embeddings

    def compare(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        """Return distances (probes, gallery), NaN where the file lacks either template."""
        distances = np.full((len(probes), len(gallery)), np.nan, np.float32)
        if self.distances_file:
            rows, columns = probes[:, 0] >= 0, gallery[:, 1] >= 0
            known = self._file.values[np.ix_(probes[rows, 0], gallery[columns, 1])]
        else:
            rows, columns = (np.isfinite(side).all(axis=(1, 2)) for side in (probes, gallery))
            if not (rows.any() and columns.any()):
                return distances
            known = compute_part_distances(probes[rows], gallery[columns], self.metric)
        distances[np.ix_(rows, columns)] = known
        return distances

    @cached_property
    def _file(self) -> _ResultFile:
        if self.embeddings and not self.distances_file:
            return _ResultFile(self.embeddings, *read_embeddings(self.embeddings))
        if self.distances_file and not self.embeddings:
            return _ResultFile(self.distances_file, *read_distances(self.distances_file))
        raise GaitpipeError("give either embeddings or distances_file.")
