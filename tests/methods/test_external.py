from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.errors import GaitpipeError
from gaitpipe.features.templates import Templates
from gaitpipe.methods.registry import create

IDS = [SequenceId(subject, "nm", take, "090") for take in ("01", "02") for subject in ("007", "é")]
NAMES = [f"{id.subject}/nm-{id.take}/090" for id in IDS]
VECTORS = np.random.default_rng(0).normal(size=(4, 3)).round(3)
EXPECTED = cdist(VECTORS[2:], VECTORS[:2])


def compute_distances(**settings):
    members, blank = [(row,) for row in range(4)], np.full(4, "")
    templates = Templates(SimpleNamespace(ids=IDS), members, blank, blank)
    method = create("external", **settings).fit(templates[:2], ["007", "é"])
    return method.distances(templates[2:], templates[:2])


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_parts_are_compared_one_by_one(metric, tmp_path):
    parts = np.random.default_rng(1).normal(size=(4, 3, 2))
    np.savez(tmp_path / "e.npz", embeddings=parts[::-1], sequences=NAMES[::-1])
    expected = np.mean([cdist(part[2:], part[:2], metric) for part in parts.transpose(2, 0, 1)], 0)
    actual = compute_distances(embeddings=tmp_path / "e.npz", metric=metric)
    np.testing.assert_allclose(actual, expected, rtol=1e-4)


def test_a_spreadsheets_embeddings_are_read(tmp_path):
    rows = [
        ";".join([*(label.lstrip("0") for label in id), *map(str, vector)]).replace(".", ",")
        for id, vector in zip(IDS, VECTORS, strict=True)
    ]
    text = "\r\n".join(["Subject;Condition;Take;View;x;y;z", *rows])
    (tmp_path / "e.csv").write_bytes(text.encode("utf-8-sig"))
    np.testing.assert_allclose(
        compute_distances(embeddings=tmp_path / "e.csv"), EXPECTED, rtol=1e-4
    )


def test_label_columns_can_come_in_any_order(tmp_path):
    rows = [
        ",".join([*id[::-1], *map(str, vector)]) for id, vector in zip(IDS, VECTORS, strict=True)
    ]
    (tmp_path / "e.csv").write_text(
        "\n".join(["view,take,condition,subject,x,y,z", *rows]), "utf-8"
    )
    np.testing.assert_allclose(
        compute_distances(embeddings=tmp_path / "e.csv"), EXPECTED, rtol=1e-4
    )


def test_distances_are_looked_up_by_name(tmp_path):
    np.savez(
        tmp_path / "d.npz", distances=EXPECTED[:, ::-1], probes=NAMES[2:], gallery=NAMES[1::-1]
    )
    rows = [["", *NAMES[:2]], [NAMES[3], *EXPECTED[1]], [NAMES[2], *EXPECTED[0]]]
    (tmp_path / "d.csv").write_text("\n".join(",".join(map(str, row)) for row in rows), "utf-8")
    for name in ("d.npz", "d.csv"):
        np.testing.assert_allclose(
            compute_distances(distances_file=tmp_path / name), EXPECTED, rtol=1e-6
        )


def test_a_sequence_that_the_file_lacks_fails_alone(tmp_path):
    np.savez(tmp_path / "e.npz", embeddings=VECTORS[1:], sequences=NAMES[1:])
    actual = compute_distances(embeddings=tmp_path / "e.npz")
    assert np.isnan(actual[:, 0]).all()
    np.testing.assert_allclose(actual[:, 1], EXPECTED[:, 1], rtol=1e-4)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"embeddings": VECTORS}, "must hold the plain arrays embeddings, sequences"),
        ({"embeddings": VECTORS.astype(object), "sequences": NAMES}, "must hold the plain arrays"),
        ({"embeddings": VECTORS[1:], "sequences": NAMES}, "one vector for each name"),
        ({"embeddings": VECTORS, "sequences": NAMES[:2] * 2}, "twice"),
        ({"embeddings": VECTORS, "sequences": list("abcd")}, "lacks the sequences"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(arrays, message, tmp_path):
    np.savez(tmp_path / "e.npz", **arrays)
    with pytest.raises(GaitpipeError, match=message):
        compute_distances(embeddings=tmp_path / "e.npz")
