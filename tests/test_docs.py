"""The docs' Python examples run, their links resolve, and the generated pages are current."""

import re
import runpy
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from gaitpipe.datasets.synthetic.walks import walk
from gaitpipe.features.templates import Templates
from gaitpipe.silhouettes.cleaning import clean
from tests.support.footage import make_walker_masks, render_frames, save_images, save_video
from tools import api_reference, settings_reference

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "config/README.md"])
RELEASED_EXAMPLES = ROOT / "tests/compatibility/release_0_1_examples.md"
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
STORED_FILES = {
    "features.h5": "cache/features/default/shard-0.h5",
    "silhouettes.h5": "cache/silhouettes/shard-0.h5",
    "distances.h5": "distances/cross-view/gei-nn.h5",
}
CLIPS = {"alice-1": (1, 1), "alice-2": (1, 2), "bob-1": (2, 1), "bob-2": (2, 2), "chen": (3, 1)}


def get_page_name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture(scope="module")
def example_directory(tmp_path_factory):
    """The files that the examples name. The gallery's clips are masks, which need no segmenting."""
    directory, stored = tmp_path_factory.mktemp("examples"), tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(RELEASED_EXAMPLES.with_name("version_1.tar.xz"), stored, filter="data")
    for study, (name, target) in product(["casia-a", "demo"], STORED_FILES.items()):
        path = directory / "results" / study / target
        path.parent.mkdir(parents=True)
        shutil.copy(stored / name, path)
    for name, (subject, take) in CLIPS.items():
        save_images(directory / f"{name}.mp4", make_walker_masks(subject, take))
    save_video(directory / "walk.mp4", render_frames(make_walker_masks()))
    return directory


@pytest.fixture(scope="module")
def example_variables():
    """The variables that the released examples leave to the reader."""
    labels = np.array(list(product((1, 2, 3), (1, 2), (54, 90))))
    clips = [[clean(enumerate(walk(subject, "nm", take, view)))] for subject, take, view in labels]
    templates = Templates.from_sequences(clips)
    geis, stacks = templates.mean("gei"), templates.sets("tensors")
    groups = [[index] for index in range(len(labels))]
    return {
        **dict.fromkeys(["geis", "probe_geis", "gallery_geis"], geis),
        **dict.fromkeys(["stacks", "probe_stacks"], stacks),
        **dict.fromkeys(["groups", "probe_groups"], groups),
        "subjects": labels[:, 0],
        "walks": labels[:, 1],
        "views": [f"{view:03}" for view in labels[:, 2]],
        "masks": walk(1),
    }


@pytest.fixture
def working_directory(example_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example_directory, tmp_path / "work"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.mark.slow
@pytest.mark.usefixtures("working_directory")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if PYTHON_BLOCK.search(page.read_text())], ids=get_page_name
)
def test_examples_run_in_order(page):
    Path("examples.py").write_text("\n".join(PYTHON_BLOCK.findall(page.read_text())))
    runpy.run_path("examples.py", run_name="__main__")


@pytest.mark.slow
@pytest.mark.usefixtures("working_directory")
def test_released_examples_still_run(example_variables):
    blocks = PYTHON_BLOCK.findall(RELEASED_EXAMPLES.read_text())
    assert len(blocks) == 13
    for block in blocks:
        exec(block, dict(example_variables))


@pytest.mark.parametrize("page", PAGES, ids=get_page_name)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
            assert anchor in anchors, f"{path}#{anchor}"


@pytest.mark.slow
@pytest.mark.parametrize("tool", [api_reference, settings_reference])
def test_generated_page_is_current(tool):
    assert tool.PAGE.read_text().endswith(tool.format_reference()), "run `make reference`"
