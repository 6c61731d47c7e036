"""From the levels of a mask to its foreground."""

from collections.abc import Iterable

import numpy as np

from gaitpipe.io.images import MAX_LABEL_COUNT, convert_to_uint8
from gaitpipe.silhouettes.bits import ONE, compile_kernel, count_bits
from gaitpipe.silhouettes.opengait_alignment import SIZE, align_like_opengait

SHADOW_LEVEL = 127  # OpenCV's background subtractors mark shadows with it.
MIN_FRAMED_SIDE = 32  # Pixels, of a mask inside a margin.
_BYTE_ONES, _BYTE_LOW_BITS = np.uint64(0x0101010101010101), np.uint64(0x7F7F7F7F7F7F7F7F)
_GATHER_FACTOR = np.uint64(0x0102040810204080)


def pack_foreground(pixels: np.ndarray, words: np.ndarray) -> None:
    """Binarise a mask of any type, levels and polarity, to one bit per pixel.

    The threshold is halfway between the extreme levels, which removes a grey fringe. In a map of
    body parts, every level but the background's is foreground. A margin of the figure's level
    around the whole mask is background.

    Parameters
    ----------
    pixels : ndarray of shape (height, width)
    words : ndarray of uint64, shape (at least pixels.size // 64 + 1,)
        Receives the rows end to end, with the first pixel in the lowest bit, and then zeros.
    """
    pixels = convert_to_uint8(pixels)
    flat = pixels.ravel()
    if padding := -len(flat) % 64:
        flat = np.append(flat, np.full(padding, flat.min()))
    flat.setflags(write=False)  # Read-only and writable arrays would each need a compilation.
    if _threshold_pixels(flat, flat.view(np.uint64), pixels.size, pixels.shape[1], words):
        labelled = _find_labelled_foreground(pixels, _unpack_mask(words, pixels))
        if labelled is not None:
            packed = np.packbits(labelled, bitorder="little")
            words.view(np.uint8)[: len(packed)] = packed
    _invert_framed_mask(words, pixels.size, pixels.shape[1])


def find_foreground(pixels: np.ndarray) -> np.ndarray:
    """Return the result of `pack_foreground` as a boolean array (height, width)."""
    words = np.empty(pixels.size // 64 + 1, np.uint64)
    pack_foreground(pixels, words)
    return _unpack_mask(words, pixels)


def align_opengait_frames(masks: Iterable[np.ndarray]) -> np.ndarray:
    """Align masks as OpenGait does, without those that it drops: uint8 (k, 64, 64)."""
    aligned = (align_like_opengait(_convert_to_white_on_black(mask)) for mask in masks)
    frames = [frame for frame in aligned if frame is not None]
    return np.array(frames, np.uint8).reshape(-1, SIZE, SIZE)


def _convert_to_white_on_black(pixels: np.ndarray) -> np.ndarray:
    """Return a mask of 0 and 255. One that is already so keeps its grey fringe."""
    foreground = find_foreground(pixels)
    is_standard = pixels.dtype == np.uint8 and np.array_equal(foreground, pixels > 127)
    return pixels if is_standard and pixels.max() == 255 else foreground * np.uint8(255)


def _unpack_mask(words: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    bits = np.unpackbits(words.view(np.uint8), count=pixels.size, bitorder="little")
    return bits.view(bool).reshape(pixels.shape)


@compile_kernel
def _threshold_pixels(
    flat: np.ndarray, octets: np.ndarray, size: int, width: int, words: np.ndarray
) -> bool:
    """Pack the figure's side of the threshold. Return whether the mask has over two levels.

    `flat` holds `size` pixels, padded to a multiple of 64, and `octets` is its view as words.
    """
    low = high = flat[0]
    for index in range(len(flat)):
        low, high = min(low, flat[index]), max(high, flat[index])
    level, lows, highs = (low + high) // 2, low * _BYTE_ONES, high * _BYTE_ONES
    addend = np.uint64(127 - level % 128) * _BYTE_ONES
    bright_count, residues = 0, np.uint64(0)
    words[size // 64] = 0
    for block in range(len(octets) // 8):
        differences = word = np.uint64(0)
        for index in range(8):
            differences |= octets[np.uint64(8 * block + index)] ^ lows
        for index in range(8 if differences else 0):
            # Eight comparisons at once: the sum carries into the top bit of each byte that is
            # above `level`, and a product gathers those bits into one byte.
            octet = octets[np.uint64(8 * block + index)]
            carries = (octet & _BYTE_LOW_BITS) + addend
            flags = (carries & octet if level > 127 else carries | octet) >> np.uint64(7)
            flags &= _BYTE_ONES
            word |= flags * _GATHER_FACTOR >> np.uint64(56) << np.uint64(8 * index)
            residues |= octet ^ lows ^ (flags * np.uint64(255) & (lows ^ highs))
        words[block] = word
        bright_count += count_bits(word)
    # The bright fractions of the frame, the top row and the upper corners vote on the polarity:
    # a figure can fill most of a tight crop, but never its upper corners.
    top_count = corner_count = 0
    row_count = size // width // 10 + 1
    for index in range(width):
        top_count += flat[index] > level
    for index in range(row_count):
        corner_count += (flat[index * width] > level) + (flat[index * width + width - 1] > level)
    if bright_count / size + top_count / width + corner_count / (2 * row_count) > 1.5:
        for block in range(size // 64 + 1):
            words[block] = ~words[block]
    words[size // 64] &= (ONE << np.uint64(size % 64)) - ONE
    return bool(residues)


@compile_kernel
def _invert_framed_mask(words: np.ndarray, size: int, width: int) -> None:
    """Invert a wide rectangle with a hole: it is the background, inside a margin."""

    def is_set(index: int) -> bool:
        return bool(words[index // 64] >> np.uint64(index % 64) & ONE)

    first, last = 0, size - 1
    while first < size and not is_set(first):
        first += 1 if words[first // 64] else 64
    while last > first and not is_set(last):
        last -= 1 if words[last // 64] else last % 64 + 1
    span, bottom_left = last % width - first % width + 1, last - last % width + first % width
    if first >= size or min(span, (last - first) // width) < MIN_FRAMED_SIDE or 2 * span < width:
        return
    for column in range(span):
        if not (is_set(first + column) and is_set(bottom_left + column)):
            return
    set_count = 0
    for block in range(size // 64 + 1):
        set_count += count_bits(words[block])
    area = span * (last // width - first // width + 1)
    if area / 2 < set_count < 0.998 * area:
        for start in range(first, last, width):
            for index in range(start, start + span):
                words[index // 64] ^= ONE << np.uint64(index % 64)


def _find_labelled_foreground(pixels: np.ndarray, thresholded: np.ndarray) -> np.ndarray | None:
    """Return the foreground of a map of body parts, or None if the levels are a fringe."""
    border = np.concatenate([pixels[0], pixels[: len(pixels) // 10 + 1, [0, -1]].ravel()])
    foreground = pixels != np.uint8(np.bincount(border).argmax())
    levels = np.flatnonzero(np.bincount(pixels[foreground]))
    if len(levels) >= MAX_LABEL_COUNT:
        return None
    # A fringe is one pixel thick: it touches the background, and differs from its neighbours.
    lost = foreground & ~thresholded
    is_flat = np.zeros_like(lost)
    is_flat[:-1, :-1] = (pixels[:-1, :-1] == pixels[1:, :-1]) & (
        pixels[:-1, :-1] == pixels[:-1, 1:]
    )
    padded = np.pad(foreground, 1)
    is_interior = padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
    if not lost.any():
        return None
    if is_flat[lost].mean() <= 0.5 and is_interior[lost].mean() <= 0.7:
        return None
    if levels.tolist() == [SHADOW_LEVEL, 255] and is_flat[thresholded].mean() > 0.5:
        # A shadow lies beside a solid figure, where a second part would add to its height.
        solid_height = np.count_nonzero((thresholded & is_flat).any(axis=1))
        if solid_height > 0.75 * np.count_nonzero(foreground.any(axis=1)):
            return None
    return foreground
