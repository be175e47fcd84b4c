from dataclasses import dataclass

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from ..neural.autoencoder import Autoencoder
from ..neural.noise import gaussian
from ..neural.trained import QUICK


class ConvNetwork(nn.Module):
    """Table 1 of the paper. The shapes are MNIST's."""

    def __init__(self, channels: int, filters: int, code_filters: int) -> None:
        super().__init__()
        widths = [channels, filters, code_filters, code_filters, filters, channels]
        self.layers = nn.ModuleList(
            nn.Conv2d(a, b, 3, padding=1) for a, b in zip(widths, widths[1:])
        )
        # With so few filters, one that starts below ReLU's threshold would never recover.
        with torch.no_grad():
            self.layers[1].bias.fill_(0.3)
            self.layers[2].bias.fill_(0.3)
            self.layers[2].weight.clamp_(min=0)
        self.to(memory_format=torch.channels_last)

    def encode(self, x: Tensor) -> Tensor:
        x = x.contiguous(memory_format=torch.channels_last)
        # ReLU after pooling gives the same values as before it, for a quarter of the work.
        x = F.max_pool2d(self.layers[0](x), 2, ceil_mode=True).relu()  # (n, 16, 14, 14)
        return F.max_pool2d(self.layers[1](x), 2, ceil_mode=True).relu()  # (n, 2, 7, 7)

    def decode(self, code: Tensor, like: Tensor) -> Tensor:
        x = self.layers[2](code).relu()  # (n, 2, 7, 7)
        x = _upsample_and_convolve(x, self.layers[3]).relu()  # (n, 16, 14, 14)
        x = _upsample_and_convolve(x, self.layers[4])  # (n, 1, 28, 28), logits
        return x[..., : like.shape[2], : like.shape[3]]


def _upsample_and_convolve(x: Tensor, layer: nn.Module) -> Tensor:
    """`layer` after nearest-neighbour doubling, without ever making the doubled input."""
    kernel = F.avg_pool2d(F.pad(layer.weight, [1] * 4), 2, stride=1) * 4
    return F.conv_transpose2d(x, kernel.flip(2, 3).transpose(0, 1), layer.bias, stride=2, padding=1)


@dataclass
class CAE(Autoencoder):
    """The convolutional autoencoder of Chen and Huang (2019).

    `code_noise` is relative to each code filter's own spread, and makes the codes smooth.
    """

    batch_size: PositiveInt = 64
    learning_rate: PositiveFloat = 1e-2
    filters: PositiveInt = 16
    code_filters: PositiveInt = 2
    code_noise: NonNegativeFloat = 0.7

    usual_steps = 2000
    budgets = {
        "quick": QUICK,
        "paper": {"epochs": 50, "batch_size": 256, "optimizer": "sgd", "learning_rate": 0.05},
    }

    def build(self, sample: Tensor) -> nn.Module:
        return ConvNetwork(sample.shape[1], self.filters, self.code_filters)

    def loss(self, x: Tensor) -> Tensor:
        code = self.encode(x)
        spread = (code.float().var((0, 2, 3), correction=0, keepdim=True) + 1e-8).sqrt()
        logits = self.network_.decode(code + self.code_noise * spread * gaussian(code), x)
        return F.binary_cross_entropy_with_logits(logits.float(), x)

    def reconstruct(self, x: Tensor) -> Tensor:
        return self.network_.decode(self.encode(x), x).sigmoid()
