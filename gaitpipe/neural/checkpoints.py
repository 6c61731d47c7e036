"""The state of an unfinished training run, as plain arrays in HDF5."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gaitpipe.io.hdf5 import Format, read_settings

CHECKPOINTS = Format("checkpoints", 1)


def write_checkpoint(path: Path, key: str, arrays: Mapping[str, np.ndarray]) -> None:
    """Replace the checkpoint atomically. `key` identifies the data and the hyperparameters."""
    with CHECKPOINTS.create(path, {"key": key}) as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, fletcher32=array.ndim > 0)


def read_checkpoint(path: Path, key: str) -> dict[str, Any]:
    """Read the arrays; there are none if the file is absent or belongs to another `key`."""
    if not path.is_file():
        return {}
    with CHECKPOINTS.open(path) as file:
        return {name: file[name][...] for name in file} if read_settings(file)["key"] == key else {}
