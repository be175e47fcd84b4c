"""Convolution and pooling for very few channels, on tensors of (channels, height, width, batch).

Library kernels vectorise over channels, so one or two channels leave most of the processor idle.
With the batch last, every operation below runs over long contiguous rows instead.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


def _windows(padded: Tensor, size: int, stride: int) -> Tensor:
    """A view, (channels, size, size, height, width, batch)."""
    return padded.unfold(1, size, stride).unfold(2, size, stride).permute(0, 4, 5, 1, 2, 3)


def _gather(x: Tensor, size: int, stride: int) -> Tensor:
    return _windows(F.pad(x, (0, 0, 1, 1, 1, 1)), size, stride).contiguous()


def _scatter(taps: Tensor, stride: int) -> Tensor:
    channels, size, _, height, width, batch = taps.shape
    padded = taps.new_zeros(channels, stride * height + 2, stride * width + 2, batch)
    for targets, sources in zip(_windows(padded, size, stride).unbind(1), taps.unbind(1)):
        for target, source in zip(targets.unbind(1), sources.unbind(1)):
            target += source
    return padded[:, 1:-1, 1:-1]


class _Gather(torch.autograd.Function):
    """Each position's 3 x 3 surroundings. `_Scatter` is its transpose."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        return _gather(x, 3, 1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return _scatter(gradient, 1)


class _Scatter(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, taps: Tensor, stride: int) -> Tensor:
        ctx.window = taps.shape[1], stride
        return _scatter(taps, stride).contiguous()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _gather(gradient, *ctx.window), None


class _Larger(torch.autograd.Function):
    """The larger of each pair along one axis."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, axis: int) -> Tensor:
        first, second = x.unflatten(axis, (-1, 2)).unbind(axis + 1)
        ctx.axis, ctx.shape = axis, x.shape
        ctx.first_won = torch.ge(first, second, out=x.new_empty(first.shape))
        return torch.maximum(first, second)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        result = gradient.new_empty(ctx.shape)
        first, second = result.unflatten(ctx.axis, (-1, 2)).unbind(ctx.axis + 1)
        torch.sub(gradient, torch.mul(gradient, ctx.first_won, out=first), out=second)
        return result, None


def _mix(matrix: Tensor, x: Tensor) -> Tensor:
    """`matrix` applied to the channels at every position."""
    return (matrix @ x.reshape(matrix.shape[1], -1)).view(len(matrix), *x.shape[-3:])


def _spread(x: Tensor, kernel: Tensor, stride: int) -> Tensor:
    taps = _mix(kernel.flip(2, 3).permute(0, 2, 3, 1).flatten(0, 2), x)
    return _Scatter.apply(taps.unflatten(0, (len(kernel), *kernel.shape[2:])), stride)


def convolve(x: Tensor, kernel: Tensor) -> Tensor:
    """3 x 3 with zero padding and no bias. The side with fewer channels is the one copied."""
    if kernel.shape[1] <= kernel.shape[0]:
        return _mix(kernel.flatten(1), _Gather.apply(x))
    return _spread(x, kernel, 1)


def upsample_and_convolve(x: Tensor, kernel: Tensor) -> Tensor:
    """`convolve` after nearest-neighbour doubling."""
    if kernel.shape[1] <= kernel.shape[0]:
        doubled = x[:, :, None, :, None].expand(-1, -1, 2, -1, 2, -1)
        return convolve(doubled.flatten(3, 4).flatten(1, 2), kernel)
    # The doubled input is never made: each value spreads through a 4 x 4 kernel instead.
    return _spread(x, F.avg_pool2d(F.pad(kernel, [1] * 4), 2, stride=1) * 4, 2)


def max_pool(x: Tensor) -> Tensor:
    """2 x 2. An odd last row or column is pooled by itself."""
    if x.shape[1] % 2 or x.shape[2] % 2:
        x = F.pad(x, (0, 0, 0, x.shape[2] % 2, 0, x.shape[1] % 2), value=-torch.inf)
    return _Larger.apply(_Larger.apply(x, 1), 2)
