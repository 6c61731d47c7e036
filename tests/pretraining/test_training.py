import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.linalg import fractional_matrix_power
from sklearn.decomposition import PCA

from gaitpipe.methods.prior import load_prior
from gaitpipe.pretraining.samples import WALKS_PER_SUBJECT, generate_samples
from gaitpipe.pretraining.training import WHITENING_RIDGE, fit_projection

SNAKEFILE = Path(__file__).parents[2] / "workflow/pretrain.smk"


def compute_rank_1(embeddings):
    """Match each subject's first walk against every subject's other walks."""
    unit = embeddings / np.linalg.norm(embeddings, axis=-1, keepdims=True)
    similarities = np.einsum("pd,gwd->pgw", unit[:, 0], unit[:, 1:]).max(axis=2)
    return np.mean(similarities.argmax(axis=1) == np.arange(len(unit)))


def test_samples_depend_only_on_the_seed_and_the_subject_index():
    geis, azimuths = generate_samples([4, 5], seed=0)
    assert geis.shape == (2, WALKS_PER_SUBJECT, 64, 64)
    assert len(np.unique(azimuths)) == azimuths.size
    np.testing.assert_array_equal(generate_samples([5], seed=0)[0][0], geis[1])
    assert not np.array_equal(generate_samples([5], seed=1)[0][0], geis[1])


def test_the_projection_is_whitening_followed_by_pca():
    rng = np.random.default_rng(0)
    samples = rng.normal(size=(200, 1, 12)) + rng.normal(size=(200, 4, 12)) @ rng.random((12, 12))
    rows = samples.reshape(-1, 12)
    within = np.mean([np.cov(walks.T, bias=True) for walks in samples], axis=0)
    regularised = within + WHITENING_RIDGE * within.trace() / 12 * np.eye(12)
    expected = PCA(5).fit_transform(rows @ fractional_matrix_power(regularised, -0.5))
    expected /= np.sqrt((expected**2).sum(axis=1).mean())
    actual = (rows - rows.mean(axis=0)) @ fit_projection(samples, 5)
    np.testing.assert_allclose(actual @ actual.T, expected @ expected.T, atol=1e-4)


@pytest.mark.slow
def test_the_workflow_trains_weights_that_recognise_unseen_subjects(tmp_path):
    command = [sys.executable, "-m", "snakemake", "--snakefile", SNAKEFILE, "--cores", "1"]
    command += ["--config", "out=output directory", "subjects=150", "seed=1"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    geis, azimuths = generate_samples(range(60), seed=2)
    images = geis.reshape(-1, 64, 64) / np.float32(255)
    embeddings, views = load_prior(tmp_path / "output directory/prior.npz").analyse_geis(images)
    pixel_rate = compute_rank_1((images - images.mean(axis=0)).reshape(*azimuths.shape, -1))
    assert compute_rank_1(embeddings.reshape(*azimuths.shape, -1)) > 1.5 * pixel_rate
    assert np.median(np.abs(views - np.abs(90 - np.abs(90 - azimuths.ravel())))) < 8
    # A small training set already gives nearly the metric of the weights in the package.
    shipped = load_prior().analyse_geis(images)[0]
    products = [(vectors @ vectors.T).ravel() for vectors in (embeddings, shipped)]
    assert np.corrcoef(products)[0, 1] > 0.9
