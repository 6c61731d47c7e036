import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from gaitpipe.datasets.layouts import load_layouts
from gaitpipe.datasets.patterns import Pattern, escape_literal
from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.datasets.settings import Dataset
from tests.support.datasets import (
    add_prefix,
    make_mask_files,
    make_zip,
)

PATHS = {
    "casia-a": {"fyc/45_2/fyc-45_2-001.png": "fyc,,2,45"},
    "casia-b": {"007/cl-02/090/007-cl-02-090-061.png": "007,cl,02,090"},
    "casia-c": {"009/fs00/079.png": "009,fs,00,"},
    "casia-b-gei": {"009/nm-05/018.jpg": "009,nm,05,018", "9/009-bg-01-180.png": "009,bg,01,180"},
    "usf": {"Gal.mat": ",Gal,,", "PrbC.mat": ",C,,", "other.mat": None},
    "ou-mvlp": {
        "Silhouette_015-01/00002/0001.png": "00002,,01,015",
        "00002/01/015/015.pkl": "00002,,01,015",
    },
    "ou-isir-a": {"TreadmillDatasetA/00116/probe_10km/00000001.png": "00116,10km,probe,"},
    "ou-isir-b": {"TreadmillDatasetB/00001M4000AK/00000001.png": "00001,K,,"},
    "grew": {
        "train/00001/4XPn5Z28/00001.png": "00001train,train,4XPn5Z28,",
        "test/gallery/00001/79XJefi8/00001.png": "00001,gallery,79XJefi8,",
        "test/probe/etaGVnWf/00001.png": None,
        "00001train/00/4XPn5Z28/4XPn5Z28.pkl": "00001train,00,4XPn5Z28,",
    },
    "gait3d": {"0000/camid0_videoid2/seq0/human_crop_f11627.png": "0000,videoid2,seq0,camid0"},
    "ccpg": {
        "000/U0_D0_BG/01_0/0001.png": "000,U0_D0_BG,0,01",
        "000/U0_D0_BG/01_0/0001.jpg": None,
        "000/U1_D1/01_0/01_0-aligned-sils.pkl": "000,U1_D1,0,01",
        "000/U1_D1/01_0/01_0-rgbs.pkl": None,
    },
    "sustech1k": {
        "0000/01-bg-cl/000-far/06-000-far-Camera-Sils_aligned.pkl": "0000,bg-cl,01,000-far",
        "0000/00-nm/000/14-sync-000-Camera-Sils_aligned.pkl": None,
        "0000/00-nm/000/Sils_aligned/1.png": "0000,nm,00,000",
        "0000/00-nm/000/RGB_raw/1.jpg": None,
    },
    "opengait": {"001/nm-01/090/090.pkl": "001,nm,01,090", "a/coat/left/left.pkl": "a,coat,,left"},
    "kth": {
        "person01_walking_d3_uncomp.avi": "person01,d3,,",
        "person01_boxing_d3_uncomp.avi": None,
    },
    "videos": {"ann/monday.mp4": "ann,,monday,"},
}


def match_path(patterns, path):
    directory, _, name = path.rpartition("/")
    matches = (pattern.match_files(directory, [name])[0] for pattern in patterns)
    return next(filter(None, matches), None)


@pytest.mark.parametrize("name", load_layouts())
@pytest.mark.parametrize("prefix", ["", "my data/001/"])
def test_a_layout_labels_its_publishers_paths(name, prefix):
    layout = load_layouts()[name]
    assert match_path(layout.patterns, prefix + layout.example)
    for path, expected in PATHS[name].items():
        match = match_path(layout.patterns, prefix + path)
        assert (match and ",".join(match[0])) == expected


LABELS = st.text("abcXY019 .()[]{}+*é步\\", min_size=1, max_size=6)


@given(
    order=st.permutations(SequenceId._fields),
    id=st.builds(SequenceId, LABELS, LABELS, LABELS, LABELS),
    separators=st.lists(
        st.sampled_from(["/", "-", "_", "/{x}/", "~(v1)~"]), min_size=4, max_size=4
    ),
    prefix=st.lists(LABELS, max_size=3),
    frame=st.integers(0, 10**6),
)
def test_a_pattern_recovers_the_labels_written_through_it(order, id, separators, prefix, frame):
    pattern = "".join(f"{{{n}}}{escape_literal(j)}" for n, j in zip(order, separators, strict=True))
    path = "".join(
        getattr(id, name) + separator for name, separator in zip(order, separators, strict=True)
    )
    patterns = [Pattern(path=pattern + "{frame}.png")]
    assert match_path(patterns, "/".join([*prefix, f"{path}{frame}.PNG"])) == (id, str(frame))
    assert match_path(patterns, f"{path}{frame}.txt") is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"layout": "casia_b"}, "Did you mean 'casia-b'"),
        ({"pattern": "{subject}/{veiw}/*"}, "Did you mean 'view'"),
        ({"pattern": "{take}/*"}, "needs a {subject}"),
        ({"pattern": "{subject/*"}, "unmatched brace"),
        ({"pattern": "{subject:(}/*"}, "invalid regular expression"),
        ({"layout": "usf", "pattern": "{subject}/*"}, "exactly one"),
        ({"layout": "usf", "encoding": "base64"}, "Unknown encoding"),
        ({"layout": "usf", "opengait_conditions": True}, "only to the layout grew"),
    ],
)
def test_a_mistake_in_the_settings_is_named(settings, message):
    with pytest.raises(ValidationError, match=message):
        Dataset(**settings)


def test_treadmill_a_joins_b_through_the_pairs_in_the_archive(read_data, get_skipped):
    files = make_mask_files(
        ["A/00001/probe_2km/1.png", "A/00002/probe_2km/1.png", "B/00002/9/1.png"]
    )
    archive = make_zip(add_prefix("set/", files | {"pairs.csv": b"a,b\r\n1,2\r\n"}))
    frames_by_id = read_data(archive, layout="ou-isir-b", subject_pairs="pairs.csv")
    assert list(frames_by_id) == [("00002", "2km", "probe", ""), ("00002", "9", "", "")]
    assert get_skipped()["not in subject_pairs"] == ["set/A/00002/probe_2km/1.png"]
