import shutil
import subprocess
import sys

import pytest
from numpy.testing import assert_allclose

import gaitpipe
from gaitpipe.datasets.synthetic.walks import walk
from gaitpipe.errors import GaitpipeError
from gaitpipe.features.extract import extract
from gaitpipe.silhouettes.cleaning import clean

pytestmark = pytest.mark.slow


def list_stores(dataset):
    return {path: path.stat().st_mtime_ns for path in dataset.cache_directory.glob("*.h5")}


def test_importing_the_package_imports_no_numerical_library():
    script = "import sys, gaitpipe; print('numpy' in sys.modules, gaitpipe.__version__[0])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False 0\n"


def test_labels_and_features_cover_the_usable_sequences(dataset):
    assert repr(dataset) == "<GaitDataset casia-a: 11 of 12 sequences usable, 3 subjects>"
    assert dataset.labels.loc[5].to_dict() == {
        "subject": "bo",
        "condition": "",
        "take": "2",
        "view": "00",
    }
    assert dataset.sequences["status"].tolist() == ["ok"] * 11 + ["short"]
    sequence = clean(enumerate(walk(2, take=2, frames=58)))
    geis = dataset.get_feature("gei")
    assert geis.shape == (11, 64, 64)
    assert_allclose(geis[5], extract([sequence])["gei"][0], atol=1 / 255)
    assert_allclose(dataset.get_feature("silhouettes")[5], sequence.normalised(), atol=1 / 255)
    with pytest.raises(GaitpipeError, match="Did you mean 'gei'"):
        dataset.get_feature("geis")


def test_cache_is_reused_and_follows_the_settings_and_the_data(data_directory, tmp_path):
    data = shutil.copytree(data_directory, tmp_path / "data")
    options = {"cache_directory": tmp_path / "cache"}
    stores = list_stores(gaitpipe.load_dataset(data, **options))
    assert all(path.stat().st_mode & 0o077 == 0 for path in stores)

    small = gaitpipe.load_dataset(data, features={"size": (16, 12)}, **options)
    assert small.get_feature("gei").shape == (11, 16, 12)
    assert stores.items() < list_stores(small).items()

    shutil.rmtree(data / "ann")
    dataset = gaitpipe.load_dataset(data, **options)
    assert set(dataset.labels["subject"]) == {"bo", "cy"}
    files = [path for path in dataset.cache_directory.rglob("*") if path.is_file()]
    assert not [path for path in files if b'"ann"' in path.read_bytes()]
    dataset.clear_cache()
    assert not any((tmp_path / "cache").iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [({"layuot": "casia-a"}, "Did you mean 'layout'"), ({"features": {"size": 1}}, "size")],
)
def test_invalid_settings_are_named(options, message, data_directory):
    with pytest.raises(GaitpipeError, match=message):
        gaitpipe.load_dataset(data_directory, **options)
