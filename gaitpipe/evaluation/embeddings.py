"""Distance matrices that are kept as embeddings, and computed in blocks when they are indexed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar
from weakref import ref

import h5py
import numpy as np

from gaitpipe.errors import GaitpipeError
from gaitpipe.learning.distances import DISTANCE_FUNCTIONS

PROBES_PER_BLOCK = 2048


@dataclass(eq=False)
class EmbeddingDistances:
    """A float32 matrix of shape (probes, gallery), NaN where either has no embedding.

    A row is always computed with the rest of its block, so its values do not depend on how the
    matrix is sliced.
    """

    distance: str | Callable[[Any, Any], np.ndarray]
    """A key of `DISTANCE_FUNCTIONS`, which can be stored, or a method's `compare`."""
    probe_blocks: Sequence[Any]
    """Probe embeddings, `PROBES_PER_BLOCK` to a block. The trials of one fit share them."""
    probe_indices: np.ndarray
    """Each row's index among the embeddings of all blocks, or -1."""
    gallery_embeddings: Any
    has_column: np.ndarray
    """True for the columns that `gallery_embeddings` holds, in order."""
    _cached_block: tuple[int, np.ndarray] | None = field(default=None, init=False, repr=False)

    dtype: ClassVar[np.dtype] = np.dtype(np.float32)
    ndim: ClassVar[int] = 2
    _last_reader: ClassVar[Callable[[], EmbeddingDistances | None]] = type(None)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.probe_indices), len(self.has_column)

    def __len__(self) -> int:
        return len(self.probe_indices)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def __getitem__(self, key: Any) -> np.ndarray:
        row_key, *column_key = (key or (...,)) if isinstance(key, tuple) else (key,)
        rows = np.arange(len(self))[row_key]
        distances = np.full((rows.size, self.shape[1]), np.nan, np.float32)
        blocks = self.probe_indices // PROBES_PER_BLOCK
        columns = np.flatnonzero(self.has_column)
        for block in np.unique(blocks[rows]).tolist() if len(columns) else ():
            if block >= 0:
                block_rows = np.flatnonzero(blocks == block)
                targets = np.flatnonzero(blocks[rows] == block)
                values = self._get_block(block, block_rows)
                values = values[np.searchsorted(block_rows, rows.ravel()[targets])]
                distances[targets if self.has_column.all() else np.ix_(targets, columns)] = values
        return distances.reshape(*rows.shape, self.shape[1])[..., *column_key]

    def _get_block(self, block: int, rows: np.ndarray) -> np.ndarray:
        # Only the matrix that was read last keeps a block, or memory would grow with the trials.
        if (previous := EmbeddingDistances._last_reader()) is not None and previous is not self:
            previous._cached_block = None
        EmbeddingDistances._last_reader = ref(self)
        if self._cached_block is None or self._cached_block[0] != block:
            self._cached_block = block, self._compute_block(block, rows)
        return self._cached_block[1]

    def _compute_block(self, block: int, rows: np.ndarray) -> np.ndarray:
        distance = self.distance
        compare = DISTANCE_FUNCTIONS[distance] if isinstance(distance, str) else distance
        probes = _load(self.probe_blocks[block])[self.probe_indices[rows] % PROBES_PER_BLOCK]
        distances = np.asarray(compare(probes, _load(self.gallery_embeddings)), np.float32)
        if distances.shape != (len(rows), column_count := self.has_column.sum()):
            raise GaitpipeError(
                f"compare gave the shape {distances.shape} for {len(rows)} probes and "
                f"{column_count} gallery templates."
            )
        return distances


class EmbeddingWriter:
    """Writes the embeddings of successive trials, linking to the probe blocks that they share."""

    def __init__(self) -> None:
        self._probe_blocks: Sequence[Any] | None = None
        self._probe_group: h5py.Group | None = None

    def write(self, group: h5py.Group, distances: EmbeddingDistances) -> None:
        if distances.probe_blocks is self._probe_blocks:
            group["probes"] = self._probe_group
        else:
            self._probe_blocks = distances.probe_blocks
            self._probe_group = group.create_group("probes")
            for index, block in enumerate(distances.probe_blocks):
                _write_array(self._probe_group, str(index), _load(block))
        _write_array(group, "gallery", _load(distances.gallery_embeddings))
        group.create_dataset("probe_indices", data=distances.probe_indices, fletcher32=True)
        group.create_dataset("has_column", data=distances.has_column, fletcher32=True)
        group.attrs["distance"] = distances.distance


def read_embeddings(group: h5py.Group) -> EmbeddingDistances:
    """Open what `EmbeddingWriter` wrote. The embeddings stay in the file until they are needed."""
    probes = group["probes"]
    return EmbeddingDistances(
        group.attrs["distance"],
        [probes[str(index)] for index in range(len(probes))],
        group["probe_indices"][()],
        group["gallery"],
        group["has_column"][()],
    )


def _write_array(group: h5py.Group, name: str, embeddings: np.ndarray) -> None:
    """Store 8-bit images, such as GEIs, as bytes, where decoding restores them exactly."""
    with np.errstate(invalid="ignore"):
        levels = np.rint(embeddings * 255).astype(np.uint8)
    is_exact = embeddings.dtype == np.float32 and np.array_equal(_decode(levels), embeddings)
    dataset = group.create_dataset(name, data=levels if is_exact else embeddings, fletcher32=True)
    dataset.attrs["is_8_bit"] = is_exact


def _load(embeddings: Any) -> Any:
    if not isinstance(embeddings, h5py.Dataset):
        return embeddings
    return _decode(embeddings[()]) if embeddings.attrs["is_8_bit"] else embeddings[()]


def _decode(levels: np.ndarray) -> np.ndarray:
    return np.divide(levels, 255, dtype=np.float32)
