import functools
import warnings
from dataclasses import dataclass, replace

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F

from ..neural.autoencoder import PLAIN_INPUT, PLAIN_TRAINING, DenseAutoencoder, Share
from ..neural.dense import DenseNetwork, mlp
from ..neural.device import as_float
from ..neural.noise import add_noise, gaussian
from ..neural.trained import QUICK
from ..neural.training import Trainer
from ..neural.whitening import WhitenedAutoencoder

_USUAL_WIDTH = 28 * 28
_SAMPLE, _LEAST_GAIN = 2000, 0.02


@dataclass
class AAE(WhitenedAutoencoder, DenseAutoencoder):
    """The adversarial autoencoder of Chen and Huang (2019): d-512-512-100, with a N(0, I) prior.

    It reads `n_components` principal components, and minimises their squared error; with `none`,
    the pixels and their cross-entropy. After each such phase, the discriminator learns from
    `judged_share` of the batch. Codes are whitened like those of `cae`. The `paper` budget turns
    off every addition: the components, the whitening, and all warps and noise. It trains by SGD,
    whose `learning_rate` is for up to 784 inputs and shrinks with more, or it would diverge.
    """

    code_size: PositiveInt = 100
    n_components: PositiveInt | None = 64
    adversarial_weight: NonNegativeFloat = 3e-3
    judged_share: PositiveFloat = 0.25
    code_noise: NonNegativeFloat = 0.5
    warp: Share = 0.4
    noise: NonNegativeFloat = 0.1
    standardise: bool = True
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 4e-3
    weight_decay: NonNegativeFloat = 0.1

    usual_steps = 1500
    fewest_steps = 400
    budgets = {
        "quick": QUICK,
        "paper": {
            **PLAIN_TRAINING,
            **PLAIN_INPUT,
            **{"n_components": None, "code_noise": 0.0, "whitening_rank": None},
            **{"judged_share": 1.0, "adversarial_weight": 1e-3},
            **{"steps": 3000, "batch_size": 256, "optimizer": "sgd", "learning_rate": 0.3},
        },
    }

    def build(self, sample: Tensor) -> nn.Module:
        leaky = functools.partial(nn.LeakyReLU, 0.2)
        widths = [512, 512, self.code_size]
        network = DenseNetwork(
            sample, widths, leaky, standardise=self.standardise, n_components=self.n_components
        )
        network.discriminator = mlp([self.code_size, 256, 128, 1], leaky)
        return network

    def learn(self, trainer: Trainer, data: Tensor) -> None:
        def reconstruction(indices: Tensor) -> Tensor:
            return self.loss(as_float(data.index_select(0, indices)))

        def regularisation(indices: Tensor) -> Tensor:
            some = indices[: max(1, int(self.judged_share * len(indices)))]
            return self.discriminator_loss(as_float(data.index_select(0, some)))

        schedule = self.schedule(len(data))
        if self.optimizer == "sgd":
            share = min(1, _USUAL_WIDTH / self.network_.encoder[0].in_features)
            schedule = replace(schedule, learning_rate=share * schedule.learning_rate)
        trainer.train([reconstruction, regularisation], len(data), schedule)
        if self.optimizer == "sgd" and not self.n_components and trainer.losses:
            _warn_if_untrained(trainer.losses[-1], data)

    def noisy_code(self, x: Tensor) -> Tensor:
        return add_noise(super().noisy_code(x), self.code_noise)

    def loss(self, x: Tensor) -> Tensor:
        code, judge = self.noisy_code(x), self.network_.discriminator
        error = self.network_.squared_error if self.n_components else self.cross_entropy
        frozen = {name: weight.detach() for name, weight in judge.named_parameters()}
        fooling = F.softplus(-functional_call(judge, frozen, code)).float().mean()
        return error(code, x) + self.adversarial_weight * fooling

    def discriminator_loss(self, x: Tensor) -> Tensor:
        with torch.no_grad():
            code = self.noisy_code(x)
        ours, priors = self.network_.discriminator(torch.cat([code, gaussian(code)])).chunk(2)
        # The factor lets one SGD learning rate suit both phases; Adam is indifferent to it.
        return 0.01 * (F.softplus(ours) + F.softplus(-priors)).float().mean()

    def reconstruct(self, x: Tensor) -> Tensor:
        if self.n_components:
            return self.network_.restore(self.encode(x))
        return super().reconstruct(x)


def _warn_if_untrained(cross_entropy: float, data: Tensor) -> None:
    """A network that ignores its input can still answer with the mean image."""
    mean = as_float(data[:: max(1, len(data) // _SAMPLE)]).mean(dim=0).clamp(0, 1)
    if cross_entropy > (1 - _LEAST_GAIN) * F.binary_cross_entropy(mean, mean):
        advice = "try aae[optimizer=adam,learning_rate=0.0002]"
        warnings.warn(f"SGD left the aae no better than the mean image: {advice}", stacklevel=1)
