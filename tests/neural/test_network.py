from itertools import product

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.ndimage import rotate
from scipy.special import log_softmax

from gaitpipe.neural.augmentation import augment_frames, draw_augmentations
from gaitpipe.neural.inference import build_frozen_encoder, embed_sequence
from gaitpipe.neural.losses import compute_classification_loss, compute_triplet_loss
from gaitpipe.neural.network import Classifier, Encoder
from gaitpipe.neural.recipe import Architecture
from gaitpipe.neural.weights import export_weights
from gaitpipe.neural.winograd import WinogradConvolution

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def seed_torch():
    torch.manual_seed(0)


def test_published_network_has_nine_convolutions_and_sixteen_parts():
    encoder = Encoder(Architecture())
    kernels = [tensor for tensor in encoder.parameters() if tensor.shape[2:] == (3, 3)]
    assert [len(kernel) for kernel in kernels] == [64, 64, 64, 128, 128, 256, 256, 512, 512]
    assert encoder(torch.rand(1, 2, 64, 44)).shape == (1, 256, 16)


def test_parts_are_projections_of_each_strips_mean_plus_maximum():
    encoder = Encoder(Architecture((4, 4, 4, 6), embedding_size=3, strip_counts=(4, 1)))
    maps = torch.rand(1, 16, 11, 6)
    strips = [*maps[0].split(4), maps[0]]
    expected = [
        (strip.mean(dim=(0, 1)) + strip.amax(dim=(0, 1))) @ projection
        for strip, projection in zip(strips, encoder.projection, strict=True)
    ]
    torch.testing.assert_close(encoder.embed_maps(maps)[0].T, torch.stack(expected))


@pytest.mark.parametrize("size", [(16, 11), (4, 4), (1, 9)])
def test_winograd_convolution_equals_the_direct_one(size):
    convolution, maps = torch.nn.Conv2d(7, 5, 3, padding=1), torch.randn(3, 7, *size)
    torch.testing.assert_close(WinogradConvolution(convolution)(maps), convolution(maps))


def test_frozen_encoder_equals_the_eager_one_in_any_frame_order():
    architecture = Architecture((8, 16, 128, 128), (1, 2, 1, 1), embedding_size=8)
    encoder = Encoder(architecture)
    frames = np.random.default_rng(0).integers(256, size=(19, 64, 44), dtype=np.uint8)
    encoder(torch.rand(1, 4, 64, 44))  # This moves the statistics of batch normalisation.
    expected = encoder.eval()(torch.tensor(frames)[None] / 255)[0].detach()
    frozen = build_frozen_encoder(architecture, export_weights(encoder))
    assert_allclose(embed_sequence(frozen, frames[::-1].copy()), expected, atol=1e-5)


def test_triplet_loss_equals_a_loop_over_triplets():
    embeddings, subjects = 0.2 * torch.randn(12, 5, 2), np.repeat(range(4), 3)
    part_losses = []
    for vectors in embeddings.permute(2, 0, 1).numpy():
        distances = np.linalg.norm(vectors[:, None] - vectors, axis=-1)
        hinges = [
            distances[anchor, positive] - distances[anchor, negative] + 0.2
            for anchor, positive, negative in product(range(12), repeat=3)
            if subjects[anchor] == subjects[positive] != subjects[negative]
        ]
        part_losses.append(np.mean([hinge for hinge in hinges if hinge > 0]))
    loss = compute_triplet_loss(embeddings.requires_grad_(), 4)
    assert loss.item() == pytest.approx(np.mean(part_losses), abs=1e-4)
    loss.backward()
    assert embeddings.grad.isfinite().all()


def test_classification_loss_equals_smoothed_cross_entropy_of_scaled_cosines():
    classifier = Classifier(Architecture(embedding_size=5, strip_counts=(2,)), 3)
    embeddings, subjects = torch.randn(6, 5, 2), np.array([0, 1, 2, 2, 1, 0])
    standardised = (embeddings - embeddings.mean(0)) / (embeddings.var(0, False) + 1e-5).sqrt()
    features = (standardised * classifier.norm.weight.view(5, 2)).detach().numpy()
    targets, part_losses = 0.9 * np.eye(3)[subjects] + 0.1 / 3, []
    for vectors, weights in zip(features.T, classifier.weights.detach().numpy(), strict=True):
        lengths = np.outer(np.linalg.norm(vectors, axis=0), np.linalg.norm(weights, axis=0))
        logits = 16 * vectors.T @ weights / lengths
        part_losses.append(-(targets * log_softmax(logits, axis=1)).sum(axis=1).mean())
    loss = compute_classification_loss(classifier(embeddings), torch.tensor(subjects))
    assert loss.item() == pytest.approx(np.mean(part_losses), abs=1e-5)


def apply_augmentations(image, probabilities):
    frames = torch.tensor(image, dtype=torch.float32).expand(1, 2, -1, -1)
    changes = draw_augmentations(frames.shape, probabilities, np.random.default_rng(3))
    first, second = augment_frames(frames, *map(torch.tensor, changes))[0].numpy()
    assert_allclose(first, second)
    return first


def test_each_augmentation_makes_its_own_change():
    image = np.zeros((64, 44))
    image[8:56, 10:25] = 1
    assert_allclose(apply_augmentations(image, {}), image, atol=1e-4)
    assert_allclose(apply_augmentations(image, {"flip": 1}), image[:, ::-1], atol=1e-4)
    assert 0.78 < apply_augmentations(np.ones((64, 44)), {"erase": 1}).mean() < 0.96
    assert apply_augmentations(image, {"perspective": 1}).sum() > 1.05 * image.sum()

    rotated = apply_augmentations(image, {"rotate": 1})
    angles = np.arange(-10, 10, 0.05)
    errors = [abs(rotate(image, angle, reshape=False, order=1) - rotated).max() for angle in angles]
    assert min(errors) < 0.02 and abs(rotated - image).max() > 0.5
