"""Reading a checkpoint of GaitBase that OpenGait wrote."""

import pickle
import re
from pathlib import Path

import torch

from gaitpipe.errors import GaitpipeError
from gaitpipe.neural.network import Encoder
from gaitpipe.neural.recipe import Architecture
from gaitpipe.neural.weights import Weights, export_weights

# Substitutions, in order, from the names in OpenGait's state dictionary to those of `Encoder`.
_RENAMES = {
    r"^module\.": "",
    r"^Backbone\.forward_block\.": "",
    r"^conv1\.conv\.": "stem.convolution.",
    r"^bn1\.": "stem.norm.",
    r"^layer(\d)\.": lambda match: f"stages.{int(match[1]) - 1}.",
    r"\.conv1\.": ".first.convolution.",
    r"\.bn1\.": ".first.norm.",
    r"\.conv2\.": ".second.convolution.",
    r"\.bn2\.": ".second.norm.",
    r"\.downsample\.0\.": ".shortcut.convolution.",
    r"\.downsample\.1\.": ".shortcut.norm.",
    r"^FCs\.fc_bin$": "projection",
}
_STRIP_COUNTS = {31: (16, 8, 4, 2, 1)}  # By the number of parts. Any other number is one level.


def read_opengait_checkpoint(path: Path, strides: tuple[int, ...]) -> tuple[Architecture, Weights]:
    """Read the encoder's weights and infer its sizes, without running code from the file.

    A checkpoint does not record `strides`. The classifier and the optimiser's state are ignored.
    """
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError, RuntimeError, EOFError, LookupError, ValueError, OSError:
        raise GaitpipeError(
            f"{path} is missing, truncated or not a PyTorch checkpoint of plain tensors. "
            "Check the path, or obtain the file again."
        ) from None
    try:
        state = {
            _rename(name): tensor
            for name, tensor in content.get("model", content).items()
            if "BNNecks." not in name
        }
        architecture = _infer_architecture(state, strides)
        encoder = Encoder(architecture)
        encoder.load_state_dict(state)
        encoder.eval()(torch.zeros(1, 1, *architecture.frame_size))
    except AttributeError, LookupError, RuntimeError, TypeError, ValueError:
        raise GaitpipeError(
            f"{path} does not hold GaitBase with strides {list(strides)}. Only OpenGait's model "
            "Baseline with the backbone ResNet9, on silhouettes of 64 × 44, can be loaded."
        ) from None
    return architecture, export_weights(encoder)


def _rename(name: str) -> str:
    for pattern, replacement in _RENAMES.items():
        name = re.sub(pattern, replacement, name)  # type: ignore[call-overload]
    return name


def _infer_architecture(state: dict[str, torch.Tensor], strides: tuple[int, ...]) -> Architecture:
    stages = [
        [
            tensor
            for name, tensor in state.items()
            if re.match(rf"stages\.{stage}\..*first\.conv", name)
        ]
        for stage in range(len(strides))
    ]
    part_count, _, embedding_size = state["projection"].shape
    return Architecture(
        channels=tuple(len(kernels[0]) for kernels in stages),
        depths=tuple(map(len, stages)),
        strides=strides,
        embedding_size=embedding_size,
        strip_counts=_STRIP_COUNTS.get(part_count, (part_count,)),
    )
