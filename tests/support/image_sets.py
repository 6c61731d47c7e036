"""Templates of random images, in which each subject has a distinct subspace."""

import numpy as np

from gaitpipe.features.templates import Templates

SUBJECT_COUNT = 6


def make_image_sets(takes, seed, sizes=(2, 3, 4), shape=(8, 6)):
    """Make single-sequence templates whose stacks cycle through `sizes`, and their subjects."""
    prototypes = np.random.default_rng(0).random((SUBJECT_COUNT, 4, *shape))
    generator, subjects = np.random.default_rng(seed), np.repeat(np.arange(SUBJECT_COUNT), takes)
    stacks = [
        prototypes[subject, :size] + 0.03 * generator.standard_normal((size, *shape))
        for subject, size in zip(subjects, np.resize(sizes, len(subjects)), strict=True)
    ]
    geis = [stack.mean(axis=0, keepdims=True) for stack in stacks]
    features = {"tensors": stacks}
    if len(shape) == 2:
        features |= {"gei": geis, "cycle_geis": stacks}
    return Templates.from_features(features), subjects.astype(str)
