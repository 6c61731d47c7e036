"""From a dataset's shard to its preprocessed sequences, with one reader per kind of data."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from gaitpipe.datasets.index.listing import read_shard, read_shard_kind, read_videos
from gaitpipe.datasets.sequences import Kind, SequenceId
from gaitpipe.io.video_errors import VideoError
from gaitpipe.silhouettes.precomputed import clean_images
from gaitpipe.silhouettes.quality import has_multiple_walkers
from gaitpipe.silhouettes.records import PreprocessingResult, summarise_passes
from gaitpipe.silhouettes.sequence import SilhouetteSequence
from gaitpipe.silhouettes.settings import Cleaning
from gaitpipe.silhouettes.video.errors import MULTIPLE_WALKERS_MESSAGE, NoPassError

type _Reader = Callable[[Path, Cleaning, str], Iterator[PreprocessingResult]]


def preprocess_shard(
    listing: Path, cleaning: Cleaning | None = None, segmenter: str = "person"
) -> Iterator[PreprocessingResult]:
    """Preprocess each sequence of a shard, whatever kind of data it holds.

    Parameters
    ----------
    listing : Path
        A `shard-N.json` file of a dataset's listing.
    cleaning : Cleaning, optional
    segmenter : {"person", "background"}
        Used for a shard of videos.

    Yields
    ------
    PreprocessingResult
        One for every sequence. The record of one that is unusable holds the reason.
    """
    return _READERS[read_shard_kind(listing)](listing, cleaning or Cleaning(), segmenter)


def preprocess_mask_store(path: Path, cleaning: Cleaning) -> Iterator[PreprocessingResult]:
    """Give the results of `preprocess_shard` for videos whose segmentation is cached in `path`."""
    from gaitpipe.silhouettes.loading import clean_passes
    from gaitpipe.silhouettes.video.store import read_passes

    for id, passes, skipped in read_passes(path):
        yield _summarise_clip(id, clean_passes(passes, cleaning), Counter(skipped))


def _read_precomputed(listing: Path, *_: object) -> Iterator[PreprocessingResult]:
    return (summarise_passes(id, [clean_images(frames)]) for id, frames in read_shard(listing))


def _read_clips(
    read_inputs: Callable[[Path], Iterable[tuple]],
    listing: Path,
    cleaning: Cleaning,
    segmenter: str,
) -> Iterator[PreprocessingResult]:
    from gaitpipe.silhouettes.loading import load_sequences  # GEIs do not need numba.

    for id, input in read_inputs(listing):
        skipped: Counter[str] = Counter()
        try:
            sequences = load_sequences(input, segmenter, cleaning, skipped)
        except NoPassError:
            sequences = []
        except VideoError as error:
            sequences, skipped = [], Counter({str(error): 0})
        yield _summarise_clip(id, sequences, skipped)


def _summarise_clip(
    id: SequenceId, sequences: list[SilhouetteSequence], skipped: Counter[str]
) -> PreprocessingResult:
    """A clip has one label, so it is unusable if it shows several walkers."""
    if has_multiple_walkers(sequences, skipped):
        return summarise_passes(id, [], {MULTIPLE_WALKERS_MESSAGE: 0})
    return summarise_passes(id, sequences, skipped)


_READERS: dict[Kind, _Reader] = {
    "masks": partial(_read_clips, read_shard),
    "videos": partial(_read_clips, read_videos),
    "geis": _read_precomputed,
    "tensors": _read_precomputed,
}
