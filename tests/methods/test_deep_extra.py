import subprocess
import sys

import numpy as np
import pytest

from gaitpipe.errors import GaitpipeError
from gaitpipe.features.templates import Templates
from gaitpipe.methods import gaitbase


def test_gaitbase_names_the_extra_when_pytorch_is_absent(monkeypatch):
    monkeypatch.setattr(gaitbase, "find_spec", lambda name: None)
    templates = Templates.from_features({"silhouettes": np.zeros((2, 1, 64, 64))})
    for call in gaitbase.GaitBase.get_resources, lambda method: method.fit(templates, [0, 1]):
        with pytest.raises(GaitpipeError, match=r"needs torch.*\[deep\]"):
            call(gaitbase.GaitBase())


@pytest.mark.slow
def test_creating_every_method_does_not_import_pytorch():
    script = (
        "import sys; from gaitpipe.methods.registry import METHODS, create; "
        "list(map(create, METHODS)); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
