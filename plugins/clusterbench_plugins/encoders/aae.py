import functools
from dataclasses import dataclass

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F

from ..neural.autoencoder import DenseAutoencoder, Share
from ..neural.dense import DenseNetwork, mlp
from ..neural.noise import add_noise, gaussian
from ..neural.trained import QUICK


@dataclass
class AAE(DenseAutoencoder):
    """The adversarial autoencoder of Chen and Huang (2019): d-512-512-100, with a N(0, I) prior.

    Each step takes the gradients of the reconstruction and the regularisation phase together.
    """

    code_size: PositiveInt = 100
    adversarial_weight: NonNegativeFloat = 1e-3
    code_noise: NonNegativeFloat = 0.3
    warp: Share = 0.3
    dropout: Share = 0.2
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.1

    budgets = {
        "quick": QUICK,
        "paper": {"steps": 3000, "optimizer": "sgd", "learning_rate": 1.0, "weight_decay": 0.0},
    }

    def build(self, sample: Tensor) -> nn.Module:
        leaky = functools.partial(nn.LeakyReLU, 0.2)
        network = DenseNetwork(sample, [512, 512, self.code_size], leaky)
        network.discriminator = mlp([self.code_size, 256, 128, 1], leaky)
        return network

    def loss(self, x: Tensor) -> Tensor:
        code = add_noise(self.noisy_code(x), self.code_noise)
        judge = self.network_.discriminator
        telling_apart = F.softplus(judge(code.detach())) + F.softplus(-judge(gaussian(code)))
        frozen = {name: weight.detach() for name, weight in judge.named_parameters()}
        fooling = F.softplus(-functional_call(judge, frozen, code)).float().mean()
        # Only its gradient is added, so that the loss curve stays the autoencoder's own. The
        # factor lets one SGD learning rate suit both; Adam is indifferent to it.
        judge_loss = 0.01 * telling_apart.float().mean()
        judge_gradient = judge_loss - judge_loss.detach()
        return self.cross_entropy(code, x) + self.adversarial_weight * fooling + judge_gradient
