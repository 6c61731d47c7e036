import json
import sys
import threading
from collections import Counter, OrderedDict, defaultdict
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from gaitpipe.errors import GaitpipeError
from gaitpipe.features.templates import Templates
from gaitpipe.io.hdf5 import Format
from gaitpipe.methods.estimators import wrap_estimator
from gaitpipe.methods.gei_nn import GeiNearestNeighbour
from gaitpipe.methods.models import load_model, save_model
from gaitpipe.methods.registry import create
from tests.support.image_sets import make_image_sets

TRAINING, SUBJECTS = make_image_sets(takes=3, seed=1)
PROBES, PROBE_SUBJECTS = make_image_sets(takes=2, seed=2)


class Side(Enum):
    LEFT = 1


@dataclass(frozen=True)
class Record:
    value: int
    derived: int = field(init=False, default=2)


@dataclass(kw_only=True, eq=False)
class Holder(GeiNearestNeighbour):
    parameter: Any = None


class LockHolder(GeiNearestNeighbour):
    def learn(self, templates, subjects):
        self.lock_ = threading.Lock()

    def get_state(self):
        return super().get_state() | {"lock_": self.lock_.locked()}

    def set_state(self, state):
        super().set_state(state | {"lock_": threading.Lock()})


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.h5"


def reload_model(method, path):
    save_model(method, path)
    return load_model(path)


def write_outline(path, outline, version=2, **arrays):
    with Format("models", version).create(path, {}) as file:
        for name, value in (arrays | {"outline": json.dumps(outline)}).items():
            file[f"0/{name}"] = value


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {}) for name in ("gge", "gge-proj-unsup-adaptive-sr", "grassmann-proj", "msr")),
        *((name, {}) for name in ("gei-lda", "gei-centred", "outline-nn", "min-fusion")),
        ("tlpp", {"ranks": [3, 2]}),
        ("tlpp", {"solver": "spectral-regression"}),
    ],
    ids=str,
)
def test_loaded_model_gives_same_distances_for_each_probe_alone(name, settings, path):
    method = create(name, **settings).fit(TRAINING, SUBJECTS)
    loaded, expected = reload_model(method, path), method.distances(PROBES, TRAINING)
    assert loaded.get_params() == method.get_params()
    assert_allclose(loaded.distances(PROBES, TRAINING), expected, rtol=1e-3)
    assert_allclose(loaded.distances(PROBES[4], TRAINING), expected[4:5], rtol=1e-3)
    assert_array_equal(loaded.predict(PROBES), method.predict(PROBES))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        PCA(5),
        MLPClassifier(8, max_iter=5, random_state=0),
        RandomForestClassifier(2, random_state=0),
        HistGradientBoostingClassifier(max_iter=1),
        make_pipeline(SelectKBest(k=5), KNeighborsClassifier(1)),
        GridSearchCV(SVC(), {"C": [1]}, cv=2, scoring="accuracy"),
        CalibratedClassifierCV(SVC(), cv=2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_learn_estimator_is_saved_whole(estimator, path):
    method = wrap_estimator(estimator).fit(TRAINING, SUBJECTS)
    expected = method.decision_function(PROBES)
    assert_allclose(reload_model(method, path).decision_function(PROBES), expected, atol=1e-5)


@pytest.mark.parametrize(
    "value",
    [
        {(0, 1): [np.float32(0.1), {3}], "text": np.array([["a", "步"]]), "none": None},
        np.fromiter([np.ones(2), np.ones(2)], object),
        np.zeros((0, 3), str),
        Path("weights.npz"),
        Side.LEFT,
        Record(1),
        Counter("aab"),
        OrderedDict(b=1, a=2),
        defaultdict(list, a=[1]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_parameters_and_attributes_of_any_name_round_trip(value, path):
    method = Holder(parameter=value)
    method.public, method._private = value, value
    loaded = reload_model(method, path)
    for actual in (loaded.parameter, loaded.public, loaded._private):
        assert repr(actual) == repr(value)


def test_nested_method_is_saved(path):
    method = Holder()
    method.inner_ = create("gei-lda").fit(TRAINING, SUBJECTS)
    assert reload_model(method, path).inner_.score(PROBES, PROBE_SUBJECTS) == 1


@pytest.mark.parametrize(
    "value",
    [threading.Lock(), lambda: 0, FunctionTransformer(make_image_sets), np.zeros(1, "M8[s]")],
    ids=lambda value: type(value).__name__,
)
def test_unsupported_object_is_refused_and_existing_file_is_kept(value, path):
    save_model(Holder(parameter=1), path)
    method = Holder()
    method.parts_ = [value]
    with pytest.raises(GaitpipeError, match=r"Holder\.parts_ cannot be saved.* get_state"):
        save_model(method, path)
    assert load_model(path).parameter == 1


def test_local_class_is_refused_when_saving(path):
    class Local(Holder):
        pass

    with pytest.raises(GaitpipeError, match="defined inside a function"):
        save_model(Local(), path)


def test_state_hooks_convert_unsupported_object(path):
    loaded = reload_model(LockHolder().fit(TRAINING, SUBJECTS), path)
    assert not loaded.lock_.locked()
    assert loaded.score(PROBES, PROBE_SUBJECTS) == 1


def test_model_holds_only_its_training_templates(path):
    loaded = reload_model(create("gei-nn").fit(TRAINING[[7, 2]], SUBJECTS[[7, 2]]), path)
    assert len(loaded.training_.source.stacks["gei"]) == 2
    assert_equal(loaded.training_.sets("cycle_geis"), TRAINING[[7, 2]].sets("cycle_geis"))


@pytest.mark.parametrize("version", [1, 2])
def test_loading_imports_only_modules_that_define_the_method(version, tmp_path, monkeypatch, path):
    def load_class(class_path):
        outline = {"method": class_path, "settings": {}, "learned": ["dict", []]}
        if version == 2:
            outline = {"version": 2, "method": ["method", [class_path, {}, {}]]}
        write_outline(path, outline, version)
        return load_model(path)

    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "unrelated.py").write_text("class Thing: ...\n")
    source = "from gaitpipe.methods.base import Method\nclass Thing(Method): ...\n"
    (tmp_path / f"plugin_{version}.py").write_text(source)
    with pytest.raises(GaitpipeError, match="import unrelated before loading"):
        load_class("unrelated:Thing")
    assert "unrelated" not in sys.modules
    assert type(load_class(f"plugin_{version}:Thing")).__name__ == "Thing"


def test_loading_refuses_untrusted_types(path):
    write_outline(path, {"version": 2, "method": ["record", ["pathlib:Path", {}]]})
    with pytest.raises(GaitpipeError, match="not a dataclass"):
        load_model(path)
    content = np.frombuffer(skops.io.dumps(FunctionTransformer(make_image_sets)), np.uint8)
    write_outline(path, {"version": 2, "method": ["skops", ["array", "data"]]}, data=content)
    with pytest.raises(GaitpipeError, match="cannot be loaded safely"):
        load_model(path)


def test_version_1_model_of_eight_bit_geis_keeps_its_distances(path):
    geis = np.rint(255 * TRAINING.mean("gei").clip(0, 1))
    training = {
        "members": [[row] for row in range(18)],
        "views": [""] * 18,
        "walks": [""] * 18,
        "stacks": ["dict", [["tuple", ["gei", ["array", "geis"]]]]],
    }
    learned = {"training_": ["templates", training], "subjects_": ["text", ["list", [*SUBJECTS]]]}
    outline = {
        "method": "gaitpipe.methods.gei_nn:GeiNearestNeighbour",
        "settings": {},
        "learned": ["dict", [["tuple", item] for item in learned.items()]],
    }
    write_outline(path, outline, version=1, geis=geis[:, None])
    for method in (load_model(path), reload_model(load_model(path), path)):
        [[distance]] = method.distances(geis[:1], Templates.from_geis(geis[5:6]))
        assert distance == pytest.approx(np.linalg.norm(geis[0] - geis[5]), rel=1e-5)
        assert_array_equal(method.predict(geis), SUBJECTS)


def test_corrupt_outline_is_reported(path):
    save_model(create("gei-lda", ridge=0.25), path)
    with h5py.File(path) as file:
        assert file["0/outline"].fletcher32
    path.write_bytes(path.read_bytes().replace(b"0.25", b"0.75"))
    with pytest.raises(GaitpipeError, match="damaged"):
        load_model(path)
