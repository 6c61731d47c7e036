import subprocess
import sys

import numpy as np
import pytest

from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.errors import GaitpipeError, UnsupportedDataError
from gaitpipe.features.curves import compute_curves
from gaitpipe.features.extract import extract
from gaitpipe.features.store import FeatureStore
from gaitpipe.io import ragged
from gaitpipe.silhouettes.precomputed import clean_images
from gaitpipe.silhouettes.records import summarise_passes
from gaitpipe.silhouettes.store import read_silhouettes
from tests.support.masks import clean_masks, make_stick_walk, write_stores


@pytest.fixture(scope="module")
def sequences():
    return [
        clean_masks("007", make_stick_walk()),
        clean_masks("a", make_stick_walk(30, girth=20)),
        clean_masks("b", make_stick_walk(10)),
        summarise_passes(SequenceId("c", "", "", ""), [], {"the video is truncated": 0}),
        clean_masks("步", make_stick_walk(40), make_stick_walk(girth=16)[:, :, ::-1]),
    ]


@pytest.mark.parametrize("shards", [[[0, 1, 2, 3, 4]], [[4, 1], [], [3], [2, 0]]])
def test_store_returns_extracted_features_for_any_sharding(
    tmp_path, monkeypatch, sequences, shards
):
    monkeypatch.setattr(ragged, "BUFFER_BYTES", 5000)
    store = FeatureStore(
        *write_stores(tmp_path, *([sequences[i] for i in shard] for shard in shards))
    )
    assert store.records == [sequence.record for sequence in sequences]
    assert store.usable.tolist() == [True, True, False, False, True]
    rows = [4, 0, 1, 0]
    expected = [extract(sequences[row].passes) for row in rows]
    for name in expected[0]:
        *stacks, empty = store.read(name, [*rows, 2])
        assert empty.shape == (0, *stacks[0].shape[1:])
        for stack, features in zip(stacks, expected, strict=True):
            assert (stack.dtype, stack.shape) == (np.float32, features[name].shape)
            np.testing.assert_allclose(stack, features[name], atol=0.002)
    assert np.array_equal(store.walk(4).normalised(), sequences[4].passes[1].normalised())
    assert store.walk(3) is None


def test_curves_at_other_shifts_are_computed_from_silhouettes(tmp_path, sequences):
    features, silhouettes = write_stores(tmp_path, sequences)
    store, rows = FeatureStore(features, silhouettes), np.arange(5)
    for computed, stored in zip(
        store.read("curves@5,5", rows), store.read("curves", rows), strict=True
    ):
        np.testing.assert_allclose(computed, stored, rtol=1e-6)
    expected = compute_curves(sequences[0].passes[0], 2, 7)
    np.testing.assert_allclose(store.read("curves@2,7", [0])[0][0], expected, rtol=1e-6)
    with pytest.raises(UnsupportedDataError, match="needs the silhouette store"):
        FeatureStore(features).read("curves@2,7", rows)


def test_geis_are_resized_to_most_common_shape_and_have_no_curves(tmp_path):
    gei = np.pad(np.full((4, 2), 200, np.uint8), 3)
    images = [gei.repeat(2, axis=0), gei, gei]
    sequences = [
        summarise_passes(SequenceId(str(index), "", "", ""), [clean_images([(0, image)])])
        for index, image in enumerate(images)
    ]
    store = FeatureStore(*write_stores(tmp_path, sequences))
    np.testing.assert_allclose(store.read("gei", [0])[0][0], gei / 255, atol=1e-6)
    assert store.walk(0) is None
    with pytest.raises(UnsupportedDataError, match="'curves@1,1', which this data lacks"):
        store.read("curves@1,1", [0])


@pytest.mark.slow
def test_reading_features_does_not_import_numba(tmp_path, sequences):
    [features], _ = write_stores(tmp_path, sequences)
    code = (
        "import sys; from gaitpipe.features.store import FeatureStore;"
        "FeatureStore(sys.argv[1:]).read('curves', [0]); sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, features], check=True)


def read_all_values(path):
    if "silhouettes" in path.name:
        return [
            (record, [(part.words.tobytes(), part.phase.tolist(), part.step) for part in passes])
            for record, passes in read_silhouettes(path)
        ]
    store = FeatureStore([path])
    names = "gei", "cycle_geis", "phases", "tensors", "curves"
    return store.records, [s.tobytes() for name in names for s in store.read(name, np.arange(5))]


@pytest.mark.parametrize("store_index", [0, 1])
def test_corruption_is_reported_and_never_changes_values(tmp_path, sequences, store_index):
    [path] = write_stores(tmp_path, sequences)[store_index]
    content, expected = path.read_bytes(), read_all_values(path)
    offsets = np.random.default_rng(0).integers(len(content), size=12).tolist()
    flipped = (
        content[:offset] + bytes([content[offset] ^ 4]) + content[offset + 1 :]
        for offset in offsets
    )
    error_count = 0
    for damaged in b"", content[:-100], *flipped:
        path.write_bytes(damaged)
        try:
            assert read_all_values(path) == expected
        except GaitpipeError as error:
            assert f"{path.name} is damaged. Delete it" in str(error)
            error_count += 1
    assert error_count > 10
