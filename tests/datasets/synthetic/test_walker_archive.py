import subprocess
import sys
from zipfile import ZipFile

import numpy as np
import pytest
from pydantic import ValidationError

from gaitpipe.datasets.index.listing import read_shard, write_listing
from gaitpipe.datasets.settings import Dataset
from gaitpipe.datasets.synthetic.archive import list_sequence_ids, write_archive
from gaitpipe.datasets.synthetic.settings import Walkers
from gaitpipe.datasets.synthetic.walks import render_treadmill_walk, walk
from gaitpipe.stages import synthesise

CASIA_WALKERS = Walkers(subjects=2, views=(90, 0, 90), takes={"nm": 2, "fq": 1}, frames=4)


def write_and_read_archive(walkers, directory):
    """Return each sequence's masks, as the pipeline reads them."""
    synthesise.run(directory / "walkers.zip", walkers.model_dump(mode="json"), threads=2)
    pairs = "subject_pairs.csv" if walkers.layout == "ou-isir-b" else None
    dataset = Dataset(synthetic=walkers, subject_pairs=pairs)
    listing = write_listing(
        directory / "walkers.zip", dataset, directory / "listing", shard_count=1
    )
    assert listing.sequences == list_sequence_ids(walkers)
    recordings = read_shard(directory / "listing" / "shard-0.json")
    return {id: np.array([pixels for _, pixels in frames]) for id, frames in recordings}


def test_casia_b_is_read_back_as_rendered(tmp_path):
    masks = write_and_read_archive(CASIA_WALKERS, tmp_path)
    assert len(masks) == 2 * 2 * 3
    np.testing.assert_array_equal(masks["002", "fq", "01", "090"], walk(2, "fq", 1, 90, frames=4))


@pytest.mark.parametrize(
    ("layout", "sequence_count", "second_subject"),
    [("ou-isir-a", 24, "00002"), ("ou-isir-b", 44, "00003")],
)
def test_treadmills_are_read_back_as_rendered(tmp_path, layout, sequence_count, second_subject):
    masks = write_and_read_archive(Walkers(layout=layout, subjects=2, frames=2), tmp_path)
    assert len(masks) == sequence_count
    expected = render_treadmill_walk(2, 7, None, "probe", frames=2, seed=0)
    np.testing.assert_array_equal(masks[second_subject, "7km", "probe", ""], expected)
    if layout == "ou-isir-b":
        expected = render_treadmill_walk(2, 4, "T", "", frames=2, seed=0)
        np.testing.assert_array_equal(masks[second_subject, "T", "", ""], expected)


def test_the_bytes_depend_on_the_seed_and_not_on_the_threads(tmp_path):
    def write_bytes(walkers, workers):
        write_archive(walkers, tmp_path / "walkers.zip", workers)
        return (tmp_path / "walkers.zip").read_bytes()

    reseeded = CASIA_WALKERS.model_copy(update={"seed": 1})
    assert (
        write_bytes(CASIA_WALKERS, 1) == write_bytes(CASIA_WALKERS, 3) != write_bytes(reseeded, 1)
    )
    with ZipFile(tmp_path / "walkers.zip") as archive:
        assert {info.date_time[0] for info in archive.infolist()} == {1980}


def test_the_default_has_the_size_of_casia_b_and_is_listed_without_numpy():
    code = (
        "import sys; from gaitpipe.datasets.synthetic.archive import Walkers, list_sequence_ids;"
        "print(len(list_sequence_ids(Walkers())), 'numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "13640 False\n"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"subjects": 999}, "8,791,200 frames, above the limit of 5,000,000"),
        ({"layout": "ou-isir-a", "views": [0]}, "views of ou-isir-a are fixed"),
        ({"layout": "ou-isir-b", "takes": {"nm": 1}}, "takes of ou-isir-b are fixed"),
    ],
)
def test_invalid_settings_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        Walkers(**settings)
