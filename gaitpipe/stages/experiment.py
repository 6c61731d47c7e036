"""Set-up shared by the kernel, tuning and training stages."""

from pathlib import Path
from typing import Any

from gaitpipe.errors import GaitpipeError
from gaitpipe.evaluation.matching import Matcher
from gaitpipe.evaluation.protocols import Protocol
from gaitpipe.evaluation.trials import Split, make_splits
from gaitpipe.features.store import FeatureStore
from gaitpipe.methods.base import Method
from gaitpipe.methods.registry import create


def open_experiment(
    features: list[Path], silhouettes: list[Path], protocol: Protocol, kernels: list[Path]
) -> tuple[Matcher, list[Split]]:
    """Open the stores and any kernel tables, and split the sequences by the protocol."""
    store = FeatureStore(features, silhouettes)
    matcher = Matcher(store, store.ids, store.usable, protocol)
    if kernels:
        from gaitpipe.methods.kernels import read_kernels

        matcher.kernels = {int(path.stem): read_kernels(path) for path in kernels}
    try:
        return matcher, make_splits(protocol, store.ids)
    except GaitpipeError as error:
        raise GaitpipeError(f"In an experiment: {error}") from None


def create_method(run: dict[str, Any], **settings: Any) -> Method:
    """Create the unfitted method of a planned run, with `settings` overriding the planned ones."""
    return create(run["method"], **run["settings"] | settings)
