"""Winograd's convolution F(4 × 4, 3 × 3), which PyTorch lacks on CPUs.

A 4 × 4 tile of the output is Aᵀ[(G g Gᵀ) ⊙ (Bᵀ d B)]A, for a kernel g and a 6 × 6 tile d of the
input (Lavin and Gray, CVPR 2016). That takes 36 multiplications instead of 144.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

TILE, WINDOW = 4, 6
_POINTS = [0, 1, -1, 2, -0.5]  # With infinity, these interpolation points keep rounding small.


def _make_evaluation_matrix(coefficient_count: int) -> np.ndarray:
    """Make the matrix that evaluates a polynomial at `_POINTS` and at infinity."""
    finite = np.vander(_POINTS, coefficient_count, increasing=True)
    return np.vstack([finite, np.eye(coefficient_count)[-1]])


# Toom–Cook multiplication, transposed. Each Kronecker product transforms rows and columns at once.
_INPUT, _KERNEL, _OUTPUT = (
    torch.tensor(np.kron(matrix, matrix), dtype=torch.float32)
    for matrix in (
        np.linalg.inv(_make_evaluation_matrix(WINDOW)).T,
        _make_evaluation_matrix(3),
        _make_evaluation_matrix(TILE).T,
    )
)


class WinogradConvolution(nn.Module):
    """Replaces, for inference, a 3 × 3 convolution that has a bias, stride 1 and padding 1."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        kernels = convolution.weight.detach().permute(2, 3, 1, 0).flatten(0, 1)
        self.kernels, self.bias = torch.tensordot(_KERNEL, kernels, 1), convolution.bias

    def forward(self, maps: Tensor) -> Tensor:
        count, channels, height, width = maps.shape
        padding = 0, 0, 1, 1 + -width % TILE, 1, 1 + -height % TILE
        padded = functional.pad(maps.permute(0, 2, 3, 1), padding)
        windows = padded.unfold(1, WINDOW, TILE).unfold(2, WINDOW, TILE).permute(4, 5, 0, 1, 2, 3)
        rows, columns = windows.shape[3:5]
        transformed = (_INPUT @ windows.reshape(WINDOW**2, -1)).view(WINDOW**2, -1, channels)
        tiles = _OUTPUT @ (transformed @ self.kernels).flatten(1)
        tiles = tiles.view(TILE, TILE, count, rows, columns, -1).permute(2, 3, 0, 4, 1, 5)
        outputs = tiles.reshape(count, rows * TILE, columns * TILE, -1)[:, :height, :width]
        return (outputs + self.bias).permute(0, 3, 1, 2)
