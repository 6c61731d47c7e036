"""Saving and loading fitted methods: an HDF5 group with a JSON outline and its arrays."""

import json
from pathlib import Path

import h5py
import numpy as np

from gaitpipe.errors import GaitpipeError
from gaitpipe.features.store import FeatureStore
from gaitpipe.io.hdf5 import Format
from gaitpipe.methods.base import Method
from gaitpipe.methods.migration import restore_version_1
from gaitpipe.methods.serialisation import Decoder, Encoder

MODELS = Format("models", 2)


def save_model(method: Method, path: str | Path) -> None:
    """Write a method's parameters and `get_state()` to an HDF5 file, without pickle.

    Raises
    ------
    GaitpipeError
        If the method holds an object that cannot be saved. No file is then written.
    """
    if not isinstance(method, Method):
        raise GaitpipeError(f"method is a {type(method).__name__}; expected a gaitpipe Method.")
    with MODELS.create(Path(path), {}) as file:
        write_model(file.create_group("0"), method)


def load_model(path: str | Path, fit: int = 0, store: FeatureStore | None = None) -> Method:
    """Read a method that `save_model` or a study wrote.

    Parameters
    ----------
    path : str or Path
    fit : int
        Which fit to read. A study's file holds one for each training set.
    store : FeatureStore, optional
        A study's models refer to their training sequences by label. `predict`, and methods that
        compare with training templates, need the study's store to read them.
    """
    with MODELS.open(Path(path)) as file:
        if str(fit) not in file:
            raise GaitpipeError(f"{path} holds {len(file)} fits, so none has the index {fit}.")
        return read_model(file[str(fit)], store)


def write_model(group: h5py.Group, method: Method) -> None:
    """Write a method into an empty HDF5 group."""
    outline = {"version": MODELS.version, "method": Encoder(group).encode(method, "method")}
    content = np.frombuffer(json.dumps(outline).encode(), np.uint8)
    group.create_dataset("outline", data=content, fletcher32=True)


def read_model(group: h5py.Group, store: FeatureStore | None = None) -> Method:
    """Read the method in an HDF5 group, of any format version."""
    outline = json.loads(bytes(group["outline"][()]))
    if "version" not in outline:
        return restore_version_1(outline, group, store)
    return Decoder(group, store).decode(outline["method"])
