"""MAT files of half-cycle tensors: `fea3D` (height, width, frames, n) and its labels `gnd`."""

import numpy as np

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.images import convert_to_uint8
from gaitpipe.io.mat import InvalidMatError, load_mat


def load_tensors(content: bytes, name: str) -> dict[str, np.ndarray]:
    """Return each subject's half cycles: uint8 (k, height, width, frames), the person at 255."""
    try:
        arrays = load_mat(content, ("fea3D", "gnd"), name)
        values, labels = arrays["fea3D"], arrays["gnd"]
    except (InvalidMatError, KeyError) as error:
        raise GaitpipeError(
            f"{name} is damaged, or is not a MATLAB file (version 7 or older) with the numeric "
            "arrays fea3D and gnd. Obtain it again."
        ) from error
    values = values[..., None] if values.ndim == 3 else values  # MATLAB drops a trailing 1.
    is_vector = labels.size in labels.shape
    if values.ndim != 4 or not values.size or not is_vector or values.shape[3] != labels.size:
        raise GaitpipeError(
            f"{name} has fea3D of shape {values.shape} and gnd of shape {labels.shape}; expected "
            "height × width × frames × n, and a vector of n labels."
        )
    labels = labels.ravel()
    if not np.isfinite(labels).all():
        index = np.isfinite(labels).argmin()
        raise GaitpipeError(f"{name} has gnd({index + 1}) = {labels[index]}; expected a subject.")
    cycles = convert_to_uint8(np.moveaxis(values, 3, 0))
    cycles = cycles * np.uint8(255) if cycles.max() == 1 else cycles
    if cycles[:, 0, [0, -1]].mean() > 127:  # The upper corners are background.
        cycles = ~cycles
    return {
        str(int(label) if label == int(label) else label): cycles[labels == label]
        for label in np.unique(labels)
    }
