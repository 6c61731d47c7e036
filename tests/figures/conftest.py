from itertools import product

import numpy as np
import pytest

from gaitpipe.datasets.sequences import Frame, SequenceId
from gaitpipe.features.settings import Features
from gaitpipe.features.store import FeatureStore, write_features
from gaitpipe.silhouettes.precomputed import clean_images
from gaitpipe.silhouettes.records import summarise_passes
from gaitpipe.silhouettes.store import write_silhouettes


@pytest.fixture(scope="session")
def make_store(tmp_path_factory):
    def write_store(sequences):
        directory = tmp_path_factory.mktemp("store")
        cleaned = [summarise_passes(id, [sequence]) for id, sequence in sequences.items()]
        write_silhouettes(directory / "silhouettes.h5", cleaned, {})
        write_features(directory / "features.h5", cleaned, Features())
        return FeatureStore([directory / "features.h5"], [directory / "silhouettes.h5"])

    return write_store


@pytest.fixture(scope="session")
def gei_store(make_store):
    """The sequences of `make_cross_view_outcome`. A GEI's brightness encodes its subject."""
    labels = product(range(1, 7), ["nm", "bg", "cl"], range(1, 7), ["000", "090", "180"])
    return make_store(
        {
            SequenceId(f"{subject:03}", condition, f"{take:02}", view): clean_images(
                [Frame(0, np.pad(np.full((12, 4), 40 * subject, np.uint8), 2))]
            )
            for subject, condition, take, view in labels
        }
    )
