"""Garbage collector settings for the processes that gaitpipe starts."""

import atexit
import gc


def reduce_garbage_collection() -> None:
    """Collect rarely: traversing the objects that imports create takes a third of a short job."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # Skips the final collection at exit.
