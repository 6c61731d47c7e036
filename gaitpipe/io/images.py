"""Decoding image files and NumPy arrays to uint8 pixels."""

import struct
import warnings
from collections.abc import Callable, Iterable, Iterator
from io import BytesIO
from itertools import permutations

import kornia_rs
import numpy as np
from PIL import Image, ImageOps, ImageSequence

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.formats import MAX_FILE_BYTES, MAX_PIXELS, make_pixel_limit_error

MIN_GEI_EXTREME_FRACTION = 0.2  # Of the pixels, near the darkest or the lightest level.
MAX_LABEL_COUNT = 32  # Levels in a map of body parts.
MIN_PADDED_OPAQUE_FRACTION = 0.8  # From here, transparency is padding and not a figure's outline.

_FORMATS = ("PNG", "BMP", "JPEG", "GIF", "PPM", "TIFF", "WEBP")
_NPY_MAGIC, _PNG_MAGIC = b"\x93NUMPY", b"\x89PNG"
_PLAIN_PNG_MODES = {b"\x08\x00": "mono", b"\x08\x02": "rgb"}  # By bit depth and colour type.
# The marks of transparency, animation and orientation, which only Pillow applies.
_PNG_METADATA = (b"tRNS", b"acTL", b"eXIf", b"type exif", b"tiff:Orientation")
_ORIENTATION_KEYS = frozenset({"exif", "xmp", "Raw profile type exif"})
_TIFF_SUBFILE_TYPE, _TIFF_THUMBNAIL_FLAG = 254, 1
_DECODING_ERRORS = (
    OSError,
    ValueError,
    SyntaxError,
    TypeError,
    EOFError,
    OverflowError,
    LookupError,
    struct.error,
)

# The callers report an image that is too large or damaged, with its name.
warnings.filterwarnings("ignore", module=r"PIL\.TiffImagePlugin")
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def decode_pages(content: bytes, name: str, colour: bool = False) -> list[np.ndarray | None]:
    """Decode every page of an image file, or every frame of a `.npy` array.

    Parameters
    ----------
    content : bytes
        The file.
    name : str
        The file's name, for the error about a size limit.
    colour : bool
        Whether the pages are camera frames. Otherwise they are masks or GEIs: levels that differ
        stay apart, and an alpha channel that outlines a figure is the image.

    Returns
    -------
    list of ndarray or None
        Upright uint8 pages of shape (height, width), or (height, width, 3) with `colour`. The
        list ends with None where the file is damaged, and is never empty.
    """
    pages: list[np.ndarray | None] = []
    convert = _convert_to_rgb if colour else _convert_to_grey
    try:
        for values in _select_decoder(content)(content, name):
            pages.append(convert(values))
    except Image.DecompressionBombError:
        raise make_pixel_limit_error(name) from None
    except GaitpipeError:
        raise
    except _DECODING_ERRORS:
        pages.append(None)
    return pages


def _select_decoder(content: bytes) -> Callable[[bytes, str], Iterable[np.ndarray]]:
    """Each decoder gives upright arrays (height, width) or (height, width, 2 to 4 channels)."""
    is_plain_png = content.startswith(_PNG_MAGIC) and content[24:26] in _PLAIN_PNG_MODES
    if is_plain_png and not any(map(content.__contains__, _PNG_METADATA)):
        return _decode_plain_png
    return _decode_npy if content.startswith(_NPY_MAGIC) else _decode_with_pillow


def _decode_plain_png(content: bytes, name: str) -> list[np.ndarray]:
    """Datasets hold millions of these, and kornia-rs takes a quarter of Pillow's time."""
    width, height = struct.unpack_from(">II", content, 16)
    if width * height > MAX_PIXELS:
        raise make_pixel_limit_error(name)
    mode = _PLAIN_PNG_MODES[content[24:26]]
    try:
        pixels = kornia_rs.io.decode_image_png_u8(content, (height, width), mode)
    except Exception as error:  # It raises no subclass for a damaged file.
        raise ValueError(name) from error
    return [pixels[..., 0] if mode == "mono" else pixels]


def _decode_with_pillow(content: bytes, name: str) -> Iterator[np.ndarray]:
    image = Image.open(BytesIO(content), formats=_FORMATS)
    # The further pages of a phone's JPEG (MPO) are previews and depth maps.
    is_stack = image.format != "MPO" and getattr(image, "is_animated", False)
    pixel_count = 0
    for page in ImageSequence.Iterator(image) if is_stack else [image]:
        subfile_type = getattr(page, "tag_v2", {}).get(_TIFF_SUBFILE_TYPE, 0)
        if pixel_count and subfile_type & _TIFF_THUMBNAIL_FLAG:
            continue
        pixel_count += page.width * page.height
        if page.width * page.height > MAX_PIXELS:
            raise make_pixel_limit_error(name)
        if pixel_count > MAX_FILE_BYTES:
            raise GaitpipeError(
                f"The pages of {name} exceed the limit of {MAX_FILE_BYTES:,} pixels. Split it."
            )
        page.load()  # Pillow orients a TIFF here, and finds EXIF data that follows a PNG's pixels.
        if not _ORIENTATION_KEYS.isdisjoint(page.info):
            page = ImageOps.exif_transpose(page)
        if page.has_transparency_data and not page.mode.startswith(("I", "F")):
            page = page.convert("RGBA")
        elif not page.mode.startswith(("1", "L", "I", "F")):
            page = page.convert("RGB")
        yield np.asarray(page)


def _decode_npy(content: bytes, name: str) -> Iterable[np.ndarray]:
    file = BytesIO(content)
    version = np.lib.format.read_magic(file)
    read_header = getattr(np.lib.format, f"read_array_header_{min(version[0], 2)}_0")
    shape, is_fortran_order, dtype = read_header(file)
    if dtype.kind not in "buif" or not 2 <= len(shape) <= 4 or not all(shape):
        raise ValueError(name, dtype, shape)
    # Unlike np.load, this allocates nothing for a header that declares more than the file holds.
    array = np.ndarray(shape, dtype, content, file.tell(), order="F" if is_fortran_order else "C")
    if array.ndim > 2 and shape[-1] in (3, 4):
        return array.reshape(-1, *shape[-3:])
    return split_stack(array, name)


def split_stack(array: np.ndarray, name: str = "The array") -> np.ndarray:
    """Convert one image, or a stack with its frames on the first or last axis, to (n, h, w) uint8.

    A walker's area / height² changes little between frames, and much between other slices.
    """
    stack = convert_to_uint8(array.squeeze() if array.ndim > 3 or array.shape[-1] == 1 else array)
    if stack.ndim == 2:
        stack = stack[None]
    if stack.ndim != 3 or not stack.size:
        raise GaitpipeError(f"{name} has the shape {array.shape}; expected (n, height, width).")
    threshold = (int(stack.min()) + int(stack.max())) // 2
    foreground = (stack > threshold) != (stack[0, 0, 0] > threshold)
    first = _measure_bulk_spread(np.count_nonzero(foreground, axis=2))
    last = _measure_bulk_spread(np.count_nonzero(foreground, axis=1).T)
    has_frames_last = first > max(1.1 * last, 0.2) and stack.shape[2] > 4  # Not channels.
    spread = last if has_frames_last else first
    if spread > 0.5 and min(stack.shape) >= 16:
        for axes in permutations(range(3)):
            if 3 * _measure_bulk_spread(foreground.transpose(axes).sum(axis=2)) < spread:
                raise GaitpipeError(
                    f"{name} has the shape {stack.shape}, with its axes in another order than "
                    f"(n, height, width). Transpose it by {axes}."
                )
    return np.ascontiguousarray(np.moveaxis(stack, -1, 0) if has_frames_last else stack)


def _measure_bulk_spread(row_widths: np.ndarray) -> float:
    """Return the spread of log(area / height²) over frames, from row widths (frames, rows)."""
    row_widths = row_widths[row_widths.any(axis=1)]
    if not len(row_widths):
        return 0.0
    heights = np.count_nonzero(row_widths, axis=1)
    low, high = np.percentile(np.log(row_widths.sum(axis=1) / heights**2), (10, 90))
    return high - low


def _convert_to_grey(values: np.ndarray) -> np.ndarray:
    if values.ndim == 2:
        return np.ascontiguousarray(convert_to_uint8(values))
    grey = _compute_luminance(convert_to_uint8(_select_colour_channels(values)))
    if values.shape[2] == 3:
        return grey
    alpha = np.ascontiguousarray(convert_to_uint8(values[..., -1]))
    is_opaque = alpha > alpha.max() // 2
    if is_opaque.all() or not is_opaque.any():
        return grey
    is_grid = np.array_equal(is_opaque, np.outer(is_opaque.any(axis=1), is_opaque.any(axis=0)))
    if is_grid or (is_opaque.mean() >= MIN_PADDED_OPAQUE_FRACTION and np.ptp(grey[is_opaque])):
        top = is_opaque.any(axis=1).argmax()  # The first visible row shows the background.
        return np.where(is_opaque, grey, np.uint8(np.median(grey[top, is_opaque[top]])))
    return alpha


def _convert_to_rgb(values: np.ndarray) -> np.ndarray:
    channels = _scale_bit_depth(_select_colour_channels(np.atleast_3d(values)))
    return np.ascontiguousarray(np.broadcast_to(channels, (*values.shape[:2], 3)))


def _select_colour_channels(values: np.ndarray) -> np.ndarray:
    return values[..., : 3 if values.shape[2] >= 3 else 1]


def _compute_luminance(channels: np.ndarray) -> np.ndarray:
    """Convert to grey. A few colours keep distinct levels, since they can label body parts."""
    if channels.shape[2] == 1:
        return np.ascontiguousarray(channels[..., 0])
    image = Image.fromarray(channels)
    grey = np.asarray(image.convert("L"))
    # Counting the colours of every pixel would take almost as long as decoding them.
    sample = image.resize((-(-image.width // 4), -(-image.height // 3)), Image.Resampling.NEAREST)
    colours = sample.getcolors(MAX_LABEL_COUNT)
    is_merged = colours and len(colours) > len(sample.convert("L").getcolors() or ())
    if not (is_merged and image.getcolors(MAX_LABEL_COUNT)):
        return grey
    # Colours can have the same rounded luminance, as (1, 0, 0) and black do.
    keys = np.dot(np.dstack([grey, channels]), 256 ** np.arange(3, -1, -1))
    distinct_keys, labels = np.unique(keys, return_inverse=True)
    ranks = np.arange(len(distinct_keys))
    levels = np.maximum.accumulate((distinct_keys >> 24) - ranks) + ranks
    return np.minimum(levels, 255 - ranks[::-1]).astype(np.uint8)[labels]


def _scale_bit_depth(values: np.ndarray) -> np.ndarray:
    """Scale a camera frame of 10 to 32 bits to 8.

    Sensors fill 10, 12, 14 or 16 bits of a file. Rounding the depth up to an even number keeps
    the gain constant while the brightest pixel varies between frames.
    """
    if values.dtype.kind == "f" or values.itemsize == 1:
        return convert_to_uint8(values)
    bit_count = max(int(values.max()).bit_length(), 8)
    return (values.clip(0) >> (bit_count + bit_count % 2 - 8)).astype(np.uint8)


def convert_to_uint8(values: np.ndarray) -> np.ndarray:
    """Convert masks or GEIs of any numeric type and shape to uint8.

    The range from 0 to 1 is stretched, and a range past 255 is shrunk. Labels that this would
    merge, such as −1 and 0 or 1000 and 1001, are spread evenly from 0 to 255 in their order.
    """
    if values.dtype == np.uint8:
        return values
    if values.dtype == bool:
        return (values != 0) * np.uint8(255)  # Pillow stores True as 255, and NumPy as 1.
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, posinf=0, neginf=0)
    low, high = float(values.min(initial=0)), float(values.max(initial=0))
    if (low < 0 or high > 255) and len(levels := np.unique(values)) <= MAX_LABEL_COUNT:
        ranks = np.linspace(0, 255, len(levels)).round().astype(np.uint8)
        return ranks[np.searchsorted(levels, values)]
    scale = 255 / (1 if high <= 1 else max(high, 255))
    return np.rint(values.astype(np.float32).clip(0) * scale).astype(np.uint8)


def are_photographs(images: Iterable[np.ndarray | None], allow_geis: bool = False) -> bool:
    """Return whether most of a sample are photographs. Blank and unreadable images do not vote."""
    votes = [
        is_photograph(pixels, allow_geis)
        for pixels in images
        if pixels is not None and pixels.size and np.ptp(pixels)
    ]
    return 2 * sum(votes) > len(votes)


def is_photograph(pixels: np.ndarray, allow_geis: bool = False) -> bool:
    """Return whether a uint8 image (height, width) is a camera's frame and not a mask.

    A mask has a few levels on a flat background, or two levels and a fringe. With `allow_geis`,
    any image with enough pixels at its darkest or lightest levels is accepted too.
    """
    counts = _compute_histogram(pixels)
    if np.count_nonzero(counts) <= MAX_LABEL_COUNT and counts.max() > counts.sum() / 3:
        return False
    if allow_geis:
        margin = len(counts) // 16 + 1
        extreme_count = counts[:margin].sum() + counts[-margin:].sum()
        return bool(extreme_count < MIN_GEI_EXTREME_FRACTION * counts.sum())
    margin = len(counts) // 8 + 1
    dark_count, bright_count = counts[:margin].sum(), counts[-margin:].sum()
    fringe_count = counts.sum() - dark_count - bright_count
    return bool(fringe_count > min(2 * dark_count, 2 * bright_count, counts.sum() / 3))


def is_energy_image(pixels: np.ndarray) -> bool:
    """Return whether a figure has many shades, as in a GEI, and not one shade and a fringe."""
    counts = _compute_histogram(pixels)
    if np.count_nonzero(counts) <= MAX_LABEL_COUNT:
        return False
    margin = len(counts) // 8 + 1
    has_dark_background = counts[:margin].sum() > counts[-margin:].sum()
    figure_counts = counts[margin:] if has_dark_background else counts[:-margin]
    return bool(np.convolve(figure_counts, np.ones(margin)).max() < 0.55 * figure_counts.sum())


def _compute_histogram(pixels: np.ndarray) -> np.ndarray:
    """Count the levels from the darkest to the lightest, on a grid of about 64 rows."""
    stride = len(pixels) // 64 or 1
    sample = pixels[::stride, ::stride].ravel()
    return np.bincount(sample - sample.min())
