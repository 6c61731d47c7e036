"""Compiled loops over bit-packed crops.

`boxes` (n, 4) holds each crop's top, left, height and width in the frame. `words` holds the crops
one after another, as ceil(width / 64) words a row with the leftmost pixel in the lowest bit.
"""

import numpy as np
from numba import njit
from numba.extending import register_jitable

# Loops that allocate nothing need no reference counts, and compile in half the time.
compile_kernel = njit(cache=True, nogil=True, _nrt=False, error_model="numpy")  # type: ignore[call-overload]
compile_helper = register_jitable(_nrt=False, error_model="numpy")

ONE = np.uint64(1)


def render_crops(
    words: np.ndarray, boxes: np.ndarray, centres: np.ndarray, size: tuple[int, int]
) -> np.ndarray:
    """Scale crops to a height, with the frame's x = `centres` in the middle: float32 (n, *size).

    Each pixel is the exact fraction of its area that the figure covers.
    """
    images = np.empty((len(boxes), *size), np.float32)
    _render_crops(
        words, boxes, centres, np.zeros((size[0] + 1) * (size[1] + 2), np.float32), images
    )
    return images.clip(0, 1, out=images)


def count_overlaps(
    words: np.ndarray, boxes: np.ndarray, offsets: np.ndarray, shifts: np.ndarray
) -> np.ndarray:
    """Compute Σ f(x, y, t) f(x + dx, y + dy, t + dt) for each row (dx, dy, dt) of `shifts`.

    `offsets` holds the start of each crop in `words`. The result has the shape (shifts, n), and is
    0 where t + dt is past the last frame.
    """
    counts = np.zeros((len(shifts), len(boxes)), np.int64)
    _count_overlaps(words, boxes, offsets, np.ascontiguousarray(shifts, np.int64), counts)
    return counts


@compile_helper
def count_bits(word: np.uint64) -> int:
    """Count the set bits. The compiler turns this loop into one instruction."""
    count = 0
    while word:
        word &= word - ONE
        count += 1
    return count


@compile_kernel
def _render_crops(
    words: np.ndarray, boxes: np.ndarray, centres: np.ndarray, steps: np.ndarray, images: np.ndarray
) -> None:
    """Add a step to the rows of each edge and integrate, so the cost follows the perimeter."""
    _, height, width = images.shape
    position = 0
    for frame in range(len(boxes)):
        scale, stride = height / boxes[frame, 2], (boxes[frame, 3] + 63) // 64
        origin = width / 2 + (boxes[frame, 1] - centres[frame]) * scale
        for y in range(boxes[frame, 2]):
            sign, carry = 1.0, np.uint64(0)
            for column in range(stride + 1):
                word = words[position + column] if column < stride else np.uint64(0)
                edges, carry = word ^ (word << ONE | carry), word >> np.uint64(63)
                while edges:
                    x = origin + (64 * column + count_bits(~edges & (edges - ONE))) * scale
                    clipped_x = min(max(x, 0.0), width)
                    _add_step(steps, width + 2, clipped_x, y * scale, (y + 1) * scale, sign)
                    sign, edges = -sign, edges & (edges - ONE)
            position += stride
        for y in range(height):
            total, row = np.float32(0), steps[y * (width + 2) :]
            for x in range(width):
                total += row[x]
                images[frame, y, x] = total
        for index in range(len(steps)):
            steps[index] = 0


@compile_helper
def _add_step(
    steps: np.ndarray, pitch: int, x: float, top: float, bottom: float, sign: float
) -> None:
    column, row = int(x), int(top)
    while row < bottom:
        weight = sign * (min(bottom, row + 1.0) - max(top, row + 0.0))
        index = np.uint64(row * pitch + column)  # Unsigned, to spare the test for a negative index.
        steps[index] += weight * (column + 1 - x)
        steps[index + ONE] += weight * (x - column)
        row += 1


@compile_kernel
def _count_overlaps(
    words: np.ndarray,
    boxes: np.ndarray,
    offsets: np.ndarray,
    shifts: np.ndarray,
    counts: np.ndarray,
) -> None:
    for frame in range(len(boxes)):
        for shift in range(len(shifts)):
            other = frame + shifts[shift, 2]
            if other >= len(boxes):
                continue
            dy = boxes[frame, 0] + shifts[shift, 1] - boxes[other, 0]
            dx = boxes[frame, 1] + shifts[shift, 0] - boxes[other, 1]
            first = max(0, -dy)
            row_count = min(boxes[frame, 2], boxes[other, 2] - dy) - first
            stride, other_stride = (boxes[frame, 3] + 63) // 64, (boxes[other, 3] + 63) // 64
            for column in range(stride):
                # A word overlaps at most two words of the other crop.
                nearest = column + dx // 64
                for other_column in range(max(nearest, 0), min(nearest + 2, other_stride)):
                    counts[shift, frame] += _count_column_overlap(
                        words,
                        (offsets[frame] + first * stride + column, stride),
                        (offsets[other] + (first + dy) * other_stride + other_column, other_stride),
                        row_count,
                        dx + 64 * (column - other_column),
                    )


@compile_helper
def _count_column_overlap(
    words: np.ndarray, column: tuple[int, int], other: tuple[int, int], row_count: int, offset: int
) -> int:
    """Count the bits i in a column (start, stride) of words with bit i + offset set in `other`."""
    if offset < 0:
        column, other, offset = other, column, -offset
    count = 0
    for row in range(row_count if offset < 64 else 0):
        shifted = words[np.uint64(other[0] + row * other[1])] >> np.uint64(offset)
        count += count_bits(words[np.uint64(column[0] + row * column[1])] & shifted)
    return count
