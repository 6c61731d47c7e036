"""`gaitpipe.embed`: from footage to a vector for each walker."""

import numpy as np

from gaitpipe.features.templates import Templates
from gaitpipe.gallery.walkers import group_passes
from gaitpipe.methods.base import Method
from gaitpipe.methods.registry import create
from gaitpipe.silhouettes.loading import Input, load_sequences


def embed(input: Input, method: Method | None = None, segmenter: str = "person") -> np.ndarray:
    """Embed each walker in an input, with no training data.

    Parameters
    ----------
    input : path or ndarray
        A video, a directory of frames or masks, or masks of shape (frames, height, width).
    method : Method, optional
        A fitted method to use instead of `pretrained`.
    segmenter : {"person", "background"}
        How a camera's frames become masks.

    Returns
    -------
    ndarray of shape (walkers, dimensions)
        In the order in which the walkers appear. The vectors of `pretrained` have length 1, so
        their dot product is a cosine similarity.

    Raises
    ------
    GaitpipeError
        If the input is unreadable, or nobody in it walks a whole gait cycle.
    """
    groups = group_passes(load_sequences(input, segmenter))
    templates = Templates.from_sequences([group.passes for group in groups if not group.reason])
    return (method or create("pretrained")).transform(templates)
