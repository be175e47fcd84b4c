from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from ..neural.autoencoder import DenseAutoencoder
from ..neural.dense import DenseNetwork


@dataclass
class SparseAE(DenseAutoencoder):
    """A sparse autoencoder, d-512-512-100, whose sigmoid codes are held to a mean of `activity`."""

    code_size: PositiveInt = 100
    activity: Annotated[float, Field(gt=0, lt=1)] = 0.1
    sparsity_weight: NonNegativeFloat = 0.5
    learning_rate: PositiveFloat = 1e-3

    def build(self, sample: Tensor) -> nn.Module:
        network = DenseNetwork(sample, [512, 512, self.code_size])
        network.encoder.append(nn.Sigmoid())
        return network

    def loss(self, x: Tensor) -> Tensor:
        code = self.noisy_code(x)
        seen, wanted = code.float().mean(dim=0).clamp(1e-6, 1 - 1e-6), self.activity
        divergence = (
            wanted * (wanted / seen).log() + (1 - wanted) * ((1 - wanted) / (1 - seen)).log()
        )
        return self.cross_entropy(code, x) + self.sparsity_weight * divergence.mean()
