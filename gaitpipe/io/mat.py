"""Reading numeric arrays from MATLAB's level 5 MAT files (versions 5 to 7).

`scipy.io.loadmat` is not used: a corrupt type tag crashes the interpreter, and it inflates without
limit. The format is that of MathWorks' "MAT-File Format", chapter 1.
"""

import struct
import zlib
from collections.abc import Collection

import numpy as np

from gaitpipe.io.formats import MAX_FILE_BYTES, make_size_limit_error

_HEADER_SIZE, _MAX_MATRIX_HEADER_SIZE = 128, 1024
_MATRIX, _COMPRESSED = 14, 15
_NUMERIC_CLASSES = range(6, 16)
_COMPLEX_FLAG = 1 << 11
_DTYPES = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    9: "f8",
    12: "i8",
    13: "u8",
}


class InvalidMatError(Exception):
    """The content is damaged, or is not a level 5 MAT file."""


def load_mat(content: bytes, variables: Collection[str], name: str) -> dict[str, np.ndarray]:
    """Return those of `variables` that the file holds as real numeric arrays.

    Each array has the type in which it is stored, which can be narrower than its MATLAB class.

    Raises
    ------
    InvalidMatError
        If the file is damaged or has another format.
    GaitpipeError
        If one of `variables` inflates to more than `MAX_FILE_BYTES`. The message gives `name`.
    """
    order = {b"\0\1IM": "<", b"\1\0MI": ">"}.get(content[_HEADER_SIZE - 4 : _HEADER_SIZE])
    if order is None:
        raise InvalidMatError
    arrays, remainder = {}, memoryview(content)[_HEADER_SIZE:]
    try:
        while remainder:
            tag, data, remainder = _split_element(remainder, order)
            head = data
            if tag == _COMPRESSED:
                head = memoryview(zlib.decompressobj().decompress(data, _MAX_MATRIX_HEADER_SIZE))
                size, head = struct.unpack_from(f"{order}4xI", head)[0], head[8:]
            elif tag != _MATRIX:
                raise InvalidMatError
            if _parse_matrix_header(head, order)[0] not in variables:
                continue
            if tag == _COMPRESSED:
                if size > MAX_FILE_BYTES:
                    raise make_size_limit_error(f"{name}, once inflated,")
                data = _inflate(data, 8 + size)[8:]
            variable, shape, data = _parse_matrix_header(data, order)
            tag, data, _ = _split_element(data, order)
            arrays[variable] = _make_array(data, order + _DTYPES[tag], shape)
    except (struct.error, zlib.error, KeyError) as error:
        raise InvalidMatError from error
    return arrays


def _split_element(data: memoryview, order: str) -> tuple[int, memoryview, memoryview]:
    """Return the first element's type tag and data, and the bytes after it."""
    tag, size = struct.unpack_from(f"{order}II", data)
    if tag >> 16:  # The small format packs the size into the tag's upper half.
        return tag & 0xFFFF, data[4 : 4 + (tag >> 16)], data[8:]
    padding = 0 if tag == _COMPRESSED else -size % 8
    return tag, data[8 : 8 + size], data[8 + size + padding :]


def _parse_matrix_header(data: memoryview, order: str) -> tuple[str, tuple[int, ...], memoryview]:
    """Return the name, which is empty unless the array is real and numeric, shape and rest."""
    _, flag_data, data = _split_element(data, order)
    (flags,) = struct.unpack_from(f"{order}I", flag_data)
    if flags & 0xFF not in _NUMERIC_CLASSES or flags & _COMPLEX_FLAG:
        return "", (), data
    _, dimensions, data = _split_element(data, order)
    _, name, data = _split_element(data, order)
    shape = struct.unpack(f"{order}{len(dimensions) // 4}I", dimensions)
    return bytes(name).decode("latin-1"), shape, data


def _inflate(data: memoryview, size: int) -> memoryview:
    decompressor = zlib.decompressobj()
    inflated = decompressor.decompress(data, size + 8)
    if not decompressor.eof:  # The checksum is verified only at the end of the stream.
        raise InvalidMatError
    return memoryview(inflated)


def _make_array(data: memoryview, dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    try:
        return np.frombuffer(data, dtype).reshape(shape, order="F")
    except ValueError as error:
        raise InvalidMatError from error
