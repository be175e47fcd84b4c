from dataclasses import dataclass

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from ..neural.autoencoder import DenseAutoencoder
from ..neural.dense import DenseNetwork, mlp
from ..neural.noise import gaussian


@dataclass
class VAE(DenseAutoencoder):
    """A variational autoencoder (Kingma and Welling, 2014), d-512-512-10. Codes are the means."""

    code_size: PositiveInt = 10
    beta: NonNegativeFloat = 1.0
    learning_rate: PositiveFloat = 1e-3

    def build(self, sample: Tensor) -> nn.Module:
        network = DenseNetwork(sample, [512, 512, self.code_size])
        network.encoder = mlp([sample[0].numel(), 512, 512, 2 * self.code_size])
        return network

    def encode(self, x: Tensor) -> Tensor:
        return self.network_.encode(x)[:, : self.code_size]

    def loss(self, x: Tensor) -> Tensor:
        mean, log_variance = self.noisy_code(x).float().chunk(2, dim=1)
        log_variance = log_variance.clamp(-20, 10)
        code = mean + (log_variance / 2).exp() * gaussian(mean)
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum(dim=1).mean() / 2
        return self.cross_entropy(code, x) + self.beta * divergence / x[0].numel()
