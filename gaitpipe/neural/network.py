"""GaitBase (Fan and others, CVPR 2023): a ResNet on each frame, pooled over time and in strips."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gaitpipe.neural.recipe import Architecture


class NormalisedConvolution(nn.Sequential):
    """A convolution without bias, followed by batch normalisation."""

    def __init__(self, inputs: int, outputs: int, kernel_size: int, stride: int = 1) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(
            inputs, outputs, kernel_size, stride, kernel_size // 2, bias=False
        )
        self.norm = nn.BatchNorm2d(outputs)
        nn.init.xavier_uniform_(self.convolution.weight)
        nn.init.normal_(self.norm.weight, 1, 0.02)


class ResidualBlock(nn.Module):
    """ResNet's basic block."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first = NormalisedConvolution(inputs, outputs, 3, stride)
        self.second = NormalisedConvolution(outputs, outputs, 3)
        self.stride, keeps_shape = stride, stride == 1 and inputs == outputs
        self.shortcut = nn.Identity() if keeps_shape else NormalisedConvolution(inputs, outputs, 1)

    def forward(self, maps: Tensor) -> Tensor:
        # On a CPU, PyTorch 2.16 crashes in the gradient of a narrow, strided 1 × 1 convolution.
        shortcut = self.shortcut(maps[..., :: self.stride, :: self.stride])
        return self.second(self.first(maps).relu_()).add_(shortcut).relu_()


class Encoder(nn.Module):
    """Maps sequences of frames to an embedding for each horizontal part."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.strip_counts = architecture.strip_counts
        inputs = architecture.channels[0]
        self.stem = NormalisedConvolution(1, inputs, 3)
        self.stages = nn.Sequential()
        for outputs, depth, stride in zip(
            architecture.channels, architecture.depths, architecture.strides, strict=True
        ):
            blocks = [ResidualBlock(outputs, outputs, 1) for _ in range(depth - 1)]
            self.stages.append(nn.Sequential(ResidualBlock(inputs, outputs, stride), *blocks))
            inputs = outputs
        self.projection = _make_part_weights(architecture, inputs, architecture.embedding_size)
        self.to(memory_format=torch.channels_last)

    def forward(self, frames: Tensor) -> Tensor:
        """Embed frames (n, frames, height, width) from 0 to 1: shape (n, embedding, parts)."""
        return self.embed_maps(self.compute_maps(frames))

    def compute_maps(self, frames: Tensor) -> Tensor:
        """Compute each feature's maximum over time: shape (n, rows, columns, channels)."""
        images = frames.flatten(0, 1)[..., None].permute(0, 3, 1, 2)  # In channels-last layout.
        maps = self.stages(self.stem(images).relu_())
        return maps.permute(0, 2, 3, 1).unflatten(0, frames.shape[:2]).max(dim=1).values

    def embed_maps(self, maps: Tensor) -> Tensor:
        """Pool each strip by its mean plus its maximum, and project it with its own weights."""
        strips = [maps.flatten(1, 2).unflatten(1, (count, -1)) for count in self.strip_counts]
        parts = torch.cat([strip.mean(dim=2) + strip.max(dim=2).values for strip in strips], dim=1)
        return torch.einsum("npc,pce->nep", parts, self.projection)


class Classifier(nn.Module):
    """A BNNeck for each part: batch normalisation, then the cosine with each subject's weights."""

    def __init__(self, architecture: Architecture, subject_count: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(architecture.embedding_size * sum(architecture.strip_counts))
        self.weights = _make_part_weights(architecture, architecture.embedding_size, subject_count)
        nn.init.normal_(self.norm.weight, 1, 0.02)

    def forward(self, embeddings: Tensor) -> Tensor:
        """Compute cosines (n, subjects, parts) from embeddings (n, embedding, parts)."""
        normalised = self.norm(embeddings.flatten(1)).view(embeddings.shape)
        directions, weights = (functional.normalize(x, dim=1) for x in (normalised, self.weights))
        return torch.einsum("nep,pes->nsp", directions, weights)


def _make_part_weights(architecture: Architecture, inputs: int, outputs: int) -> nn.Parameter:
    shape = sum(architecture.strip_counts), inputs, outputs
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(shape)))
