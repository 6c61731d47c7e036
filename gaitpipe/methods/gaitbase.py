"""GaitBase, the deep model. PyTorch is imported only to fit and to embed."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from gaitpipe.errors import GaitpipeError, UnsupportedDataError
from gaitpipe.features.templates import Templates
from gaitpipe.io.files import make_private_directory
from gaitpipe.methods.base import Method
from gaitpipe.neural.batches import FrameSampler
from gaitpipe.neural.recipe import Architecture, Recipe
from gaitpipe.silhouettes.precomputed import resize_images

PRESETS = {
    "full": (Architecture(), Recipe()),
    "small": (
        Architecture(
            (16, 32, 32, 64), strides=(1, 2, 1, 1), embedding_size=64, frame_size=(32, 22)
        ),
        Recipe(steps=800, batch_sequences=4, batch_frames=8, decay_points=(0.7, 0.9)),
    ),
}
FINE_TUNING_LEARNING_RATE = 0.001
MAX_LOSS_POINTS = 100
TEMPLATES_PER_BLOCK = 32

Augmentation = Literal["rotate", "erase", "flip", "perspective"]
BatchSize = Annotated[int, Field(ge=2, le=1024)]


@dataclass(kw_only=True, eq=False)
class GaitBase(Method):
    """The mean Euclidean distance between a ResNet's embeddings of 16 horizontal parts."""

    distance = "parts"
    diagnostic_names = default_diagnostics = ("loss",)

    preset: Literal["auto", "small", "full"] = "auto"
    """`full` is the published network and recipe, and `small` trains on a CPU. `auto` is `full`
    with a GPU and `small` without. With `weights`, it sets only the batch and the schedule."""
    weights: Path | None = None
    """A checkpoint that OpenGait trained. It is used unchanged, unless `steps` is given."""
    strides: tuple[PositiveInt, ...] = Architecture().strides
    """The stride of each stage of `weights`, which a checkpoint does not record."""
    steps: Annotated[int, Field(ge=1, le=10**7)] | None = None
    """Training steps; by default the preset's."""
    learning_rate: PositiveFloat | None = None
    """The first learning rate; by default the preset's, or 0.001 when fine-tuning `weights`."""
    batch_subjects: BatchSize | None = None
    """P, the subjects in a batch; by default the preset's."""
    batch_sequences: BatchSize | None = None
    """K, the sequences of each subject in a batch; by default the preset's."""
    augmentations: dict[Augmentation, Annotated[float, Field(ge=0, le=1)]] | None = None
    """The probability of each augmentation; by default the preset's."""
    seed: NonNegativeInt = 0
    """The seed of the initial weights, the batches and the augmentations."""

    @property
    def needs(self) -> frozenset[str]:  # type: ignore[override]
        return frozenset({"opengait_silhouettes" if self.weights else "silhouettes"})

    def get_resources(self) -> dict[str, int]:
        _require_deep_extra()
        if self.preset == "small" or (self.weights and not self.steps):
            return {"threads": 4, "mem_mb": 4000, "runtime": 240}
        return {"threads": 4, "mem_mb": 8000, "runtime": 720, "gpu": 1}

    def learn(self, templates: Templates, subjects: np.ndarray) -> None:
        _require_deep_extra()
        from gaitpipe.neural.opengait import read_opengait_checkpoint
        from gaitpipe.neural.weights import get_device

        default = "full" if get_device().type == "cuda" else "small"
        self.architecture_, recipe = PRESETS[default if self.preset == "auto" else self.preset]
        self.parameters_: dict[str, np.ndarray] = {}
        self.losses_ = np.zeros((0, 2), np.float32)
        if self.weights:
            self.architecture_, self.parameters_ = read_opengait_checkpoint(
                self.weights, self.strides
            )
            recipe = recipe._replace(learning_rate=FINE_TUNING_LEARNING_RATE)
        if self.steps or not self.weights:
            overrides = self.get_params(deep=False).items()
            given = {
                k: value for k, value in overrides if k in Recipe._fields and value is not None
            }
            self._train(templates, subjects, recipe._replace(**given))

    def embed(self, templates: Templates) -> np.ndarray:
        """Embed all frames of each template: shape (n, embedding, parts)."""
        _require_deep_extra()
        from gaitpipe.neural.inference import build_frozen_encoder, embed_sequence

        encoder = build_frozen_encoder(self.architecture_, self.parameters_)
        return np.stack(
            [embed_sequence(encoder, frames) for frames in self._read_frames(templates)]
        )

    def compute_diagnostics(self, probes: Templates, matches: Templates) -> dict[str, Any]:
        if not len(self.losses_):
            return {}
        rows = np.column_stack([np.arange(1, len(self.losses_) + 1), self.losses_])
        blocks = np.array_split(rows, min(len(rows), MAX_LOSS_POINTS))
        return {"loss": np.array([block.mean(axis=0) for block in blocks])}

    def _train(self, templates: Templates, subjects: np.ndarray, recipe: Recipe) -> None:
        from gaitpipe.neural.training import train_encoder

        names, subject_indices = np.unique(subjects, return_inverse=True)
        if len(names) < 2:
            raise UnsupportedDataError("it needs at least two training subjects, and has 1")
        # The system's temporary directory may be in memory, so a study's cache is preferred.
        directory = self.checkpoint_path and self.checkpoint_path.parent
        if directory:
            make_private_directory(directory)
        with TemporaryFile(dir=directory) as scratch:
            sampler = FrameSampler(self._read_frames(templates), subject_indices, scratch)
            self.parameters_, self.losses_ = train_encoder(
                self.architecture_, recipe, sampler, self.parameters_, self.checkpoint_path
            )

    def _read_frames(self, templates: Templates) -> Iterator[np.ndarray]:
        """Yield each template's uint8 frames, scaled and cropped to the network's size."""
        [feature], (height, width) = self.needs, self.architecture_.frame_size
        for block in templates.split_blocks(TEMPLATES_PER_BLOCK):
            for frames in block.sets(feature):
                scaled_width = 2 * round(frames.shape[2] * height / frames.shape[1] / 2)
                scaled = resize_images(
                    np.rint(255 * frames).astype(np.uint8), (height, scaled_width)
                )
                padded = np.pad(scaled, [(0, 0), (0, 0), (width // 2, width // 2)])
                yield padded[:, :, scaled_width // 2 : scaled_width // 2 + width]


def _require_deep_extra() -> None:
    if missing := [name for name in ("torch", "cv2") if not find_spec(name)]:
        raise GaitpipeError(
            f'gaitbase needs {missing[0]}. Run `pip install ".[deep]"` in gaitpipe\'s directory.'
        )
