import numpy as np
import pytest

from gaitpipe.errors import GaitpipeError
from gaitpipe.features.templates import Templates
from gaitpipe.gallery import Gallery
from gaitpipe.methods.models import save_model
from gaitpipe.methods.registry import create
from gaitpipe.silhouettes.loading import load_sequences

PLUGIN = """
from dataclasses import dataclass
import numpy as np
from gaitpipe.methods.base import Method

@dataclass(kw_only=True, eq=False)
class Rows(Method):
    row_count: int = 64

    def embed(self, templates):
        return templates.mean("gei")[:, : self.row_count]

    def compare(self, probes, gallery):
        return np.abs(probes[:, None] - gallery).sum(axis=(2, 3))

class NotFinite(Method):
    def embed(self, templates):
        return np.full((len(templates), 3), np.nan)

class Ragged(Method):
    def embed(self, templates):
        return templates.sets("cycle_geis")
"""


@pytest.fixture(autouse=True)
def install_plugin(tmp_path, monkeypatch):
    (tmp_path / "gallery_plugin.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.fixture(scope="module")
def training(get_masks):
    subjects = np.repeat(np.arange(5, 9), 2)
    clips = [load_sequences(get_masks(s, 1 + index % 2)) for index, s in enumerate(subjects)]
    return Templates.from_sequences(clips), subjects


def list_scores(gallery, masks):
    return [candidate.score for candidate in gallery.identify(masks)[0].candidates]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["gei-nn", "gei-lda", "gallery_plugin:Rows"])
def test_any_method_that_embeds_serves_a_gallery(tmp_path, get_masks, method):
    for subject in 1, 2, 3:
        Gallery(tmp_path / "new.db", method=method).enroll(str(subject), get_masks(subject))
    gallery = Gallery(tmp_path / "new.db")
    answers = gallery.identify(*(get_masks(subject, 2) for subject in (1, 2, 3, 5, 6, 7)))
    assert [answer.match for answer in answers] == ["1", "2", "3", None, None, None]
    assert answers[:1] == Gallery(gallery.path, method=method).identify(get_masks(1, 2))


def test_candidates_follow_the_methods_own_distance(gallery, get_masks):
    probe, template = (
        Templates.from_sequences([load_sequences(get_masks(1, take))]).mean("gei")
        for take in (2, 1)
    )
    scores = list_scores(Gallery(gallery.path, method="gallery_plugin:Rows"), get_masks(1, 2))
    assert scores[0] == pytest.approx(1 - np.abs(probe - template).sum() / probe.sum(), abs=1e-3)


@pytest.mark.slow
def test_vectors_are_keyed_by_settings_and_weights(gallery, get_masks, training):
    templates, subjects = training
    methods = [
        None,
        create("gallery_plugin:Rows"),
        create("gallery_plugin:Rows", row_count=20),
        create("gei-lda").fit(templates, subjects),
        create("gei-lda").fit(templates, subjects[::-1] // 2),
    ]
    first, second = (
        [tuple(list_scores(Gallery(gallery.path, method=m), get_masks(1, 2))) for m in methods]
        for _ in range(2)
    )
    assert first == second
    assert len(set(first)) == len(methods)


@pytest.mark.slow
def test_a_saved_model_is_stored_and_never_refitted(tmp_path, get_masks, training, monkeypatch):
    method = create("gei-lda").fit(*training)
    save_model(method, tmp_path / "model.h5")
    monkeypatch.setattr(type(method), "learn", None)
    Gallery(tmp_path / "new.db", method=tmp_path / "model.h5").enroll("Ann", get_masks(1))
    (tmp_path / "model.h5").unlink()
    gallery = Gallery(tmp_path / "new.db")
    gallery.enroll_many({"Bob": [get_masks(2)], "Eve": [get_masks(3)]})
    gallery.forget("Eve")
    assert gallery.identify(get_masks(1, 2))[0].match == "Ann"
    expected = list_scores(gallery, get_masks(1, 2))
    assert list_scores(Gallery(gallery.path, method=method), get_masks(1, 2)) == expected
    assert len(method.training_) == 8


@pytest.mark.slow
def test_gaitbase_serves_a_gallery_only_when_fitted(gallery, get_masks, training):
    pytest.importorskip("torch")
    with pytest.raises(GaitpipeError, match="too slow to train at each enrolment"):
        Gallery(gallery.path, method="gaitbase").enroll("Ann", get_masks(1, 2))
    method = create("gaitbase", preset="small", steps=2).fit(*training)
    Gallery(gallery.path, method=method).enroll("Ann", get_masks(1, 2))
    genuine, impostor = gallery.identify(get_masks(1, 2), get_masks(7, 2))
    assert (genuine.match, impostor.match) == ("Ann", None)
    assert genuine.candidates[0].score == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("gallery_plugin:NotFinite", "not finite"),
        ("gallery_plugin:Ragged", "not one numeric array"),
        ("svd-vtm", "cannot serve this gallery"),
        ("gei-n", "Did you mean 'gei-nn'"),
        ("missing.h5", "missing.h5"),
    ],
)
def test_an_unsuitable_method_changes_nothing(gallery, get_masks, method, message):
    before = gallery.path.read_bytes()
    with pytest.raises(GaitpipeError, match=message):
        Gallery(gallery.path, method=method).enroll("Eve", get_masks(5))
    assert gallery.path.read_bytes() == before
