import pytest

from gaitpipe.errors import GaitpipeError
from tests.support.datasets import add_prefix, make_mask_files, make_zip

FILES = make_mask_files(f"walks/{walk}/{n}.png" for walk in ("x", "é", "z") for n in (1, 2))
TABLE = 'path,subject,view\nwalks/x,007,090\nwalks/é,"Roe, ""Zoë""",090\n'
SEMICOLON_TABLE = TABLE.replace(",", ";").replace("; ", ", ")
IDS = [("007", "", "", "090"), ('Roe, "Zoë"', "", "", "090")]
VARIANTS = {
    "plain": TABLE.encode(),
    "Excel's UTF-8": TABLE.replace("\n", "\r\n").encode("utf-8-sig"),
    "Excel's Unicode text": TABLE.replace(",", "\t").replace("\t ", ", ").encode("utf-16"),
    "declared semicolons": f"sep=;\n{SEMICOLON_TABLE}".encode(),
    "a title with another delimiter": f"Walks, May 2025\n{SEMICOLON_TABLE}".encode(),
    "backslashes": TABLE.replace("walks/", ".\\walks\\").encode(),
    "typed": TABLE.replace("path,subject", "My walks\n\nPath , Subject").encode() + b",,\n",
    "decomposed accents": TABLE.replace("é", "e\u0301").encode(),
    "pasted characters": TABLE.replace("Roe, ", "Roe,\xa0").replace("007", "007\0").encode(),
    "a line break in a label": TABLE.replace("Roe, ", "Roe,\r\n").encode(),
    "a line break in a note": (
        TABLE.replace("view", 'view,"my\nnotes"').replace("090", '090,"a,b\nc,d"').encode()
    ),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_manifest_is_read_however_it_was_saved(read_data, get_skipped, variant):
    assert list(read_data(FILES | {"m.csv": VARIANTS[variant]}, manifest="m.csv")) == IDS
    assert get_skipped()["not in the manifest"] == ["walks/z/1.png", "walks/z/2.png"]


@pytest.mark.parametrize(("encoding", "subject"), [("cp1251", "Иванов"), ("cp1252", "Zoë")])
def test_a_legacy_encoding_must_be_stated(read_data, encoding, subject):
    files = FILES | {"m.csv": f"path,subject\nwalks/x,{subject}".encode(encoding)}
    with pytest.raises(GaitpipeError, match="line 2, is not valid UTF-8"):
        read_data(files, manifest="m.csv")
    assert list(read_data(files, manifest="m.csv", encoding=encoding)) == [(subject, "", "", "")]


def test_the_shallowest_manifest_in_an_archive_is_used_unless_two_differ(read_data):
    files = add_prefix("wrapped/", FILES | {"a/m.csv": b"old", "m.csv": VARIANTS["plain"]})
    assert list(read_data(make_zip(files), manifest="m.csv")) == IDS
    with pytest.raises(GaitpipeError, match=r"both other/m.csv and wrapped/m.csv"):
        read_data(make_zip(files | {"other/m.csv": b"other"}), manifest="m.csv")


def test_a_manifest_is_found_in_the_working_directory(read_data, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/m.csv").write_bytes(VARIANTS["plain"])
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert list(read_data(FILES, manifest="m.csv")) == IDS


def test_rows_can_be_absolute_or_start_beside_the_data_and_edits_are_detected(read_data, tmp_path):
    rows = f"path,subject\n{tmp_path}/data/walks/x/,a\ndata/walks/z,b\n"
    (tmp_path / "m.csv").write_text(rows)
    assert [id.subject for id in read_data(FILES, manifest="m.csv")] == ["a", "b"]
    (tmp_path / "m.csv").write_text(rows + "walks/z/2.png,c\n")
    assert [len(frames) for frames in read_data({}, manifest="m.csv").values()] == [2, 1, 1]


@pytest.mark.parametrize(("pack", "prefix"), [(dict, ""), (make_zip, "wrapped/")])
def test_a_row_does_not_take_a_deeper_path_with_the_same_end(read_data, get_skipped, pack, prefix):
    files = make_mask_files(["clip1/1.png", "clip1/2.png", "rejected/clip1/3.png"])
    files = add_prefix(prefix, files | {"m.csv": b"path,subject\nclip1,ann"})
    (frames,) = read_data(pack(files), manifest="m.csv").values()
    assert [number for number, _ in frames] == [1, 2]
    assert get_skipped()["not in the manifest"] == [f"{prefix}rejected/clip1/3.png"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("directory,subject\nwalks/x,a", "no column path"),
        ("path,subject,veiw\nwalks/x,a,1", "Did you mean 'view'"),
        ("path,subject\nwalks/x,", "line 2, has no subject"),
        ("path,subject\nwalks/x,Roe, Ann", "line 2, has more cells than the header"),
        ('path,subject\nwalks/x,"a\nwalks/z,b\nwalks/é,c', "line 2, .*Close every quote"),
        ('path,subject,note\nwalks/x,a,"tall\nwalks/z,b,"short"', "line 2, .*Close every quote"),
        ("path,subject\nwalks/x,a\nwalks/y,b", "names walks/y, but"),
        ("path,subject\nwalks/x,a\nwalks/x,b", "in two ways"),
        ("path,subject\nwalks/x,a\nwalks/z,a", "differ but have the same labels"),
        ("path,subject\nwalks/x,Ann Roe\nwalks/z,ann  roe", "look like one"),
        ("path,subject\nwalks/x,Ann\nwalks/z,Ann\u200b", "look like one"),
        ("path,subject\nwalks/x,007\nwalks/z,7", "look like one"),
        ("path,subject\n", "no rows"),
    ],
)
def test_a_mistake_in_a_manifest_is_named(read_data, table, message):
    with pytest.raises(GaitpipeError, match=message):
        read_data(FILES | {"m.csv": table.encode()}, manifest="m.csv")
