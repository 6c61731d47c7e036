"""Stage: one shard's masks, GEIs or tensors to its silhouette store."""

from pathlib import Path
from typing import Any

from gaitpipe.silhouettes.preprocessing import preprocess_mask_store, preprocess_shard
from gaitpipe.silhouettes.settings import Cleaning
from gaitpipe.silhouettes.store import write_silhouettes


def run(
    silhouettes: Path,
    settings: dict[str, Any],
    listing: Path | None = None,
    masks: Path | None = None,
) -> None:
    """Clean the mask store `masks` of a shard of videos, or else the shard `listing`."""
    cleaning = Cleaning(**settings)
    if listing:
        results = preprocess_shard(listing, cleaning)
    else:
        assert masks
        results = preprocess_mask_store(masks, cleaning)
    write_silhouettes(silhouettes, results, cleaning.model_dump())
