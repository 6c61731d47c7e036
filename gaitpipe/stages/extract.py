"""Stage: one shard's silhouettes to its features."""

from pathlib import Path
from typing import Any

from gaitpipe.features.settings import Features
from gaitpipe.features.store import write_features
from gaitpipe.silhouettes.store import read_silhouettes


def run(silhouettes: Path, features: Path, settings: dict[str, Any]) -> None:
    write_features(features, read_silhouettes(silhouettes), Features(**settings))
