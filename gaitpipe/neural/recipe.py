"""The sizes of a network and the hyperparameters of its training. This module needs no PyTorch."""

from collections.abc import Mapping
from typing import NamedTuple


class Architecture(NamedTuple):
    """The sizes of GaitBase. The defaults are those of the published network."""

    channels: tuple[int, ...] = (64, 128, 256, 512)
    """The output channels of each stage of residual blocks."""
    depths: tuple[int, ...] = (1, 1, 1, 1)
    """The number of blocks in each stage."""
    strides: tuple[int, ...] = (1, 2, 2, 1)
    """The stride of each stage's first block."""
    embedding_size: int = 256
    """The length of each part's embedding."""
    strip_counts: tuple[int, ...] = (16,)
    """Each entry cuts the feature map into that many horizontal parts."""
    frame_size: tuple[int, int] = (64, 44)
    """The height and width of an input frame."""


class Recipe(NamedTuple):
    """The hyperparameters of training. The defaults are those published for CASIA-B."""

    steps: int = 60_000
    batch_subjects: int = 8
    batch_sequences: int = 16
    """Sequences for each subject of a batch."""
    batch_frames: int = 30
    """Frames drawn from each sequence, in no order."""
    learning_rate: float = 0.1
    decay_points: tuple[float, ...] = (1 / 3, 2 / 3, 5 / 6)
    """The fractions of `steps` at which the learning rate is divided by ten."""
    weight_decay: float = 5e-4
    augmentations: Mapping[str, float] = {"rotate": 0.3, "erase": 0.3}
    """The probability of each augmentation, for each sequence."""
    seed: int = 0
