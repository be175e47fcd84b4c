import dataclasses
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import clusterbench

from ..neural.autoencoder import PLAIN_INPUT, PLAIN_TRAINING, DenseAutoencoder, Share
from ..neural.dense import DenseNetwork
from ..neural.device import as_float
from ..neural.noise import add_noise
from ..neural.trained import QUICK
from ..neural.training import Trainer
from ..neural.views import SIZES, View, make_view, normalise_each
from ..neural.whitening import WhitenedAutoencoder
from ..smoothing import MOST_KNOWN, Smoothing

_HIDDEN_WIDTHS = [2048, 1024, 512]


class CentredSigmoid(nn.Module):
    """A sigmoid, shifted and scaled to slope 1 at 0. The next layer could absorb both, so the
    network is the paper's; but a deep stack of these starts to learn at once."""

    def forward(self, x: Tensor) -> Tensor:
        return 4 * torch.sigmoid(x) - 2


class PixelNetwork(DenseNetwork):
    """The paper's: a sigmoid after every layer, from pixels in 0..1 and back."""

    def __init__(self, sample: Tensor, widths: list[int]) -> None:
        super().__init__(sample, widths, nn.Sigmoid, standardise=False)
        self.encoder.append(nn.Sigmoid())
        self.decoder.append(nn.Sigmoid())

    def picture(self, x: Tensor) -> Tensor:
        return self.restore(self.encode(x))


class StandardisedNetwork(DenseNetwork):
    """Reads each image without its brightness and contrast."""

    def __init__(self, sample: Tensor, widths: list[int], n_components: int | None) -> None:
        super().__init__(normalise_each(sample), widths, CentredSigmoid, n_components=n_components)
        self.encoder.append(CentredSigmoid())
        pairs: Any = zip(list(self.encoder)[::2], list(self.decoder)[::-2])
        for down, up in pairs:
            nn.init.normal_(down.weight, std=down.in_features**-0.5)
            up.weight.data.copy_(
                down.weight.data.T * min(1, down.in_features / down.out_features / 4)
            )

    def standardise(self, x: Tensor) -> Tensor:
        return super().standardise(normalise_each(x))

    def picture(self, x: Tensor) -> Tensor:
        spread, mean = torch.std_mean(x.flatten(1), dim=1, correction=0, keepdim=True)
        return self.restore(self.encode(x)) * spread + mean


@dataclass
class SingleAE(WhitenedAutoencoder, DenseAutoencoder):
    """One view's autoencoder from Mabu et al. (2018): d-2048-1024-512-code, pretrained by layer.

    With `standardise`, it reads `n_components` principal components of the standardised images,
    through centred sigmoids. `enhance` doubles the colour view's hue, and takes the root of the
    Sobel view and blurs it. Without `pretrain_epochs`, each layer is pretrained for a fifth of the
    fine-tuning's steps. Codes are whitened like those of `cae`, and each is then averaged with its
    nearest `neighbors` among the fitted images' codes, which may include itself. Small sets get
    one neighbour for every ten images at most. The `paper` budget turns off every addition.
    """

    view: View = "color"
    code_size: PositiveInt = 256
    pretrain_epochs: NonNegativeInt | None = None
    standardise: bool = True
    n_components: PositiveInt | None = 128
    enhance: bool = True
    whitening_rank: NonNegativeInt | None = 20
    whitening_warp: Share = 0.1
    neighbors: NonNegativeInt = 5
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 3e-4
    warp: Share = 0.2
    noise: NonNegativeFloat = 0.5

    usual_steps = 1200
    fewest_steps = 160
    budgets = {
        "quick": QUICK,
        "paper": {
            **PLAIN_TRAINING,
            **PLAIN_INPUT,
            **{"n_components": None, "enhance": False, "whitening_rank": None, "neighbors": 0},
            **{"pretrain_epochs": 300, "epochs": 200},
        },
    }

    @property
    def image_size(self) -> int:
        return SIZES[self.view]

    def build(self, sample: Tensor) -> nn.Module:
        widths = [*_HIDDEN_WIDTHS, self.code_size]
        if self.standardise:
            return StandardisedNetwork(sample, widths, self.n_components)
        return PixelNetwork(sample, widths)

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
            return F.mse_loss(up(down(add_noise(x, self.noise))).float(), x.float())

        parameters = [*down.parameters(), *up.parameters()]
        trainer.train(loss, len(data), schedule, parameters, f"layer {depth + 1} epoch")

    def reconstruct(self, x: Tensor) -> Tensor:
        return self.network_.picture(x)

    def fit(self, images: np.ndarray, y: None = None) -> Self:
        views = make_view(images, self.view, self.enhance)
        super().fit(views)
        some = clusterbench.fixed_sample(views, MOST_KNOWN)
        self.smoothing_ = Smoothing(super().transform(some), self.neighbors)
        return self

    def transform(self, images: np.ndarray) -> np.ndarray:
        return self.smoothing_(super().transform(make_view(images, self.view, self.enhance)))
