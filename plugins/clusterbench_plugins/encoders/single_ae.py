import dataclasses
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import clusterbench

from ..linear import softly_whitened
from ..neural.autoencoder import DenseAutoencoder, Share
from ..neural.dense import DenseNetwork
from ..neural.device import as_float
from ..neural.noise import add_noise
from ..neural.trained import QUICK
from ..neural.training import Trainer
from ..neural.views import SIZES, View, make_view, normalise_each


class CentredSigmoid(nn.Module):
    """A sigmoid, shifted and scaled to slope 1 at 0. The next layer could absorb both, so the
    network is the paper's; but a deep stack of these starts to learn at once."""

    def forward(self, x: Tensor) -> Tensor:
        return 4 * torch.sigmoid(x) - 2


class ViewNetwork(DenseNetwork):
    def __init__(self, sample: Tensor, code_size: int) -> None:
        super().__init__(normalise_each(sample), [2048, 1024, 512, code_size], CentredSigmoid)
        self.encoder.append(CentredSigmoid())
        pairs: Any = zip(list(self.encoder)[::2], list(self.decoder)[::-2])
        for down, up in pairs:
            nn.init.normal_(down.weight, std=down.in_features**-0.5)
            up.weight.data.copy_(down.weight.data.T / 2)

    def standardise(self, x: Tensor) -> Tensor:
        return super().standardise(normalise_each(x))


@dataclass
class SingleAE(DenseAutoencoder):
    """One view's autoencoder from Mabu et al. (2018): d-2048-1024-512-code, pretrained by layer.

    Codes are scaled to unit length, with about `whitening_rank` components counting alike.
    Without `pretrain_epochs`, each layer is pretrained for a fifth of the fine-tuning's steps.
    """

    view: View = "color"
    code_size: PositiveInt = 256
    pretrain_epochs: NonNegativeInt | None = None
    whitening_rank: NonNegativeInt = 10
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 3e-4
    warp: Share = 0.2
    noise: NonNegativeFloat = 3.0

    usual_steps = 1200
    fewest_steps = 480
    budgets = {"quick": QUICK, "paper": {"pretrain_epochs": 300, "epochs": 200}}

    @property
    def image_size(self) -> int:
        return SIZES[self.view]

    def build(self, sample: Tensor) -> nn.Module:
        return ViewNetwork(sample, self.code_size)

    def loss(self, x: Tensor) -> Tensor:
        return self.network_.squared_error(self.noisy_code(x), x)

    def learn(self, trainer: Trainer, data: Tensor) -> None:
        for depth in range(4 if self.pretrain_epochs != 0 else 0):
            self._pretrain(trainer, data, depth)
        super().learn(trainer, data)

    def _pretrain(self, trainer: Trainer, data: Tensor, depth: int) -> None:
        network, schedule = self.network_, self.schedule(len(data))
        below, down = network.encoder[: 2 * depth], network.encoder[2 * depth : 2 * depth + 2]
        up = network.decoder[6 - 2 * depth : 8 - 2 * depth]
        steps = (self.pretrain_epochs or 0) * max(1, len(data) // self.batch_size)
        schedule = dataclasses.replace(schedule, steps=steps or schedule.steps // 5 + 1)

        def loss(indices: Tensor) -> Tensor:
            with torch.no_grad():
                x = below(network.standardise(as_float(data[indices])))
            return F.mse_loss(
                up(down(add_noise(x, 0.5 if depth else self.noise))).float(), x.float()
            )

        parameters = [*down.parameters(), *up.parameters()]
        trainer.train(loss, len(data), schedule, parameters, f"layer {depth + 1} epoch")

    def reconstruct(self, x: Tensor) -> Tensor:
        spread = x.flatten(1).std(dim=1, correction=0, keepdim=True)
        return self.network_.restore(self.encode(x)) * spread + x.flatten(1).mean(1, keepdim=True)

    def fit(self, images: np.ndarray, y: None = None) -> Self:
        view = make_view(images, self.view)
        super().fit(view)
        self.components_ = clusterbench.principal_components(
            super().transform(view), self.code_size
        )
        return self

    def transform(self, images: np.ndarray) -> np.ndarray:
        codes = super().transform(make_view(images, self.view))
        return softly_whitened(self.components_, codes, self.whitening_rank)
