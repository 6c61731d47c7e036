import ast
import importlib
from pathlib import Path

import pytest
import sklearn

import gaitpipe
from gaitpipe.io.digests import CodeDigester, _find_imports
from gaitpipe.io.files import write_text

FILES = {
    "digested/__init__.py": "",
    "digested/root.py": """
from . import (
    first,  # a comment
    second as renamed,
)
import json, digested.third as third

if TYPE_CHECKING:
    import json

    from . import unused

WEIGHTS = Path(__file__).parent / "weights" / "model.npz"
TABLE = Path(__file__).with_suffix(".yaml")

def load():
    if True: from .nested.fourth import value
""",
    "digested/first.py": "import sklearn.svm",
    "digested/second.py": "",
    "digested/third.py": "",
    "digested/nested/__init__.py": "",
    "digested/nested/fourth.py": "from ..fifth import *",
    "digested/fifth.py": "",
    "digested/weights/model.npz": "",
    "digested/root.yaml": "",
}


@pytest.fixture
def package_root(tmp_path, monkeypatch):
    for name, text in (FILES | {"digested/unused.py": "", "digested/unused.npz": ""}).items():
        write_text(tmp_path / name, text)
    monkeypatch.syspath_prepend(tmp_path)
    importlib.invalidate_caches()
    return tmp_path


def test_the_digest_covers_imports_data_files_and_versions_and_nothing_else(package_root):
    digester = CodeDigester()
    digester.digest_modules("digested.root")
    assert set(digester.file_digests) == {package_root / name for name in FILES}
    assert digester.versions["scikit-learn"] == sklearn.__version__


def test_a_stages_digest_does_not_cover_later_stages():
    digester = CodeDigester()
    digester.digest_modules("gaitpipe.stages.normalise")
    assert not {"matplotlib", "scikit-learn", "torch"} & digester.versions.keys()
    assert not {"evaluation", "methods"} & {path.parent.name for path in digester.file_digests}


def test_the_digest_changes_with_a_data_file(package_root):
    before = CodeDigester().digest_modules("digested.root")
    assert CodeDigester().digest_modules("digested.root") == before
    write_text(package_root / "digested/weights/model.npz", "retrained")
    assert CodeDigester().digest_modules("digested.root") != before


@pytest.mark.slow
def test_the_scanner_finds_every_import_that_pythons_parser_finds():
    for path in Path(gaitpipe.__file__).parent.rglob("*.py"):
        text, expected = path.read_text(encoding="utf-8"), set()
        module = ast.parse(text)
        module.body = [node for node in module.body if "if TYPE_CH" not in ast.unparse(node)[:10]]
        for node in ast.walk(module):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                expected |= {prefix + alias.name for alias in node.names}
        assert expected <= set(_find_imports(text, "gaitpipe")), path
