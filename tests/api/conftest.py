import pytest

import gaitpipe
from gaitpipe.datasets.synthetic.walks import walk
from tests.support.footage import save_images


@pytest.fixture(scope="package")
def data_directory(tmp_path_factory):
    """Three walkers with four takes each, in CASIA-A's layout. Cy's last take is too short."""
    directory = tmp_path_factory.mktemp("api") / "casia-a"
    for number, subject in enumerate(["ann", "bo", "cy"], 1):
        for take in 1, 2, 3, 4:
            masks = walk(number, take=take, frames=5 if (subject, take) == ("cy", 4) else 58)
            save_images(directory / subject / f"00_{take}", masks)
    return directory


@pytest.fixture(scope="package")
def dataset(data_directory, tmp_path_factory):
    return gaitpipe.load_dataset(data_directory, cache_directory=tmp_path_factory.mktemp("cache"))
