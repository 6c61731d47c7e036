"""Batches of inputs: expanding directories, and processing the inputs on all cores."""

import os
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.directory_scan import is_metadata_file
from gaitpipe.io.formats import VIDEO_EXTENSIONS, get_extension
from gaitpipe.io.frame_numbers import parse_frame_keys
from gaitpipe.io.image_directories import FRAME_EXTENSIONS, read_pages
from gaitpipe.io.video_errors import VideoError, resolve_input_path
from gaitpipe.silhouettes.video.summary import SUMMARY_NAME

MIN_FRAME_FILE_COUNT = 4  # Fewer images beside videos or subdirectories are only thumbnails.
_STACK_EXTENSIONS = frozenset({"gif", "npy", "tif", "tiff"})


def expand_inputs(
    inputs: Iterable[str | os.PathLike[str]], exclude: Path | None = None
) -> list[str]:
    """Replace each directory that is not itself a walk by the videos and walks under it.

    A walk is a directory of numbered frames or masks, or of exported passes. Every other input is
    returned as it was given, and so is a directory that holds nothing to read. The
    subdirectory `exclude`, such as the command's output directory, is not searched.

    Raises
    ------
    GaitpipeError
        If an input does not exist.
    """
    expanded = []
    for input in inputs:
        path = resolve_input_path(input)
        visited = {exclude.resolve()} - {path.resolve()} if exclude else set()
        clips = list(_find_clips(path, visited)) if path.is_dir() else []
        expanded += [os.fspath(input)] if clips in ([], [path]) else list(map(str, clips))
    return expanded


def name_outputs(inputs: Sequence[str]) -> list[str]:
    """Give each input a distinct directory name: its stem, or a longer name where stems collide."""
    paths = [Path(os.path.abspath(input)) for input in inputs]  # noqa: PTH100
    stems = [path.name if path.is_dir() else path.stem for path in paths]
    stem_counts = Counter(map(str.casefold, stems))
    names: dict[str, str] = {}
    for path, stem in zip(paths, stems, strict=True):
        is_unique = stem_counts[stem.casefold()] == 1 and stem.strip(".")
        base = stem if is_unique else f"{path.parent.name}-{path.name}"
        candidates = chain([base], (f"{base}-{number}" for number in count(2)))
        name = next(name for name in candidates if name.casefold() not in names)
        names[name.casefold()] = name
    return list(names.values())


def map_inputs[Result](
    function: Callable[[Path], Result], inputs: Sequence[str], progress: bool = False
) -> Iterator[tuple[str, Result | VideoError]]:
    """Apply a function to each input's path on all cores, and yield the results as they come.

    Parameters
    ----------
    function : callable
        It runs in worker processes if there are several inputs and one is a file, so it and its
        result must be picklable by cloudpickle. Closures are.
    inputs : sequence of str
        From `expand_inputs`.
    progress : bool
        Show a progress bar, if standard error is a terminal. The caller can print between results.

    Yields
    ------
    input, result
        In the order of `inputs`. A VideoError is yielded as the result, and the batch goes on.
    """
    paths = [resolve_input_path(input) for input in inputs]
    if len(paths) < 2:
        yield from zip(inputs, (_call_guarded(function, path) for path in paths), strict=True)
        return
    from joblib import Parallel, cpu_count, delayed
    from tqdm import tqdm

    # loky replaces a worker that has grown by 300 MB, as one does when it loads the segmenter.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given", UserWarning)
    # Starting a process takes longer than cleaning a directory of masks.
    backend = "loky" if any(path.is_file() for path in paths) else "threading"
    parallel = Parallel(min(cpu_count(), len(paths)), backend, "generator", batch_size=1)
    context = _CallerContext(os.getpid(), Path.cwd(), _get_gaitpipe_variables())
    results = parallel(delayed(context.call_function)(function, path) for path in paths)
    is_hidden = not (progress and sys.stderr.isatty())
    with tqdm(total=len(paths), unit="input", leave=False, disable=is_hidden) as bar:
        for input, result in zip(inputs, results, strict=True):
            bar.clear()
            yield input, result
            bar.update()
            bar.refresh()


class _CallerContext(NamedTuple):
    """loky reuses its workers, which keep the directory and environment that they started with."""

    process_id: int
    working_directory: Path
    variables: dict[str, str]

    def call_function[Result](
        self, function: Callable[[Path], Result], path: Path
    ) -> Result | VideoError:
        if os.getpid() != self.process_id:
            os.chdir(self.working_directory)
            for name in _get_gaitpipe_variables():
                del os.environ[name]
            os.environ.update(self.variables)
        return _call_guarded(function, path)


def _get_gaitpipe_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith("GAITPIPE_")}


def _call_guarded[Result](function: Callable[[Path], Result], path: Path) -> Result | VideoError:
    try:
        return function(path)
    except VideoError as error:
        return error
    except PermissionError as error:
        if not Path(error.filename or "").is_relative_to(path):
            raise
        return VideoError(f"It cannot be read ({error.strerror}).")


def _find_clips(directory: Path, visited: set[Path]) -> Iterator[Path]:
    if directory.resolve() in visited:  # A symbolic link can form a cycle.
        return
    visited.add(directory.resolve())
    try:
        names = sorted(os.listdir(directory))  # noqa: PTH208
    except OSError:
        names = [SUMMARY_NAME]  # Reading it as an input reports the error.
    if SUMMARY_NAME in names:
        yield directory
        return
    names = [name for name in names if not name.startswith(".") and not is_metadata_file(name)]
    images = [name for name in names if get_extension(name) in FRAME_EXTENSIONS]
    others = [directory / name for name in sorted(set(names) - set(images))]
    videos = [path for path in others if _is_video_file(path)]
    if images and _is_stack(directory / images[0]):
        videos += [directory / name for name in images if _is_stack(directory / name)]
    else:
        video_stems = {path.stem for path in videos}
        frames = [name for name in images if name.rpartition(".")[0] not in video_stems]
        if len(frames) >= MIN_FRAME_FILE_COUNT and any(parse_frame_keys(frames) or ()):
            yield directory
    yield from sorted(videos)
    for path in filter(Path.is_dir, others):
        yield from _find_clips(path, visited)


def _is_video_file(path: Path) -> bool:
    """A video's extension suffices, so that a damaged file is reported and not skipped."""
    if get_extension(path.name) in VIDEO_EXTENSIONS:
        return path.is_file()
    from gaitpipe.datasets.index.readers import may_be_video
    from gaitpipe.io.video import is_video

    try:
        return path.is_file() and may_be_video(get_extension(path.name)) and is_video(path)
    except GaitpipeError:  # The video extra is not installed.
        return False


def _is_stack(path: Path) -> bool:
    try:
        return get_extension(path.name) in _STACK_EXTENSIONS and len(read_pages(path)) > 1
    except VideoError:
        return True
