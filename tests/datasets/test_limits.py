"""Input past a limit is refused by the real command, with limited memory and time."""

import gzip
import struct
import zipfile
import zlib

import numpy as np
import pytest

from tests.support.command import run_gaitpipe
from tests.support.datasets import (
    encode_image,
    make_casia_b_files,
    make_zip,
    write_data,
)

resource = pytest.importorskip("resource")
FRAME_PATH = "001/nm-01/090/1.png"


def make_oversized_image(side):
    content = bytearray(encode_image(np.zeros((1, 1), np.uint8)))
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    return {FRAME_PATH: bytes(content)}


def make_zip_with_declared_size(size, name=FRAME_PATH):
    """A zip whose one member declares this size."""
    content = bytearray(make_zip({name: np.random.default_rng(0).bytes(2**20)}, zipfile.ZIP_STORED))
    struct.pack_into("<I", content, content.rindex(b"PK\1\2") + 24, size)
    return bytes(content)


def make_overlapping_zip():
    content = make_zip({FRAME_PATH: bytes(2**20)})
    start, end = content.rindex(b"PK\1\2"), content.rindex(b"PK\5\6")
    entries = content[start:end] * 5000
    return content[:start] + entries + struct.pack("<4s8xIIH", b"PK\5\6", len(entries), start, 0)


def make_nested_zip(depth):
    return make_zip(
        {"inner.zip": make_nested_zip(depth - 1)} if depth > 1 else make_casia_b_files()
    )


def set_resource_limits():
    resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**30, 2**30))


CASES = {
    "large image": (lambda: make_oversized_image(6000), "limit of 33,554,432 pixels"),
    "huge image": (lambda: make_oversized_image(100_000), "limit of 33,554,432 pixels"),
    "large member": (lambda: make_zip_with_declared_size(2**28 + 1), "limit of 268,435,456 bytes"),
    "zip bomb": (
        lambda: make_zip_with_declared_size(2**31, "inner.zip"),
        "limit of 500 times its size",
    ),
    "gzip bomb": (lambda: gzip.compress(bytes(2**22)) * 2500, "limit of 500 times its size"),
    "overlapping members": (make_overlapping_zip, "damaged"),
    "nesting": (lambda: make_nested_zip(5), "limit of 4 archives deep"),
    "pickle's memo": (lambda: {"a/b/c/c.pkl": b"\x80\x04Nr\xff\xff\xff\x7f."}, "other than"),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, case):
    make_data, message = CASES[case]
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # Each thread would count against the limit.
    result = run_gaitpipe(
        "inspect", write_data(tmp_path, make_data()), check=False, preexec_fn=set_resource_limits
    )
    assert result.returncode == 1
    assert message in result.stderr and result.stderr.count("\n") == 1


def test_nesting_up_to_the_limit_is_read(read_data):
    assert len(read_data(make_nested_zip(4))) == 6
