"""Embedding sequences with a trained encoder, whose convolutions are rewritten for speed."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from gaitpipe.neural.network import Encoder, NormalisedConvolution
from gaitpipe.neural.recipe import Architecture
from gaitpipe.neural.weights import get_device, load_weights
from gaitpipe.neural.winograd import WinogradConvolution

FRAMES_PER_BLOCK = {"cpu": 16, "cuda": 512}
MIN_WINOGRAD_CHANNELS = 128  # With fewer, the transforms cost more than they save.


def build_frozen_encoder(architecture: Architecture, weights: Mapping[str, np.ndarray]) -> Encoder:
    """Build an encoder for inference, with batch normalisation folded into its convolutions."""
    with torch.random.fork_rng(devices=[]):
        encoder = Encoder(architecture).eval().requires_grad_(False)
    load_weights(encoder, weights)
    for name, module in list(encoder.named_modules()):
        if isinstance(module, NormalisedConvolution):
            encoder.set_submodule(name, _freeze_convolution(module))
    return encoder.to(get_device())


@torch.inference_mode()
def embed_sequence(encoder: Encoder, frames: np.ndarray) -> np.ndarray:
    """Embed uint8 frames (frames, height, width), a block at a time: shape (embedding, parts)."""
    device = encoder.projection.device
    block_count = -(-len(frames) // FRAMES_PER_BLOCK[device.type])
    maps = torch.tensor(-torch.inf, device=device)
    # TF32 would make a GPU's embeddings differ from a CPU's in the third digit.
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        for block in torch.tensor(frames, device=device).tensor_split(block_count):
            maps = torch.maximum(maps, encoder.compute_maps(block[None] / 255))
    return encoder.embed_maps(maps)[0].numpy(force=True)


def _freeze_convolution(module: NormalisedConvolution) -> nn.Module:
    fused = fuse_conv_bn_eval(module.convolution, module.norm)
    is_plain = (fused.kernel_size, fused.stride) == ((3, 3), (1, 1))
    if is_plain and fused.in_channels >= MIN_WINOGRAD_CHANNELS and get_device().type == "cpu":
        return WinogradConvolution(fused)
    return fused
