"""The feature store: one HDF5 file per shard, read as one table of sequences."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.errors import UnsupportedDataError
from gaitpipe.features.extract import Passes, check_shapes, extract
from gaitpipe.features.registry import check_custom_features, get_feature
from gaitpipe.features.settings import Features
from gaitpipe.features.sources import decode_stack, encode_stacks, make_missing_feature_error
from gaitpipe.io.hdf5 import Format, read_settings
from gaitpipe.io.ragged import Column, Row, read_records, read_shapes, write_rows
from gaitpipe.silhouettes.precomputed import PrecomputedFeature, resize_images
from gaitpipe.silhouettes.records import PreprocessingResult, SequenceRecord
from gaitpipe.silhouettes.store import SILHOUETTES, read_silhouettes

if TYPE_CHECKING:
    from gaitpipe.silhouettes.sequence import SilhouetteSequence

FEATURE_FORMAT = Format("features", 1)


def write_features(
    path: Path, sequences: Iterable[PreprocessingResult], settings: Features
) -> None:
    """Extract the stored features of `sequences`, and write them one sequence at a time."""
    check_custom_features(settings)
    with FEATURE_FORMAT.create(path, settings.model_dump(exclude_defaults=True)) as file:
        write_rows(file, _generate_rows(sequences, settings))


def _generate_rows(sequences: Iterable[PreprocessingResult], settings: Features) -> Iterator[Row]:
    plugin_shapes: dict[str, tuple[int, ...]] = {}
    for record, passes in sequences:
        stacks = extract(passes, settings) if record.status == "ok" else {}
        if len(stacks.get("cycle_geis", ())) == 1:
            del stacks["cycle_geis"]  # It equals the GEI.
        for name in stacks.keys() & settings.custom:
            shape = stacks[name].shape[1:]
            check_shapes(name, [shape, plugin_shapes.setdefault(name, shape)])
        yield record, encode_stacks(stacks)


class FeatureStore:
    """The features of every shard. Rows are sorted by sequence, whichever shard holds them.

    Parameters
    ----------
    feature_paths, silhouette_paths : sequence of Path
        The files of the same shards, in the same order. Without `silhouette_paths`, only stored
        features can be read.

    Attributes
    ----------
    ids : list of SequenceId
    usable : ndarray of bool
    settings : Features
        The settings with which the store was written.
    """

    def __init__(
        self, feature_paths: Sequence[Path], silhouette_paths: Sequence[Path] = ()
    ) -> None:
        self._feature_paths = [Path(path) for path in feature_paths]
        self._silhouette_paths = [Path(path) for path in silhouette_paths]
        records, shard_sizes, settings = [], [], {}
        for path in self._feature_paths:
            with FEATURE_FORMAT.open(path) as file:
                shard_records, settings = read_records(file), read_settings(file)
            records += shard_records
            shard_sizes.append(len(shard_records))
        self.settings = Features(**settings)
        order = sorted(range(len(records)), key=records.__getitem__)
        self._records = [records[index] for index in order]
        self.ids = [SequenceId._make(record[:4]) for record in self._records]
        status_index = SequenceRecord._fields.index("status")
        self.usable = np.array([record[status_index] == "ok" for record in self._records], bool)
        shards = np.repeat(np.arange(len(shard_sizes)), shard_sizes)
        shard_rows = np.arange(len(records)) - np.cumsum([0, *shard_sizes])[shards]
        self._locations = np.column_stack([shards, shard_rows])[order]
        self._shapes: dict[str, tuple[int, ...]] = {}
        self._computed: dict[str, dict[int, np.ndarray]] = {}

    def __repr__(self) -> str:
        return f"<FeatureStore: {len(self.ids)} sequences, {self.usable.sum()} usable>"

    @cached_property
    def records(self) -> list[SequenceRecord]:
        """Each sequence's row of `sequences.csv`."""
        return list(map(SequenceRecord._make, self._records))

    def read(self, name: str, rows: np.ndarray) -> list[np.ndarray]:
        """Read the float32 stack (k, ...) of each sequence in `rows`; k is 0 if it is unusable."""
        rows = np.asarray(rows, int)
        if not get_feature(name, self.settings).is_stored:
            return self._compute_feature(name, rows)
        column_names = [name, "gei"] if name == "cycle_geis" else [name]
        shape = self._get_shape(column_names[-1])
        stacks = [np.zeros((0, *shape), np.float32)] * len(rows)
        for shard, indices, shard_rows in self._group_by_shard(rows):
            with FEATURE_FORMAT.open(self._feature_paths[shard]) as file:
                columns = [Column(file, column_name) for column_name in column_names]
                for index, shard_row in zip(indices, shard_rows, strict=True):
                    for column in columns:
                        if (stack := column[shard_row]) is not None:
                            is_image = stack.dtype == np.uint8
                            stacks[index] = decode_stack(
                                resize_images(stack, shape) if is_image else stack
                            )
                            break
        return stacks

    def walk(self, row: int) -> SilhouetteSequence | None:
        """Read the longest pass of a sequence, or None if the store holds no frames of it."""
        if not self._silhouette_paths:
            return None
        [(_, passes)] = self._iterate_passes(np.array([row]))
        sequences = [part for part in passes if not isinstance(part, PrecomputedFeature)]
        return max(sequences, key=len, default=None)

    def count_passes(self, rows: np.ndarray) -> np.ndarray:
        """Count the passes of each sequence in `rows`; 1 for a store without silhouettes."""
        return np.array([self._pass_counts.get(self.ids[row], 1) for row in rows], int)

    def read_passes(self, rows: np.ndarray) -> list[Passes]:
        """Read the passes of each sequence in `rows` from the silhouette store."""
        passes = dict(self._iterate_passes(np.asarray(rows, int)))
        return [passes[index] for index in range(len(rows))]

    @cached_property
    def _pass_counts(self) -> Counter[tuple[str, ...]]:
        counts: Counter[tuple[str, ...]] = Counter()
        for path in self._silhouette_paths:
            with SILHOUETTES.open(path) as file:
                counts.update(tuple(record[:4]) for record, _ in read_records(file))
        return counts

    def _iterate_passes(self, rows: np.ndarray) -> Iterator[tuple[int, Passes]]:
        """Yield each index into `rows` with that sequence's passes, in file order."""
        for shard, indices, shard_rows in self._group_by_shard(rows):
            sequences = read_silhouettes(self._silhouette_paths[shard], shard_rows)
            yield from zip(indices, (sequence.passes for sequence in sequences), strict=True)

    def _group_by_shard(self, rows: np.ndarray) -> Iterator[tuple[int, list[int], list[int]]]:
        """Yield each shard with its indices into `rows` and their rows in it, in file order."""
        shards, shard_rows = self._locations[rows].T
        for shard in np.flatnonzero(np.bincount(shards)).tolist():
            indices = np.flatnonzero(shards == shard)
            indices = indices[np.argsort(shard_rows[indices])]
            yield shard, indices.tolist(), shard_rows[indices].tolist()

    def _get_shape(self, name: str) -> tuple[int, ...]:
        """Return a stored feature's most common shape, to which other images are resized."""
        if name not in self._shapes:
            counts: Counter[tuple[int, ...]] = Counter()
            for path in self._feature_paths:
                with FEATURE_FORMAT.open(path) as file:
                    shapes = read_shapes(file, name)
                counts.update(map(tuple, shapes[shapes[:, 0] > 0, 1:].tolist()))
            if not counts:
                raise make_missing_feature_error(name)
            self._shapes[name] = max(counts, key=lambda shape: (counts[shape], shape))
        return self._shapes[name]

    def _compute_feature(self, name: str, rows: np.ndarray) -> list[np.ndarray]:
        if not self._silhouette_paths:
            raise UnsupportedDataError(f"it needs the silhouette store, to compute {name!r}")
        # Curves are small and slow to compute. Frames are too large to keep.
        is_cached = get_feature(name, self.settings).is_averaged
        stacks = self._computed.setdefault(name, {}) if is_cached else {}
        # One usable sequence is always computed, since empty stacks take their shape from it.
        required = rows[self.usable[rows]] if self.usable[rows].any() else [self.usable.argmax()]
        missing = np.setdiff1d(required, list(stacks)).astype(int)
        for index, passes in self._iterate_passes(missing):
            if (stack := extract(passes, self.settings, [name]).get(name)) is None:
                raise make_missing_feature_error(name)
            stacks[int(missing[index])] = stack
        return [stacks.get(row, stacks[int(required[0])][:0]) for row in rows.tolist()]
