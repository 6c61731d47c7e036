"""The serialisation of sequences: to arrays for the stores, and from those to bytes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import fields
from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np

from gaitpipe.silhouettes.precomputed import PrecomputedFeature
from gaitpipe.silhouettes.sequence import SilhouetteSequence

if TYPE_CHECKING:
    from numpy.lib.npyio import NpzFile


def convert_to_arrays(
    sequence: SilhouetteSequence | PrecomputedFeature,
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Split a sequence's fields into those that JSON can hold and the arrays."""
    values = {field.name: getattr(sequence, field.name) for field in fields(sequence)}
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    return {name: values[name] for name in values if name not in arrays}, arrays


def restore_from_arrays(
    attributes: Mapping[str, Any], arrays: Mapping[str, Any]
) -> SilhouetteSequence | PrecomputedFeature:
    """Invert `convert_to_arrays`. Fields that an older version did not store get their defaults."""
    sequence_type = PrecomputedFeature if "images" in arrays else SilhouetteSequence
    return sequence_type(**{**attributes, **arrays})


def serialise_sequences(sequences: Sequence[SilhouetteSequence]) -> bytes:
    """Serialise sequences as a compressed `.npz` file, in which every array has a checksum."""
    rows = [convert_to_arrays(sequence) for sequence in sequences]
    members: dict[str, Any] = {
        f"{index}/{name}": array
        for index, (_, arrays) in enumerate(rows)
        for name, array in arrays.items()
    }
    attributes = json.dumps([attributes for attributes, _ in rows]).encode()
    buffer = BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, attributes=np.bytes_(attributes), **members)
    return buffer.getvalue()


def deserialise_sequences(content: bytes) -> list[SilhouetteSequence]:
    """Invert `serialise_sequences`, or read the clip of a version 1 gallery."""
    with np.load(BytesIO(content)) as file:
        if "passes" in file:
            return _read_version_1(file)
        values = json.loads(file["attributes"].item())
        for member in set(file) - {"attributes"}:
            index, name = member.split("/")
            values[int(index)][name] = file[member]
    return [SilhouetteSequence(**sequence_values) for sequence_values in values]


def _read_version_1(file: NpzFile) -> list[SilhouetteSequence]:
    """Version 1 concatenated each field's arrays, beside a table with a row for each pass."""
    frame_counts, word_counts, steps, directions, mirror_flags = file["passes"].T
    columns: dict[str, Any] = {
        name: np.split(
            file[name], np.cumsum(word_counts if name == "words" else frame_counts, dtype=int)
        )
        for name in set(file) - {"passes"}
    }
    return [
        SilhouetteSequence(
            **{name: column[index] for name, column in columns.items()},
            step=float(steps[index]),
            direction=int(directions[index]),
            mirrored=bool(mirror_flags[index]),
        )
        for index in range(len(steps))
    ]
