import pytest

from gaitpipe.errors import GaitpipeError
from gaitpipe.gallery.names import find_confusable_names, validate_name


@pytest.mark.parametrize("name", ["", " ", "\u200b", "a\nb", "\x1b[2J", "a" * 201])
def test_a_name_is_one_line_of_visible_text(gallery, get_masks, name):
    with pytest.raises(GaitpipeError, match="A name must"):
        gallery.enroll(name, get_masks(1))


@pytest.mark.parametrize(
    ("spelling", "expected"),
    [
        ("A\u200bnn\ufeff", "Ann"),
        ("A\u200dn\u00adn\u202c", "Ann"),
        (" Ann \u00a0Lee\n", "Ann Lee"),
        ("Zoe\N{COMBINING DIAERESIS}", "Zoë"),
        ("علی\u200cرضا", "علی\u200cرضا"),
    ],
)
def test_invisible_differences_are_removed(spelling, expected):
    assert validate_name(spelling) == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("Alice", "alice", True),
        ("Alice", "\N{CYRILLIC CAPITAL LETTER A}lice", True),
        ("Alice", "\N{CYRILLIC SMALL LETTER A}lice", True),
        ("Alice", "\N{FULLWIDTH LATIN CAPITAL LETTER A}lice", True),
        ("Alice", "AIice", True),
        ("O'Neil", "O’Neil", True),
        ("Иван", "ИВАН", True),
        ("Straße", "STRASSE", True),
        ("علی\u200cرضا", "علیرضا", True),
        ("Ian", "Lan", False),
        ("Amie", "Arnie", False),
        ("Thu", "Thư", False),
        ("007", "07", False),
    ],
)
def test_confusable_names(first, second, expected):
    assert bool(find_confusable_names(first, [second])) == expected
    assert bool(find_confusable_names(second, [first])) == expected


def test_a_second_spelling_never_becomes_a_second_person(gallery, get_masks):
    with pytest.raises(GaitpipeError, match="looks like 'Ann'"):
        gallery.enroll("ann", get_masks(1, 2), force=True)
    with pytest.raises(GaitpipeError, match="looks like 'Eve'"):
        gallery.enroll_many({"Eve": [get_masks(5)], "EVE": [get_masks(5, 2)]})
    assert gallery.enroll("A\u200bnn", get_masks(1, 2))[0].name == "Ann"
    gallery.forget("Ann")
    assert len(gallery.people()) == 3


@pytest.mark.slow
def test_no_spelling_in_a_version_1_gallery_survives_unnoticed(version_1_gallery, run_sql):
    gallery = version_1_gallery
    spellings = ["Alice", "Ali\u200bce", "alice"]
    for person, spelling in zip(gallery.people(), spellings, strict=True):
        run_sql(gallery, "UPDATE clips SET name = ? WHERE name = ?", spelling, person.name)
    assert [person.name for person in gallery.people()] == ["Alice", "alice"]
    with pytest.raises(GaitpipeError, match="'alice' is enrolled too"):
        gallery.forget("Alice")
    original = gallery.path.read_bytes()
    gallery.forget("Alice", force=True)
    assert [person.name for person in gallery.people()] == ["alice"]
    gallery.path.write_bytes(original)
    gallery.forget("Alice", "alice")
    assert b"Ali" not in gallery.path.read_bytes()
    assert gallery.people() == []
