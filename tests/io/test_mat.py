import io
import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
from scipy.io import loadmat, savemat

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.mat import InvalidMatError, load_mat

VALUES = np.arange(24).reshape(2, 3, 4)
DTYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]


def encode_mat(arrays, is_compressed):
    file = io.BytesIO()
    savemat(file, arrays, do_compression=is_compressed)
    return file.getvalue()


@pytest.mark.parametrize("is_compressed", [False, True])
def test_numeric_arrays_match_scipy_and_other_variables_are_left_out(is_compressed):
    numeric = {f"array_{dtype}": VALUES.astype(dtype) for dtype in DTYPES}
    numeric |= {"x": np.uint8(3), "flags": VALUES > 5}
    others = {"text": "abc", "record": {"a": 1}, "complex": [1j], "unrequested": VALUES}
    content = encode_mat(others | numeric, is_compressed)
    arrays = load_mat(content, [*numeric, "text", "record", "complex", "absent"], "")
    expected = loadmat(io.BytesIO(content))
    assert arrays.keys() == numeric.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(array, expected[name], strict=True)


def test_a_big_endian_file_is_read():
    body = struct.pack(">4I2I2IHH4s2I2d", 6, 8, 6, 0, 5, 8, 1, 2, 1, 1, b"x", 9, 16, 1.5, 2.5)
    content = bytes(124) + b"\1\0MI" + struct.pack(">II", 14, len(body)) + body
    assert load_mat(content, ["x"], "")["x"].tolist() == [[1.5, 2.5]]


@pytest.mark.parametrize("is_compressed", [False, True])
def test_damage_anywhere_raises_only_the_documented_errors(is_compressed):
    content = encode_mat({"x": VALUES.astype("u1")}, is_compressed)
    for size in [0, 100, *range(129, len(content))]:
        with suppress(InvalidMatError):
            assert load_mat(content[:size], ["x"], "") == {}
    for index in range(124, len(content)):
        for value in 0, 0x7F, 0xFF:
            with suppress(InvalidMatError, GaitpipeError):
                arrays = load_mat(content[:index] + bytes([value]) + content[index + 1 :], "x", "")
                # Only compressed variables have a checksum.
                assert not (is_compressed and arrays) or np.array_equal(arrays["x"], VALUES)


def test_the_size_limit_counts_inflated_bytes_before_inflating_them():
    content = encode_mat({"x": np.zeros(8)}, False)
    element = zlib.compress(struct.pack("<II", 14, 2**30) + content[136:])
    with pytest.raises(GaitpipeError, match=r"x.mat, once inflated, is larger than the limit"):
        load_mat(content[:128] + struct.pack("<II", 15, len(element)) + element, ["x"], "x.mat")
