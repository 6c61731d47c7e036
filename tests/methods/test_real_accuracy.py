"""Accuracy on real data."""

import io
import tarfile
from pathlib import PurePosixPath

import numpy as np
import pytest
from PIL import Image
from scipy.io import loadmat

from gaitpipe.features.templates import Templates
from gaitpipe.methods.registry import create

pytestmark = pytest.mark.slow


def load_usf_tensors(path):
    content = loadmat(path)
    tensors, labels = np.moveaxis(content["fea3D"] == 0, -1, 0), content["gnd"].ravel()
    subjects = np.unique(labels)
    stacks = [tensors[labels == subject] for subject in subjects]
    return Templates.from_features({"tensors": stacks}), subjects


@pytest.mark.parametrize("settings", [{}, {"supervised": False}, {"solver": "spectral-regression"}])
def test_tlpp_reaches_published_mean_on_usf(real_data, settings):
    method = create("tlpp", **settings).fit(*load_usf_tensors(real_data / "usf/Gal.mat"))
    rates = [method.score(*load_usf_tensors(real_data / f"usf/Prb{name}.mat")) for name in "ABDF"]
    assert np.mean(rates) >= np.mean([0.73, 0.62, 0.22, 0.08])


@pytest.fixture(scope="module")
def casia_b(real_data):
    """The 8-bit GEIs of CASIA-B's normal walks as templates, and their subject, take and view."""
    geis = {}
    with tarfile.open(real_data / "casia-b-gei.tar.gz") as archive:
        for member in archive:
            path = PurePosixPath(member.name)
            if path.suffix == ".jpg" and path.parent.name.startswith("nm"):
                image = Image.open(io.BytesIO(archive.extractfile(member).read())).convert("L")
                geis[int(path.parts[-3]), int(path.parent.name[3:]), int(path.stem)] = image
    labels = np.array(sorted(geis))
    images = [np.array(geis[key]) for key in sorted(geis)]
    return Templates.from_geis(images, labels[:, 2], labels[:, 1]), *labels.T


def make_view_sets(casia_b, set_takes, set_views):
    templates, subjects, takes, views = casia_b
    groups = {}
    for index in np.flatnonzero(np.isin(takes, set_takes) & np.isin(views, set_views)):
        groups.setdefault((subjects[index], takes[index]), []).append(index)
    return templates.grouped(groups.values()), [subject for subject, _ in groups]


@pytest.mark.parametrize("kernel", ["projection", "correlation"])
@pytest.mark.parametrize(
    ("gallery_views", "probe_views"),
    [(range(181), range(181)), ((18, 36, 54, 90, 126), (18, 54, 90, 108, 144))],
    ids=["same", "mixed"],
)
def test_gge_identifies_casia_b_view_sets(casia_b, kernel, gallery_views, probe_views):
    method = create("gge", kernel=kernel).fit(*make_view_sets(casia_b, range(5), gallery_views))
    assert method.kernel_name_ == kernel
    assert method.score(*make_view_sets(casia_b, (5, 6), probe_views)) >= 0.98


@pytest.mark.parametrize("name", ["sparse-vtm", "gei-centred", "outline-nn"])
def test_cross_view_method_beats_gei_nn_on_casia_b(casia_b, name):
    templates, subjects, takes, views = casia_b
    is_training = (subjects <= np.median(subjects)) & np.isin(views, (18, 54, 90, 144))
    is_tested = (subjects > np.median(subjects)) & np.isin(views, (18, 54, 90, 144))
    gallery, probes = is_tested & (views == 90) & (takes < 5), is_tested & (views != 90)

    def compute_rank1(name):
        method = create(name).fit(templates[is_training], subjects[is_training])
        nearest = method.distances(templates[probes], templates[gallery]).argmin(axis=1)
        return np.mean(subjects[gallery][nearest] == subjects[probes])

    assert compute_rank1(name) > compute_rank1("gei-nn") + 0.15
