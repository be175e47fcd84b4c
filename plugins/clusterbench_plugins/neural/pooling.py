"""Averaging a feature map over a grid of overlapping regions, as one matrix product."""

import functools

import torch
from torch import Tensor


@functools.cache
def pooling_weights(height: int, width: int, grid: int) -> Tensor:
    """(grid x grid, height x width). Each position is shared between its nearest regions."""

    def along(side: int) -> Tensor:
        positions = ((torch.arange(side) + 0.5) / side * grid - 0.5).clamp(0, grid - 1)
        weights = (1 - (positions - torch.arange(grid)[:, None]).abs()).clamp(min=1e-6)
        return weights / weights.sum(dim=1, keepdim=True)

    return torch.kron(along(height), along(width))
