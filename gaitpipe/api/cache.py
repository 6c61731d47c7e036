"""The stores behind `load_dataset`, which are rebuilt when their data, settings or code change."""

from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from filelock import FileLock
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from gaitpipe.datasets.loading import index_dataset
from gaitpipe.datasets.settings import Dataset
from gaitpipe.features.settings import Features
from gaitpipe.features.store import FeatureStore, write_features
from gaitpipe.io.digests import CodeDigester, compute_code_digest, compute_digest
from gaitpipe.io.files import make_private_directory, read_json
from gaitpipe.silhouettes.preprocessing import preprocess_shard
from gaitpipe.silhouettes.settings import Cleaning
from gaitpipe.silhouettes.store import read_silhouettes, write_silhouettes
from gaitpipe.silhouettes.video.settings import Segmentation


class Preprocessing(NamedTuple):
    """Every setting that a dataset's stores depend on."""

    dataset: Dataset | None
    segmentation: Segmentation
    cleaning: Cleaning
    features: Features


def build_stores(
    data: Path, directory: Path, settings: Preprocessing
) -> tuple[Dataset, FeatureStore]:
    """Bring the stores in `directory` up to date, and return the dataset's settings and features.

    A store's name starts with the digest of its shard's files and of the code. Stores with any
    other prefix are deleted, so data that was removed from the dataset leaves the cache too.
    """
    make_private_directory(directory)
    with FileLock(directory / "lock"):
        index = index_dataset(data, directory / "listing", settings.dataset)
        code_digest = compute_code_digest(__name__)
        prefixes = [compute_digest([read_json(path), code_digest]) for path in index.shard_paths]
        for path in [*directory.glob("*.h5"), *directory.glob(".*.partial")]:
            if path.name.partition("-")[0] not in prefixes:
                path.unlink()

        silhouette_key, feature_key = _compute_keys(index.settings, settings)
        silhouette_paths = [directory / f"{x}-silhouettes-{silhouette_key}.h5" for x in prefixes]
        feature_paths = [directory / f"{x}-features-{feature_key}.h5" for x in prefixes]
        jobs = [
            delayed(_build_shard)(*paths, settings)
            for paths in zip(index.shard_paths, silhouette_paths, feature_paths, strict=True)
            if not all(path.is_file() for path in paths)
        ]
        # A worker cannot import a plug-in feature that a notebook defines.
        worker_count = -1 if len(jobs) > 1 and not settings.features.custom else 1
        results = Parallel(worker_count, return_as="generator_unordered")(jobs)
        list(tqdm(results, "Preprocessing", len(jobs), unit="shard", delay=1, disable=None))
        return index.settings, FeatureStore(feature_paths, silhouette_paths)


def _compute_keys(dataset: Dataset, settings: Preprocessing) -> tuple[str, str]:
    inputs = [settings.segmentation.model_dump(), settings.cleaning.model_dump(), ""]
    if dataset.data_kind == "videos" and settings.segmentation.segmenter == "person":
        from gaitpipe.silhouettes.video.weights import get_model_digest

        inputs[-1] = get_model_digest()
    plugins = [path.partition(":")[0] for path in settings.features.custom.values()]
    # Code in `__main__` has no file to digest, so its features are never reused.
    plugin_digest = (
        uuid4().hex if "__main__" in plugins else CodeDigester().digest_modules(*plugins)
    )
    return compute_digest(inputs), compute_digest(
        [inputs, settings.features.model_dump(), plugin_digest]
    )


def _build_shard(listing: Path, silhouettes: Path, features: Path, settings: Preprocessing) -> None:
    with threadpool_limits(1):  # As in the workflow's jobs, so that the sums are the same.
        if not silhouettes.is_file():
            results = preprocess_shard(listing, settings.cleaning, settings.segmentation.segmenter)
            write_silhouettes(silhouettes, results, settings.cleaning.model_dump())
        write_features(features, read_silhouettes(silhouettes), settings.features)
