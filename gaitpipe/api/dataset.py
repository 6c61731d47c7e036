"""`gaitpipe.load_dataset`: from a directory or an archive to labels and features."""

import os
import shutil
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from platformdirs import user_cache_path

from gaitpipe.api.cache import Preprocessing, build_stores
from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.datasets.settings import Dataset
from gaitpipe.errors import GaitpipeError, UnsupportedDataError
from gaitpipe.features.registry import check_feature, get_feature
from gaitpipe.features.settings import Features
from gaitpipe.features.templates import Templates
from gaitpipe.io.digests import compute_digest
from gaitpipe.silhouettes.settings import Cleaning
from gaitpipe.silhouettes.video.settings import Segmentation


class GaitDataset:
    """A preprocessed dataset, as `load_dataset` returns it.

    Its length, `labels`, `templates` and `get_feature` cover the usable sequences, in one order.

    Attributes
    ----------
    path : Path
        The dataset's directory or archive.
    cache_directory : Path
        Where its silhouettes and features are stored. They are biometric data.
    store : FeatureStore
        The features of every sequence, usable or not.
    """

    def __init__(self, path: Path, cache_directory: Path, preprocessing: Preprocessing) -> None:
        self.path, self.cache_directory, self.preprocessing = path, cache_directory, preprocessing
        self.settings, self.store = build_stores(path, cache_directory, preprocessing)
        self._rows = np.flatnonzero(self.store.usable)
        if not len(self._rows):
            raise GaitpipeError(f"No sequence in {path} is usable: {self.store.records[0].reason}.")

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return (
            f"<GaitDataset {self.path.name}: {len(self):,} of {len(self.store.ids):,} sequences "
            f"usable, {len({id.subject for id in self.store.ids}):,} subjects>"
        )

    @property
    def labels(self) -> pd.DataFrame:
        """The `subject`, `condition`, `take` and `view` of each usable sequence, as text."""
        return pd.DataFrame([self.store.ids[row] for row in self._rows], columns=SequenceId._fields)

    @property
    def sequences(self) -> pd.DataFrame:
        """The rows of `sequences.csv`: every sequence, with the reason if it is unusable."""
        return pd.DataFrame(self.store.records)

    @cached_property
    def templates(self) -> Templates:
        """A template for each usable sequence: the `X` of any method."""
        labels, members = self.labels, [(row,) for row in self._rows.tolist()]
        walks = labels["condition"] + "-" + labels["take"]
        return Templates(self.store, members, labels["view"].to_numpy(str), walks.to_numpy(str))

    def get_feature(self, name: str) -> np.ndarray | list[np.ndarray]:
        """Read a feature of every usable sequence.

        Parameters
        ----------
        name : str
            "gei", "phases", "curves", "silhouettes", "cycle_geis", "tensors", or a plug-in's name.

        Returns
        -------
        ndarray or list of ndarray
            Float32. "gei" has the shape (n, height, width). A feature with an entry per frame or
            per cycle, such as "silhouettes", is a list of stacks.
        """
        try:
            check_feature(name, self.settings.data_kind, self.store.settings)
        except UnsupportedDataError as error:
            raise UnsupportedDataError(f"get_feature failed: {error}.") from None
        is_averaged = get_feature(name, self.store.settings).is_averaged
        return self.templates.mean(name) if is_averaged else self.templates.sets(name)

    def clear_cache(self) -> None:
        """Delete the stored silhouettes and features. Load the dataset again to use it."""
        shutil.rmtree(self.cache_directory, ignore_errors=True)


def load_dataset(
    path: str | os.PathLike[str],
    *,
    segmenter: str = "person",
    cleaning: Mapping[str, Any] | Cleaning | None = None,
    features: Mapping[str, Any] | Features | None = None,
    cache_directory: str | os.PathLike[str] | None = None,
    **dataset: Any,
) -> GaitDataset:
    """Index and preprocess a dataset on all cores, reusing what is cached.

    Parameters
    ----------
    path : path
        A directory or an archive of masks, videos, GEIs or tensors. It is never written to.
    segmenter : {"person", "background"}
        How videos become masks.
    cleaning, features : mapping, optional
        A study's settings of the same names, such as `features={"size": (128, 88)}`.
    cache_directory : path, optional
        The parent of the dataset's cache; by default gaitpipe's directory in the user's cache.
    **dataset
        A study's `dataset` settings, such as `layout`, `pattern` or `manifest`. Without any, the
        layout is detected as `gaitpipe inspect` detects it.

    Returns
    -------
    GaitDataset
    """
    preprocessing = Preprocessing(
        Dataset.parse(dataset, "dataset") if dataset else None,
        Segmentation.parse({"segmenter": segmenter}, "segmentation"),
        Cleaning.parse(cleaning, "cleaning"),
        Features.parse(features, "features"),
    )
    data = Path(path).expanduser().resolve()
    if not data.exists():
        raise GaitpipeError(f"The data {data} does not exist. Check the path.")
    parent = Path(cache_directory or user_cache_path("gaitpipe")).expanduser().resolve()
    if parent.is_relative_to(data):
        raise GaitpipeError(f"The cache {parent} is inside the data. Give another cache_directory.")
    return GaitDataset(data, parent / f"dataset-{compute_digest(data)}", preprocessing)
