import re
import signal
import subprocess
import sys
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from gaitpipe.errors import GaitpipeError
from gaitpipe.features.templates import Templates
from gaitpipe.methods.models import load_model, save_model
from gaitpipe.methods.registry import create
from gaitpipe.neural import training
from gaitpipe.neural.batches import FrameSampler
from gaitpipe.neural.network import Encoder
from gaitpipe.neural.recipe import Architecture, Recipe
from gaitpipe.silhouettes.opengait_alignment import align_like_opengait

pytestmark = pytest.mark.slow

SUBJECTS = np.repeat(["ann", "bo", "cy"], 2)
QUICK = {"preset": "small", "steps": 6, "batch_sequences": 2}
CHECKPOINT_ARCHITECTURE = Architecture((4, 6, 8, 10), (1, 2, 1, 1), embedding_size=5)


@pytest.fixture(scope="module")
def templates():
    """Noisy bars whose width depends on the subject."""
    random, widths = np.random.default_rng(0), np.repeat([6, 10, 14], 2)
    bars = abs(np.arange(64) - 31.5) < widths[:, None, None, None]
    stacks = bars * random.uniform(0.5, 1, (6, 10, 64, 64))
    return Templates.from_features({"silhouettes": stacks, "opengait_silhouettes": stacks})


@pytest.fixture(scope="module")
def fitted(templates):
    return create("gaitbase", **QUICK).fit(templates, SUBJECTS)


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    """An encoder, and a file that holds its weights under OpenGait's names."""
    torch.manual_seed(0)
    encoder = Encoder(CHECKPOINT_ARCHITECTURE)
    encoder(torch.rand(1, 4, 64, 44))
    layers = {"first": ("conv1", "bn1"), "second": ("conv2", "bn2")}
    layers |= {"stem": ("conv1.conv", "bn1"), "shortcut": ("downsample.0", "downsample.1")}
    state = {"BNNecks.fc_bin": torch.zeros(16, 5, 74), "FCs.fc_bin": encoder.projection.data}
    for name, tensor in encoder.state_dict().items():
        if match := re.fullmatch(
            r"(?:stages\.(\d)\.(\d)\.)?(\w+)\.(convolution|norm)\.(\w+)", name
        ):
            block = f"layer{int(match[1]) + 1}.{match[2]}." if match[1] else ""
            layer = layers[match[3]][match[4] == "norm"]
            state[f"Backbone.forward_block.{block}{layer}.{match[5]}"] = tensor
    scheduler = {"milestones": Counter([20_000, 40_000, 50_000]), "gamma": 0.1}
    path = tmp_path_factory.mktemp("checkpoint") / "GaitBase-60000.pt"
    torch.save({"model": state, "scheduler": scheduler, "iteration": 1}, path)
    return encoder.eval(), path


def test_training_lowers_the_loss_and_identifies_the_subjects(templates):
    method = create("gaitbase", **QUICK | {"steps": 25}).fit(templates[::2], SUBJECTS[::2])
    losses = method.compute_diagnostics(templates, templates)["loss"][:, 1:]
    assert losses.shape == (25, 2) and losses[-5:, 1].mean() < 0.8 * losses[0, 1]
    assert_array_equal(method.predict(templates[1::2]), SUBJECTS[1::2])


def test_seed_decides_the_model(fitted, templates):
    expected = fitted.compute_embeddings(templates)
    same, other = (create("gaitbase", **QUICK, seed=n).fit(templates, SUBJECTS) for n in (0, 1))
    assert_array_equal(same.compute_embeddings(templates), expected)
    assert not np.allclose(other.compute_embeddings(templates), expected)


def test_saved_model_gives_the_same_distances(fitted, templates, tmp_path):
    save_model(fitted, tmp_path / "model.h5")
    distances = load_model(tmp_path / "model.h5").distances(templates, templates)
    assert_array_equal(distances, fitted.distances(templates, templates))


def test_training_resumes_after_sigkill_with_the_same_result(
    fitted, templates, tmp_path, monkeypatch
):
    np.save(tmp_path / "frames.npy", templates.sets("silhouettes"))
    script = f"""
import os, pathlib, numpy
from gaitpipe import Templates, create
from gaitpipe.neural import training
training.CHECKPOINT_INTERVAL_SECONDS, run_step = 0, training.Trainer.run_step
training.Trainer.run_step = lambda self, n: run_step(self, n) if n < 4 else os.kill(os.getpid(), 9)
method = create("gaitbase", **{QUICK})
method.checkpoint_path = pathlib.Path("checkpoint.h5")
templates = Templates.from_features({{"silhouettes": numpy.load("frames.npy")}})
method.fit(templates, {SUBJECTS.tolist()})
"""
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGKILL
    )

    steps, run_step = [], training.Trainer.run_step
    monkeypatch.setattr(
        training.Trainer, "run_step", lambda self, step: (steps.append(step), run_step(self, step))
    )
    method = create("gaitbase", **QUICK)
    method.checkpoint_path = tmp_path / "checkpoint.h5"
    method.fit(templates, SUBJECTS)
    assert steps == [4, 5]
    assert_array_equal(method.losses_, fitted.losses_)
    assert_array_equal(method.compute_embeddings(templates), fitted.compute_embeddings(templates))

    method.fit(templates[:4], SUBJECTS[:4])
    assert steps[2:] == list(range(6)), "a checkpoint of other data must not be resumed"


def test_batches_hold_k_sequences_of_each_of_p_subjects(tmp_path):
    subjects = np.array([2, 0, 1, 0, 2, 3, 0])
    sequences = [np.full((index + 1, 2, 2), index, np.uint8) for index in range(7)]
    recipe = Recipe(batch_subjects=3, batch_sequences=2, batch_frames=4)
    with (tmp_path / "scratch").open("w+b") as scratch:
        sampler = FrameSampler(sequences, subjects, scratch)
        frames, labels = sampler.draw_batch(recipe, np.random.default_rng(0))
    assert frames.shape == (6, 4, 2, 2) and not np.ptp(frames, axis=(1, 2, 3)).any()
    assert_array_equal(subjects[frames[:, 0, 0, 0]], labels)
    assert_array_equal(labels[::2], labels[1::2])
    assert len(set(labels)) == 3


def test_opengait_checkpoint_is_used_unchanged(checkpoint, templates):
    encoder, path = checkpoint
    method = create("gaitbase", weights=path).fit(templates[:1], SUBJECTS[:1])
    assert method.architecture_ == CHECKPOINT_ARCHITECTURE
    assert method.needs == {"opengait_silhouettes"}
    frames = np.rint(255 * np.array(templates.sets("silhouettes")))[..., 10:-10] / 255
    expected = encoder(torch.tensor(frames, dtype=torch.float32)).detach()
    assert_allclose(method.compute_embeddings(templates), expected, atol=1e-5)


def test_fine_tuning_starts_from_the_checkpoint(checkpoint, templates):
    encoder, path = checkpoint
    method = create("gaitbase", weights=path, **QUICK).fit(templates, SUBJECTS)
    original = encoder.projection.detach().numpy()
    assert 0 < abs(method.parameters_["projection"] - original).max() < 0.2 * abs(original).max()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"model": Fraction(1, 2)}, "not a PyTorch checkpoint of plain tensors"),
        ({"model": {"layer0.weight": torch.zeros(1)}}, "does not hold GaitBase"),
        (torch.zeros(1), "does not hold GaitBase"),
        (b"<html>", "not a PyTorch checkpoint"),
    ],
)
def test_other_files_are_refused(content, message, templates, tmp_path):
    path = tmp_path / "weights.pt"
    path.write_bytes(content) if isinstance(content, bytes) else torch.save(content, path)
    with pytest.raises(GaitpipeError, match=message):
        create("gaitbase", weights=path).fit(templates, SUBJECTS)


def test_divergence_is_an_error(templates):
    with pytest.raises(GaitpipeError, match="Lower learning_rate"):
        create("gaitbase", **QUICK, learning_rate=1e30).fit(templates, SUBJECTS)


def test_opengait_alignment_scales_to_the_height_and_centres_the_median_column():
    mask = np.zeros((240, 320), np.uint8)
    mask[50:178, 0:40] = 255
    expected = np.zeros((64, 64), np.uint8)
    expected[:, 22:42] = 255
    assert_array_equal(align_like_opengait(mask), expected)
    assert_array_equal(align_like_opengait(expected[:, 10:54] // 2), expected // 2)
    assert align_like_opengait(mask[:50]) is None
