from dataclasses import dataclass

from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from ..neural.autoencoder import DenseAutoencoder, Share
from ..neural.dense import DenseNetwork


@dataclass
class DAE(DenseAutoencoder):
    """A denoising autoencoder (Vincent et al., 2008), d-512-512-10."""

    code_size: PositiveInt = 10
    warp: Share = 0.2
    noise: NonNegativeFloat = 0.5
    dropout: Share = 0.2

    def build(self, sample: Tensor) -> nn.Module:
        return DenseNetwork(sample, [512, 512, self.code_size])

    def loss(self, x: Tensor) -> Tensor:
        return self.cross_entropy(self.noisy_code(x), x)
