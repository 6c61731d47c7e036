"""However a dataset is packed or wrapped, its frames are the same, or the error names the cause."""

import gzip
import io
import random
import tarfile
import zipfile

import pytest

from gaitpipe.errors import GaitpipeError
from tests.support.datasets import (
    add_prefix,
    encode_image,
    make_casia_b_files,
    make_mask,
    make_mask_files,
    make_tar,
    make_zip,
    read_all_frames,
    strip_prefix,
    write_data,
)

FILES = make_casia_b_files()
SUBJECTS = ("001", "002", "003")
EXPECTED = {
    (subject, "nm", take, "090"): [
        (n, make_mask(f"{subject}/nm-{take}/090/{subject}-nm-{take}-090-{n:03}.png").tobytes())
        for n in range(1, 13)
    ]
    for subject in SUBJECTS
    for take in ("01", "02")
}
SPECIAL_PREFIX = "gait [v2] {final}/données 步态/"
LONG_PREFIX = "a directory with a long name/" * 4
SHUFFLED = dict(random.Random(0).sample(sorted(FILES.items()), len(FILES)))
FIRST, OTHERS = make_casia_b_files(["001"]), make_casia_b_files(["002", "003"])
STRAYS = {
    "__MACOSX/001/nm-01/090/._001-nm-01-090-001.png": b"junk",
    "001/nm-01/090/._001-nm-01-090-001.png": b"junk",
    "001/nm-01/090/Thumbs.db": b"junk",
    "001/nm-01/090/notes.txt": b"junk",
    "001/nm-01/090/001_gei.png": encode_image(make_mask("preview")),
    "001/nm-01/090/001-nm-01-090-003 (1).png": encode_image(make_mask("copy")),
    "001/nm-01/090/001-nm-01-090-004 - Copy.png": encode_image(make_mask("copy")),
    "002/.DS_Store": b"junk",
    "docs/figure-1.png": encode_image(make_mask("figure")),
}


def make_zip64(files):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 10)
        return make_zip(files)


def make_commented_zip(files):
    file = io.BytesIO(make_zip(files))
    with zipfile.ZipFile(file, "a") as archive:
        archive.comment = b"a comment"
        archive.mkdir("004/nm-01/090")
    return file.getvalue()


def make_encrypted_zip(files):
    content = bytearray(make_zip(files))
    content[content.index(b"PK\1\2") + 8] |= 1
    return bytes(content)


def make_legacy_zip(files, encoding):
    """A zip whose names are in `encoding`, and are not flagged as UTF-8."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            zipfile.ZipInfo,
            "_encodeFilenameFlags",
            lambda info: (info.filename.encode(encoding), info.flag_bits & ~0x800),
        )
        return make_zip(files)


def make_padded_tar(files, record_size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tarfile, "RECORDSIZE", record_size)
        return make_tar(files, "")


def overwrite_bytes(content, start, replacement):
    return content[:start] + replacement + content[start + len(replacement) :]


TAR = make_tar(FILES, "")
PACKINGS = {
    "directory": lambda: FILES,
    "special characters": lambda: add_prefix(SPECIAL_PREFIX, FILES),
    "strays": lambda: FILES | STRAYS,
    "strays in a zip": lambda: make_zip(add_prefix(SPECIAL_PREFIX, FILES | STRAYS)),
    "upper case": lambda: {path.replace(".png", ".PNG"): FILES[path] for path in FILES},
    "no leading zeros": lambda: {f"{p[:14]}{int(p[-7:-4])}.png": FILES[p] for p in FILES},
    "stored zip": lambda: make_zip(SHUFFLED, zipfile.ZIP_STORED),
    "bzip2 zip": lambda: make_zip(FILES, zipfile.ZIP_BZIP2),
    "lzma zip": lambda: make_zip(FILES, zipfile.ZIP_LZMA),
    "zstd zip": lambda: make_zip(FILES, zipfile.ZIP_ZSTANDARD),
    "zip64": lambda: make_zip64(FILES),
    "comment and empty directory": lambda: make_commented_zip(FILES),
    "backslashes": lambda: make_zip({path.replace("/", "\\"): FILES[path] for path in FILES}),
    "undecodable wrapper": lambda: make_legacy_zip(add_prefix("表/", FILES), "shift_jis"),
    "concatenated zips": lambda: make_zip(FIRST) + make_zip(OTHERS),
    "tar": lambda: make_tar(add_prefix("./", SHUFFLED), ""),
    "pax": lambda: make_tar(add_prefix(SPECIAL_PREFIX + LONG_PREFIX, FILES), "gz"),
    "gnu": lambda: make_tar(add_prefix(LONG_PREFIX, FILES), "bz2", tarfile.GNU_FORMAT),
    "ustar": lambda: make_tar(add_prefix(LONG_PREFIX, FILES), "xz", tarfile.USTAR_FORMAT),
    "zstd tar": lambda: {"all.tar.zst": make_tar(FILES, "zst")},
    "large tar records": lambda: make_padded_tar(FILES, 2**16),
    "concatenated tars": lambda: make_tar(FIRST, "") + make_tar(OTHERS, ""),
    "concatenated unpadded tars": lambda: make_padded_tar(FIRST, 512) + make_tar(OTHERS, ""),
    "concatenated gzipped tars": lambda: make_tar(FIRST) + make_tar(OTHERS),
    "links to files": lambda: make_tar(
        {f"store/{n}.bin": content for n, content in enumerate(FILES.values())}
        | {
            path: (tarfile.LNKTYPE, f"store/{n}.bin")
            if n % 2
            else (tarfile.SYMTYPE, f"../../../store/{n}.bin")
            for n, path in enumerate(FILES)
        }
    ),
    "links to directories and links": lambda: make_tar(
        OTHERS
        | add_prefix(".store/", strip_prefix("001/", FILES))
        | {"001": (tarfile.SYMTYPE, ".link"), ".link": (tarfile.SYMTYPE, ".store")}
        | {"002/up": (tarfile.SYMTYPE, ".."), "README.md": (tarfile.SYMTYPE, "missing")}
    ),
    "as CASIA ships it": lambda: make_zip(
        {f"DatasetB/{s}.tar.gz": make_tar(make_casia_b_files([s])) for s in SUBJECTS}
    ),
    "archives named by subject": lambda: {
        f"{s}.ZIP": make_zip(strip_prefix(f"{s}/", FILES)) for s in SUBJECTS
    },
    "an archive for each sequence": lambda: make_tar(
        {f"{p[:13]}.zip": make_zip(strip_prefix(p[:10], FILES)) for p in list(FILES)[::12]}
    ),
    "volumes": lambda: {
        f"part-{n}.zip": make_zip(dict(list(SHUFFLED.items())[n::2])) for n in range(2)
    },
    "Google Drive's volumes": lambda: {
        f"gait-20250102T030405Z-1-00{n}.zip": make_zip(dict(list(SHUFFLED.items())[n::2]))
        for n in range(2)
    },
    "archive beside its directory": lambda: FILES | {"001.zip": make_zip(FIRST)},
    "archive beside a partial directory": lambda: (
        dict(list(FIRST.items())[:5]) | OTHERS | {"001.zip": make_zip(FIRST)}
    ),
    "encrypted archive beside its directory": lambda: (
        FILES | {"001.zip": make_encrypted_zip(FIRST)}
    ),
    "archive beside a renamed copy": lambda: add_prefix("b/", FILES) | {"a.zip": make_zip(FILES)},
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_every_packing_gives_the_same_frames(read_data, packing):
    assert read_data(PACKINGS[packing]()) == EXPECTED


def test_strays_are_listed_and_system_metadata_is_not(read_data, get_skipped):
    read_data(FILES | STRAYS | {"001.zip": make_encrypted_zip(FIRST)})
    assert get_skipped() == {
        "an encrypted or unsupported archive beside its directory": ["001.zip"],
        "another type of file": ["001/nm-01/090/notes.txt"],
        "fits no pattern": ["docs/figure-1.png"],
        "not named like a frame": [
            "001/nm-01/090/001-nm-01-090-003 (1).png",
            "001/nm-01/090/001-nm-01-090-004 - Copy.png",
            "001/nm-01/090/001_gei.png",
        ],
    }


@pytest.mark.parametrize(
    ("encoding", "subjects"),
    [
        # The second byte of 表, ソ and 乗 is that of a backslash; the bytes of 陆 are valid UTF-8.
        ("shift_jis", ["ソ田", "表田"]),
        ("gbk", ["乗明", "张三", "陆"]),
        ("cp437", ["Zoé", "Zoë"]),
    ],
)
def test_legacy_names_need_their_encoding(read_data, encoding, subjects):
    files = make_mask_files(f"{subject}/1/1.png" for subject in subjects)
    settings = {"pattern": "{subject}/{take}/*"}
    tar = make_tar(files, "", tarfile.GNU_FORMAT, encoding=encoding)
    for archive in make_legacy_zip(files, encoding), tar:
        with pytest.raises(GaitpipeError, match=r"is not valid UTF-8. Name the encoding"):
            read_data(archive, **settings)
        ids = read_data(archive, encoding=encoding, **settings)
        assert sorted(id.subject for id in ids) == sorted(subjects)


def test_unflagged_utf8_names_are_read_whatever_the_encoding(read_data):
    archive = make_legacy_zip(make_mask_files(["Иванов/1/1.png"]), "utf-8")
    (id,) = read_data(archive, pattern="{subject}/{take}/*", encoding="cp1251")
    assert id.subject == "Иванов"


def test_links_are_followed_except_in_cycles_and_broken_ones_are_errors(tmp_path):
    data = write_data(tmp_path, OTHERS)
    (data / "001").symlink_to(write_data(tmp_path, strip_prefix("001/", FILES), "elsewhere"))
    (data / "002/up").symlink_to(data)
    (data / "README.md").symlink_to("missing")
    assert read_all_frames(data, tmp_path / "listing") == EXPECTED
    (tmp_path / "elsewhere").rename(tmp_path / "moved")
    with pytest.raises(GaitpipeError, match=r"001 is a broken link to .*elsewhere"):
        read_all_frames(data, tmp_path / "listing")


DAMAGED = "truncated or damaged"
INVALID_INPUTS = {
    "truncated zip": (lambda: make_zip(FILES)[:-300], DAMAGED),
    "truncated tar.gz": (lambda: make_tar(FILES)[:-300], DAMAGED),
    "tar cut between members": (lambda: TAR[:2048], DAMAGED),
    "damaged tar header": (lambda: overwrite_bytes(TAR, 1030, b"?"), DAMAGED),
    "tar with a zeroed half": (lambda: TAR[: len(TAR) // 2].ljust(len(TAR), b"\0"), DAMAGED),
    "compressed tar with a zeroed half": (
        lambda: gzip.compress(TAR[: len(TAR) // 2].ljust(len(TAR), b"\0")),
        DAMAGED,
    ),
    "tar with a zeroed page": (lambda: overwrite_bytes(TAR, 4096, bytes(4096)), DAMAGED),
    "truncated inner archive": (
        lambda: make_zip({"001.tar.gz": make_tar(FILES)[:-300]}),
        r"001.tar.gz in .*data is truncated",
    ),
    "damaged archive beside its directory": (lambda: FILES | {"001.zip": b"PK"}, "or remove it"),
    "archive that differs from its directory": (
        lambda: FILES | {"001.zip": make_zip(dict.fromkeys(FIRST, b"other"))},
        "Two files named 001/.* differ",
    ),
    "damaged member": (
        lambda: overwrite_bytes(make_zip(FILES), 100, b"???"),
        "is damaged at 001-nm-01-090-001",
    ),
    "empty file": (lambda: b"", "not a zip or tar"),
    "encrypted": (lambda: make_encrypted_zip(FILES), "is encrypted. Unpack it with your password"),
    "web page": (lambda: b"\n<!DOCTYPE html><p>Sign in", "is a web page"),
    "parent path": (lambda: make_zip(add_prefix("a/../../", FILES)), "points outside"),
    "absolute path": (lambda: make_tar(add_prefix("/", FILES)), "points outside"),
    "drive": (lambda: make_zip(add_prefix("C:\\", FILES)), "points outside"),
    "outside link": (
        lambda: make_tar({"001/x": (tarfile.SYMTYPE, "../../x")} | FILES),
        "outside.*001/x",
    ),
    "broken link": (
        lambda: make_tar({"004": (tarfile.SYMTYPE, "disk/004")} | FILES),
        "broken link from 004 to disk/004",
    ),
    "no images": (lambda: {"notes.txt": b"text"}, "no images in .* such as notes.txt"),
    "rar": (lambda: {"001.rar": b"Rar!"}, "unpack 001.rar"),
    "wrong depth": (
        lambda: make_mask_files(["001/090/1.png"]),
        "found 001/090/1.png, expected a path like 001/nm-01/090/",
    ),
}


@pytest.mark.parametrize("case", INVALID_INPUTS)
def test_invalid_input_is_refused_with_its_cause(read_data, tmp_path, case):
    make_data, message = INVALID_INPUTS[case]
    with pytest.raises(GaitpipeError, match=message):
        read_data(make_data())
    assert not (tmp_path / "listing/spool").exists()
