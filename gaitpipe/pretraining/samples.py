"""Training samples: randomised synthetic walks, cleaned and reduced to GEIs as real ones are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gaitpipe.datasets.sequences import Frame
from gaitpipe.datasets.synthetic.randomisation import RandomWalk, draw_subject, render_random_walk
from gaitpipe.datasets.synthetic.traits import make_rng
from gaitpipe.features.extract import extract
from gaitpipe.features.sources import encode_stacks
from gaitpipe.silhouettes.cleaning import clean
from gaitpipe.silhouettes.sequence import SilhouetteSequence
from gaitpipe.silhouettes.settings import Cleaning

WALKS_PER_SUBJECT = 6
# The walks go left already, and outlier frames stand for segmentation errors that go undetected.
_CLEANING = Cleaning(mirror=False, drop_outliers=False)


def generate_samples(subject_indices: Sequence[int], seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Generate the walks of new subjects, each of which depends only on `seed` and its index.

    Returns
    -------
    geis : uint8 ndarray of shape (subjects, WALKS_PER_SUBJECT, 64, 64)
    azimuths : float32 ndarray of shape (subjects, WALKS_PER_SUBJECT)
        In degrees: 0 is the front, 90 the side and 180 the back.
    """
    shape = len(subject_indices), WALKS_PER_SUBJECT
    geis, azimuths = np.empty((*shape, 64, 64), np.uint8), np.empty(shape, np.float32)
    for row, index in enumerate(subject_indices):
        rng = make_rng("pretraining", seed, index)
        subject = draw_subject(rng)
        for column in range(WALKS_PER_SUBJECT):
            # Rarely, segmentation errors leave too few frames.
            while not (sequence := clean_walk(walk := render_random_walk(subject, rng))).usable:
                continue
            geis[row, column] = encode_stacks(extract([sequence], names=["gei"]))["gei"][0]
            azimuths[row, column] = walk.camera.azimuth
    return geis, azimuths


def clean_walk(walk: RandomWalk) -> SilhouetteSequence:
    """Clean a walk and set its true cadence, which is undersampled and so cannot be estimated."""
    sequence = clean(map(Frame._make, enumerate(walk.masks)), _CLEANING)
    step = 0.5 / (walk.strides[1] - walk.strides[0])
    return replace(sequence, step=step, phase=2 * walk.strides[0] + sequence.times / step)
