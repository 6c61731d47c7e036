"""OpenGait's stores: `subject/type/view/view.pkl`, a pickled array for each sequence."""

from pathlib import Path

import numpy as np

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.files import write_atomically
from gaitpipe.io.formats import (
    MAX_FILE_BYTES,
    MAX_PIXELS,
    make_pixel_limit_error,
    make_size_limit_error,
)
from gaitpipe.io.images import convert_to_uint8, split_stack
from gaitpipe.io.pickles import NotArrayError, dump_pickle, load_pickle

MAX_FRAMES = 100_000
MIN_FRAME_SIDE = 8  # Pixels. Smaller arrays hold other data, such as poses (frames, 17, 3).


class NotSilhouettesError(GaitpipeError):
    """A pickle holds something other than a stack of images."""


def load_silhouettes(content: bytes, name: str) -> list[np.ndarray | None]:
    """Return the uint8 frames of a pickled array or list of arrays.

    A truncated pickle gives a single None, as an unreadable image does.
    """
    try:
        stack = load_pickle(content)
        if stack is None:
            return [None]
        if isinstance(stack, np.ndarray) and stack.size:
            if stack.ndim < 3 or (stack.ndim == 3 and sorted(stack.shape)[1] < MIN_FRAME_SIDE):
                raise NotArrayError
            stack = split_stack(stack, name) if stack.ndim == 3 else stack
        if len(stack) > MAX_FRAMES:
            raise GaitpipeError(f"{name} has more than the limit of {MAX_FRAMES:,} frames. Cut it.")
        if sum(frame.size for frame in stack) > MAX_FILE_BYTES:  # A list can repeat an array.
            raise make_size_limit_error(name)
        return [_convert_frame(frame, name) for frame in stack] or [None]
    except NotArrayError:
        raise NotSilhouettesError(
            f"{name} holds something other than an array of silhouettes, (frames, height, width), "
            "so it was not loaded. Remove it, or give the images that it was made from."
        ) from None


def write_silhouettes(store: Path, name: str, silhouettes: np.ndarray) -> None:
    """Write uint8 (frames, height, width) as the sequence `name`, a `subject/type/view`."""
    path = store / name / f"{name.rpartition('/')[2]}.pkl"
    if path.exists():
        raise GaitpipeError(
            f"Two sequences would be written as {path.relative_to(store)}. Give them labels "
            "that differ by more than their case or their hyphens."
        )
    with write_atomically(path) as temporary:
        temporary.write_bytes(dump_pickle(silhouettes))


def _convert_frame(frame: np.ndarray, name: str) -> np.ndarray | None:
    if not frame.size:
        return None
    if frame.ndim == 3 and min(frame.shape[0], frame.shape[2]) in (1, 3):  # A channel axis.
        frame = frame.max(axis=0 if frame.shape[0] < frame.shape[2] else 2)
    if frame.ndim != 2 or min(frame.shape) < MIN_FRAME_SIDE:
        raise NotArrayError
    if frame.size > MAX_PIXELS:
        raise make_pixel_limit_error(name)
    return convert_to_uint8(frame)
