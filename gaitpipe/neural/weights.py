"""A network's weights as NumPy arrays, which are stored without pickles, and where it runs."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn

type Weights = dict[str, np.ndarray]


def get_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def export_weights(module: nn.Module) -> Weights:
    return {name: tensor.numpy(force=True).copy() for name, tensor in module.state_dict().items()}


def load_weights(module: nn.Module, weights: Mapping[str, np.ndarray]) -> None:
    module.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
