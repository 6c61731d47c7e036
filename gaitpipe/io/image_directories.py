"""Directories of numbered images, and single files that hold a stack of images."""

import os
from pathlib import Path

import numpy as np

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.directory_scan import is_metadata_file
from gaitpipe.io.formats import (
    IMAGE_EXTENSIONS,
    MAX_FILE_BYTES,
    get_extension,
    make_size_limit_error,
)
from gaitpipe.io.frame_numbers import parse_frame_keys, select_frame_numbers
from gaitpipe.io.frame_timing import compute_frame_indices
from gaitpipe.io.images import decode_pages
from gaitpipe.io.video_errors import VideoError

FRAME_EXTENSIONS = IMAGE_EXTENSIONS | {"npy"}

type LazyImage = Path | np.ndarray | None


def list_images(path: Path, colour: bool = False) -> list[tuple[int, LazyImage]]:
    """List the frames of a directory or a stack in order, as numbers and inputs of `load_image`.

    Numbers count from 1 and skip missing files, whatever the stride of the numbers in the names.
    """
    files = _list_frame_files(path) if path.is_dir() else [(1, path)]
    return list(files if len(files) > 1 else enumerate(read_pages(files[0][1], colour), 1))


def load_image(image: LazyImage, colour: bool = False) -> np.ndarray | None:
    """Return the pixels of one frame, or None if its file is damaged."""
    if not isinstance(image, Path):
        return image
    pages = read_pages(image, colour)
    if len(pages) > 1:
        raise VideoError(f"{image.name} holds {len(pages)} frames. Give it as a separate input.")
    return pages[0]


def read_pages(path: Path, colour: bool = False) -> list[np.ndarray | None]:
    """Decode a file with `gaitpipe.io.images.decode_pages`. A file past a limit is a VideoError."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise make_size_limit_error(path.name)
        return decode_pages(path.read_bytes(), path.name, colour)
    except GaitpipeError as error:
        raise VideoError(str(error)) from error
    except OSError as error:
        raise VideoError(f"{path.name} cannot be read ({error.strerror}).") from error


def _list_frame_files(directory: Path) -> list[tuple[int, Path]]:
    names = [
        entry.name
        for entry in os.scandir(directory)
        if get_extension(entry.name) in FRAME_EXTENSIONS
        and not is_metadata_file(entry.name)
        and entry.is_file()
    ]
    if not names:
        raise VideoError(
            "The directory holds no images. Give a video, or the directory of one walk."
        )
    if len(names) == 1:
        return [(1, directory / names[0])]
    keys = parse_frame_keys(names) or [None] * len(names)
    ordered = sorted((key, name) for key, name in zip(keys, names, strict=True) if key)
    numbers = select_frame_numbers([key for key, _ in ordered])
    if not numbers:
        raise VideoError("The images are not numbered as one walk. Give each walk a directory.")
    indices = compute_frame_indices(numbers).tolist()
    return [
        (index + 1, directory / name) for index, (_, name) in zip(indices, ordered, strict=True)
    ]
