"""Stage: one shard's videos to the masks of their passes."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gaitpipe.datasets.index.listing import read_videos
from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.silhouettes.video.detections import Pass
from gaitpipe.silhouettes.video.segmentation import find_passes
from gaitpipe.silhouettes.video.settings import Segmentation
from gaitpipe.silhouettes.video.store import write_passes


def run(listing: Path, masks: Path, settings: dict[str, Any]) -> None:
    """Segment the videos of the shard `listing` into the mask store `masks`."""
    segmentation = Segmentation(**settings)
    write_passes(masks, _segment_videos(listing, segmentation.segmenter), segmentation.model_dump())


def _segment_videos(
    listing: Path, segmenter: str
) -> Iterator[tuple[SequenceId, Iterator[Pass], Counter[str]]]:
    for id, video in read_videos(listing):
        skipped: Counter[str] = Counter()
        yield id, find_passes(video, segmenter, skipped), skipped
