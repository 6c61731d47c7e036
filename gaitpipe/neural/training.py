"""Training GaitBase: seeded, resumable, and with mixed precision on a GPU."""

import time
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.sgd import sgd
from tqdm import tqdm

from gaitpipe.errors import GaitpipeError
from gaitpipe.neural.augmentation import augment_frames, draw_augmentations
from gaitpipe.neural.batches import FrameSampler
from gaitpipe.neural.checkpoints import read_checkpoint, write_checkpoint
from gaitpipe.neural.losses import compute_classification_loss, compute_triplet_loss
from gaitpipe.neural.network import Classifier, Encoder
from gaitpipe.neural.recipe import Architecture, Recipe
from gaitpipe.neural.weights import Weights, export_weights, get_device, load_weights

CHECKPOINT_INTERVAL_SECONDS = 30
MOMENTUM = 0.9
# Compiling for a GPU has a fixed cost, which a short run does not repay.
MIN_COMPILED_STEPS = 2000


class Trainer(nn.Module):
    """The networks and their momenta. Its `state_dict` is all that a run needs to resume.

    A step's batch depends only on the seed and the step's number, so no generator is stored.
    """

    step_count: Tensor
    losses: Tensor
    """Shape (steps, 2): the triplet loss and the classification loss of each step."""

    def __init__(self, architecture: Architecture, recipe: Recipe, sampler: FrameSampler) -> None:
        super().__init__()
        self.recipe = recipe._replace(
            batch_subjects=min(recipe.batch_subjects, sampler.subject_count)
        )
        self.sampler, self.device = sampler, get_device()
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(recipe.seed)
            self.encoder = Encoder(architecture)
            self.classifier = Classifier(architecture, sampler.subject_count)
        self.register_buffer("step_count", torch.tensor(0))
        self.register_buffer("losses", torch.zeros(recipe.steps, 2))
        self.to(self.device)
        self.momenta = [torch.zeros_like(parameter) for parameter in self.parameters()]
        for index, momentum in enumerate(self.momenta):
            self.register_buffer(f"momentum_{index}", momentum)
        # Unlike float16, bfloat16 needs no loss scaling.
        self.mixed_precision = self.device.type == "cuda" and torch.cuda.is_bf16_supported(False)
        if self.device.type == "cuda" and recipe.steps >= MIN_COMPILED_STEPS:
            self.encoder.compile(dynamic=False)

    def run_step(self, step: int) -> None:
        """Draw the step's batch and update the weights, without waiting for a GPU."""
        recipe = self.recipe
        random = np.random.default_rng([recipe.seed, step])
        batch = self.sampler.draw_batch(recipe, random)
        changes = draw_augmentations(batch[0].shape, recipe.augmentations, random)
        frames, subjects, homographies, erased = map(self._send_to_device, (*batch, *changes))
        frames = augment_frames(frames / 255, homographies, erased)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.mixed_precision):
            embeddings = self.encoder(frames)
        triplet_loss = compute_triplet_loss(embeddings, recipe.batch_subjects)
        cosines = self.classifier(embeddings.float())
        losses = torch.stack([triplet_loss, compute_classification_loss(cosines, subjects)])

        decay_count = sum(step >= round(point * recipe.steps) for point in recipe.decay_points)
        self.zero_grad()
        losses.sum().backward()
        parameters: list[Any] = list(self.parameters())
        # Unlike the class SGD, the function does not import the compiler, which takes seconds.
        with torch.no_grad():
            sgd(
                parameters,
                [parameter.grad for parameter in parameters],
                [*self.momenta],
                lr=recipe.learning_rate * 0.1**decay_count,
                momentum=MOMENTUM,
                weight_decay=recipe.weight_decay,
                dampening=0,
                nesterov=False,
                maximize=False,
            )
        self.losses[step] = losses.detach()
        self.step_count += 1

    def _send_to_device(self, array: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(array)
        if self.device.type == "cpu":
            return tensor
        return tensor.pin_memory().to(self.device, non_blocking=True)


def train_encoder(
    architecture: Architecture,
    recipe: Recipe,
    sampler: FrameSampler,
    initial_weights: Mapping[str, np.ndarray] | None = None,
    checkpoint_path: Path | None = None,
) -> tuple[Weights, np.ndarray]:
    """Train an encoder, from `initial_weights` if given, resuming from any checkpoint.

    Returns
    -------
    weights : dict of ndarray
    losses : ndarray, shape (steps, 2)
        The triplet loss and the classification loss of each step.
    """
    trainer, checksum = Trainer(architecture, recipe, sampler), sampler.checksum
    if initial_weights:
        load_weights(trainer.encoder, initial_weights)
        for array in initial_weights.values():
            checksum = zlib.crc32(array.tobytes(), checksum)
    key = repr((architecture, recipe, checksum))
    if checkpoint_path and (state := read_checkpoint(checkpoint_path, key)):
        load_weights(trainer, state)

    start, checkpoint_time = int(trainer.step_count), time.monotonic()
    steps = range(start, recipe.steps)
    for step in tqdm(steps, "Training", recipe.steps, initial=start, unit="step", disable=None):
        trainer.run_step(step)
        if time.monotonic() - checkpoint_time >= CHECKPOINT_INTERVAL_SECONDS or step == steps[-1]:
            if not trainer.losses.isfinite().all():
                raise GaitpipeError(
                    f"training diverged by step {step + 1:,}. "
                    f"Lower learning_rate from {recipe.learning_rate}."
                )
            if checkpoint_path:
                write_checkpoint(checkpoint_path, key, export_weights(trainer))
            checkpoint_time = time.monotonic()
    return export_weights(trainer.encoder), trainer.losses.numpy(force=True)
