import csv

import numpy as np
import pytest
from PIL import Image

from gaitpipe.datasets.index.listing import write_listing
from gaitpipe.datasets.settings import Dataset
from gaitpipe.errors import GaitpipeError
from gaitpipe.features.store import FeatureStore
from gaitpipe.stages import extract, ingest, normalise
from tests.support.masks import compute_gei, make_stick_walk


def run_ingest(data, out):
    """Run the three stages; return the feature store and the rows of sequences.csv."""
    write_listing(data, Dataset(layout="casia-b"), out, 1)
    normalise.run(out / "silhouettes.h5", {}, listing=out / "shard-0.json")
    extract.run(out / "silhouettes.h5", out / "features.h5", {})
    ingest.run([out / "features.h5"], out / "sequences.csv")
    with (out / "sequences.csv").open(encoding="utf-8") as table:
        rows = list(csv.reader(table))
    return FeatureStore([out / "features.h5"], [out / "silhouettes.h5"]), rows


def save_masks(directory, masks):
    directory.mkdir(parents=True)
    for number, mask in enumerate(masks):
        Image.fromarray(mask).save(directory / f"{number}.png")


def test_the_table_accounts_for_every_file(tmp_path):
    masks, data = make_stick_walk(36), tmp_path / "data"
    save_masks(data / "007/nm-01/090", 1 - masks // 255)
    save_masks(data / "007/nm-02/090", masks[:9])
    masks[20] = 0
    save_masks(faulty := data / "008/bg-01/090", masks)
    (faulty / "3.png").write_bytes(b"")
    (faulty / "9.png").write_bytes((faulty / "9.png").read_bytes()[:90])
    (faulty / "28.png").unlink()

    store, rows = run_ingest(data, tmp_path / "out")
    assert list(map(",".join, rows)) == [
        "subject,condition,take,view,frames_found,frames_kept,cycles,status,reason",
        "007,nm,01,090,36,36,1,ok,",
        "007,nm,02,090,9,9,0,short,shorter than a step",
        "008,bg,01,090,35,32,1,ok,2 unreadable; 1 blank; 1 missing from the numbering",
    ]
    np.testing.assert_allclose(
        store.read("gei", [0])[0][0], compute_gei(make_stick_walk(36)), atol=0.002
    )


def test_a_dataset_with_nothing_usable_is_an_error_with_an_example(tmp_path):
    save_masks(tmp_path / "data/007/nm-01/090", 0 * make_stick_walk(5))
    with pytest.raises(GaitpipeError, match=r"007/nm/01/090: too few frames .*; 5 blank"):
        run_ingest(tmp_path / "data", tmp_path / "out")


@pytest.mark.slow
def test_real_aligned_frames_have_one_period_from_every_view(real_data, tmp_path):
    store, _ = run_ingest(real_data / "casia-b-one-subject.tar.gz", tmp_path)
    walks = map(store.walk, range(33))
    assert all(record.frames_kept == record.frames_found for record in store.records)
    assert all(10.5 < walk.step < 12.5 and not walk.mirrored for walk in walks)
