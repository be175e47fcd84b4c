from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from ..neural.augment import recolour
from ..neural.autoencoder import PLAIN_TRAINING, Share
from ..neural.batch_last import convolve, max_pool, upsample_and_convolve
from ..neural.contrast import contrastive_loss
from ..neural.noise import gaussian, warp
from ..neural.whitening import WhitenedAutoencoder


class _RevivingReLU(torch.autograd.Function):
    """ReLU, but a unit that is off still hears when it is wanted on, so no filter dies for good."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        ctx.is_on = x > 0
        return x.relu()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return torch.where(ctx.is_on, gradient, gradient.clamp(max=0))


class ConvNetwork(nn.Module):
    """Table 1 of the paper. The shapes are MNIST's, with the batch last."""

    layers: Any

    def __init__(self, channels: int, filters: int, code_filters: int, revive: bool) -> None:
        super().__init__()
        self.revive = revive
        widths = [channels, filters, code_filters, code_filters, filters, channels]
        self.layers = nn.ModuleList(nn.Conv2d(a, b, 3, padding=1) for a, b in pairwise(widths))
        # With so few filters, each must start above ReLU's threshold.
        with torch.no_grad():
            self.layers[1].bias.fill_(0.3)
            self.layers[2].bias.fill_(0.3)
            self.layers[2].weight.clamp_(min=0)

    def encode(self, x: Tensor) -> Tensor:
        # The bias and ReLU give the same values after pooling as before, for a quarter of the work.
        x = self._biased(0, max_pool(convolve(x, self._kernel(0)))).relu_()  # (16, 14, 14, n)
        return self._narrow_relu(
            self._biased(1, max_pool(convolve(x, self._kernel(1))))
        )  # (2, 7, 7, n)

    def decode(self, code: Tensor, like: Tensor) -> Tensor:
        x = self._narrow_relu(self._biased(2, convolve(code, self._kernel(2))))  # (2, 7, 7, n)
        x = self._biased(3, upsample_and_convolve(x, self._kernel(3))).relu_()  # (16, 14, 14, n)
        x = self._biased(4, upsample_and_convolve(x, self._kernel(4)))  # (1, 28, 28, n), logits
        return x[:, : like.shape[1], : like.shape[2]].float()

    def _narrow_relu(self, x: Tensor) -> Tensor:
        return _RevivingReLU.apply(x) if self.training and self.revive else x.relu()

    def _kernel(self, layer: int) -> Tensor:
        return self.layers[layer].weight

    def _biased(self, layer: int, x: Tensor) -> Tensor:
        return x + self.layers[layer].bias.to(x.dtype).view(-1, 1, 1, 1)


@dataclass
class CAE(WhitenedAutoencoder):
    """The convolutional autoencoder of Chen and Huang (2019).

    `code_noise` is relative to each code filter's own spread, and makes the codes smooth. With
    `revive`, a ReLU that is off still passes the gradients that would turn it on. With a
    `contrast_weight`, each code must also pick out that of a copy of its image, recoloured and
    under a random warp of `contrast_warp`.

    Codes get unit length, with about `whitening_rank` directions counting alike: those that best
    withstand a random warp of `whitening_warp`. A rank of `none` leaves them as they are.
    `anneal` warms the learning rate up and cools it down. The `paper` budget turns all this off.
    """

    batch_size: PositiveInt = 64
    learning_rate: PositiveFloat = 1e-2
    filters: PositiveInt = 16
    code_filters: PositiveInt = 2
    code_noise: NonNegativeFloat = 0.7
    revive: bool = True
    contrast_weight: NonNegativeFloat = 0.3
    contrast_warp: Share = 0.2
    whitening_warp: Share = 0.2

    usual_steps = 600
    fewest_steps = 600
    budgets = {
        "quick": {"effort": 0.5},  # any less, and it never learns full contrast
        "paper": {
            **PLAIN_TRAINING,
            **{"code_noise": 0.0, "revive": False, "contrast_weight": 0.0, "whitening_rank": None},
            **{"epochs": 50, "batch_size": 256, "optimizer": "sgd", "learning_rate": 0.005},
        },
    }

    def build(self, sample: Tensor) -> nn.Module:
        network = ConvNetwork(sample.shape[1], self.filters, self.code_filters, self.revive)
        # Starting at the mean brightness, it need not darken every filter to learn the background.
        network.layers[-1].bias.data.copy_(sample.mean((0, 2, 3)).logit(eps=0.01))
        return network

    def loss(self, x: Tensor) -> Tensor:
        pixels = x.permute(1, 2, 3, 0).contiguous()
        code = self.network_.encode(pixels.to(self.dtype_)).float()
        spread = (code.var((1, 2, 3), correction=0, keepdim=True) + 1e-8).sqrt()
        noisy = code + self.code_noise * spread * gaussian(code)
        logits = self.network_.decode(noisy.to(self.dtype_), pixels)
        error = F.binary_cross_entropy_with_logits(logits, pixels)
        if not self.contrast_weight:
            return error
        copy = warp(recolour(x) if x.shape[1] == 3 else x, self.contrast_warp)
        both = torch.cat([code.permute(3, 0, 1, 2), self.encode(copy)]).flatten(1)
        return error + self.contrast_weight * contrastive_loss(
            both - both.mean(dim=0), temperature=1
        )

    def encode(self, x: Tensor) -> Tensor:
        return self.network_.encode(x.permute(1, 2, 3, 0).to(self.dtype_)).permute(3, 0, 1, 2)

    def reconstruct(self, x: Tensor) -> Tensor:
        logits = self.network_.decode(self.encode(x).permute(1, 2, 3, 0), x.permute(1, 2, 3, 0))
        return logits.sigmoid().permute(3, 0, 1, 2)
