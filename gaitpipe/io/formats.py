"""File types by extension, and the limits on file size."""

import re

from gaitpipe.errors import GaitpipeError

IMAGE_EXTENSIONS = frozenset(
    {"bmp", "gif", "jpeg", "jpg", "pbm", "pgm", "png", "ppm", "tif", "tiff", "webp"}
)
LOSSY_EXTENSIONS = frozenset({"jpeg", "jpg", "webp"})
# Files with these extensions are taken for videos unopened, so that a damaged one is reported.
VIDEO_EXTENSIONS = frozenset(
    """264 265 3g2 3gp asf av1 avi dav dif divx dv f4v flv gif h264 h265 hevc ivf m1v m2t m2ts m2v
    m4v mj2 mjpeg mjpg mkv mod mov mp4 mpe mpeg mpg mts mxf nut ogv qt rm rmvb tod ts vob webm wmv
    wtv y4m""".split()  # noqa: SIM905
)
ARRAY_EXTENSIONS = frozenset({"mat", "npy", "pkl"})
DATA_EXTENSIONS = IMAGE_EXTENSIONS | VIDEO_EXTENSIONS | ARRAY_EXTENSIONS
DOCUMENT_EXTENSIONS = frozenset(
    """csv doc docx htm html ini json log m md pdf py rst sh srt tsv txt xls xlsx xml yaml
    yml""".split()  # noqa: SIM905
)
ARCHIVE_SUFFIX = re.compile(r"\.(zip|tar|tgz|tbz2?|txz|tzst|tar\.(gz|bz2|xz|zst))$", re.IGNORECASE)

MAX_PIXELS = 2**25  # An 8K frame has slightly fewer.
MAX_FILE_BYTES = 2**28  # Applies to an image or array file, and to its decoded arrays.


def get_extension(name: str) -> str:
    """Return the lower-case extension without its dot, or "" if there is none."""
    _, dot, extension = name.rpartition(".")
    return extension.lower() if dot else ""


def get_stem(name: str) -> str:
    """Return a file name without its extension."""
    return name.rpartition(".")[0] or name


def make_size_limit_error(name: str) -> GaitpipeError:
    """Return the error for a file that exceeds `MAX_FILE_BYTES`, stored or decoded."""
    return GaitpipeError(
        f"{name} is larger than the limit of {MAX_FILE_BYTES:,} bytes for one file. "
        "Split it or remove it."
    )


def make_pixel_limit_error(name: str) -> GaitpipeError:
    """Return the error for an image that exceeds `MAX_PIXELS`."""
    return GaitpipeError(
        f"{name} is larger than the limit of {MAX_PIXELS:,} pixels. Scale it down or remove it."
    )


def is_html(head: bytes) -> bool:
    """Return whether the first bytes of a file are those of a web page."""
    return bool(re.match(rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|!--|html|head|body|\?xml)", head))
