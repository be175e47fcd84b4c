"""Random corruptions of a batch."""

import functools
from statistics import NormalDist

import torch
from torch import Tensor
from torch.nn import functional as F

_BANK_SIZE = 1 << 22


@functools.cache
def _bank(dtype: torch.dtype, dropout: float | None) -> Tensor:
    values = torch.randn(_BANK_SIZE, generator=torch.Generator().manual_seed(0))
    return _shaped(values, dropout).to(dtype)


def _shaped(normal: Tensor, dropout: float | None) -> Tensor:
    return normal if dropout is None else (normal > NormalDist().inv_cdf(dropout)) / (1 - dropout)


def _draw(like: Tensor, dropout: float | None) -> Tensor:
    if like.device.type != "cpu" or like.numel() > _BANK_SIZE // 2:
        return _shaped(torch.randn_like(like), dropout).to(like.dtype)
    # On a CPU, fresh numbers cost as much as a layer. A random window of stored ones is free.
    start = int(torch.randint(_BANK_SIZE - like.numel(), ()))
    return _bank(like.dtype, dropout)[start : start + like.numel()].view(like.shape)


def gaussian(like: Tensor) -> Tensor:
    return _draw(like, None)


def add_noise(x: Tensor, deviation: float) -> Tensor:
    return x.add(gaussian(x), alpha=deviation) if deviation else x


def drop(x: Tensor, share: float) -> Tensor:
    return x * _draw(x, share) if share else x


def uniform(like: Tensor, *shape: int) -> Tensor:
    """Values in -1..1, with `shape` for each sample of the batch."""
    return torch.rand(len(like), *shape, device=like.device) * 2 - 1


def warp(images: Tensor, strength: float) -> Tensor:
    """A random turn, shear, zoom and shift of each image, (n, channels, height, width)."""
    if not strength:
        return images
    linear = torch.eye(2, device=images.device) + strength * uniform(images, 2, 2)
    return resample(images, linear, 0.7 * strength * uniform(images, 2))


def resample(images: Tensor, linear: Tensor, shift: Tensor) -> Tensor:
    """Each image read at `linear @ (x, y) + shift`, where the image spans -1..1."""
    count, _, height, width = images.shape
    edges = [1 - 1 / side for side in (width, height)]
    xs, ys = (
        torch.linspace(-edge, edge, side, device=images.device)
        for edge, side in zip(edges, (width, height))
    )
    points = torch.stack([xs.repeat(height), ys.repeat_interleave(width)], dim=1)
    points = F.pad(points, (0, 1), value=1)  # (pixels, 3)
    with torch.autocast("cuda" if images.is_cuda else "cpu", enabled=False):
        # One product for the whole batch: (n, 6) by (6, pixels x 2).
        basis = torch.kron(torch.eye(2, device=images.device), points.T.contiguous())
        basis = basis.view(6, 2, -1).transpose(1, 2).flatten(1)
        grid = torch.cat([linear, shift[..., None]], dim=2).view(count, 6) @ basis
        bounds = torch.stack([xs[-1], ys[-1]]).repeat(height * width)  # MPS lacks border padding
        grid = grid.clamp_(-bounds, bounds).view(count, height, width, 2)
        return F.grid_sample(images.contiguous(), grid, align_corners=False)
