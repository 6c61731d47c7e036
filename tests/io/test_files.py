import stat

import pytest

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.files import read_text, write_atomically, write_csv, write_text


@pytest.mark.parametrize(
    ("actual", "stated"),
    [
        ("utf-8", None),
        ("utf-8-sig", None),
        ("utf-16", None),
        ("cp1251", "cp1251"),
        ("utf-8-sig", "gbk"),
    ],
)
def test_text_is_decoded_as_marked_or_stated(tmp_path, actual, stated):
    (tmp_path / "a").write_bytes("Иванов".encode(actual))
    assert read_text(tmp_path / "a", 100, stated) == "Иванов"


def test_a_legacy_code_page_is_refused_with_the_line_and_the_remedy(tmp_path):
    (tmp_path / "a").write_bytes("subject\nИванов".encode("cp1251"))
    with pytest.raises(GaitpipeError, match=r"line 2, is not valid UTF-8.*encoding: cp1252"):
        read_text(tmp_path / "a", 100)


@pytest.mark.parametrize(
    ("parent_mode", "directory_mode", "file_mode"),
    [
        (0o755, 0o700, 0o600),
        (0o1777, 0o700, 0o600),
        (0o750, 0o750, 0o640),
        (0o770, 0o770, 0o660),
        (0o2775, 0o770, 0o660),
        (0o777, 0o777, 0o666),
    ],
)
def test_new_files_are_private_unless_the_directory_is_shared(
    tmp_path, parent_mode, directory_mode, file_mode
):
    tmp_path.chmod(parent_mode)
    write_text(tmp_path / "a/b/c", "text")
    modes = [stat.S_IMODE((tmp_path / name).stat().st_mode) & 0o777 for name in ("a/b", "a/b/c")]
    assert modes == [directory_mode, file_mode]


def test_a_failed_write_leaves_the_previous_file(tmp_path):
    write_text(tmp_path / "a", "previous")
    with pytest.raises(ZeroDivisionError), write_atomically(tmp_path / "a") as temporary:
        temporary.write_text(str(1 / 0))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["previous"]


def test_csv_cells_are_rounded_and_formulas_stay_text(tmp_path):
    write_csv(tmp_path / "a", ["=a"], [[1 / 3, float("nan"), None, "-1e3", "-A1", "@x"]])
    assert (tmp_path / "a").read_text() == "'=a\n0.333333,,,-1e3,'-A1,'@x\n"


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be", "utf-32"])
def test_wide_text_that_is_not_declared_is_refused_with_its_cause(tmp_path, codec):
    (tmp_path / "table.csv").write_text("path,subject", codec)
    with pytest.raises(GaitpipeError, match="without a byte order mark"):
        read_text(tmp_path / "table.csv", 100)
