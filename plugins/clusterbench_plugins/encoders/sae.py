from dataclasses import dataclass
from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from ..neural.autoencoder import DenseAutoencoder, Share
from ..neural.dense import DenseNetwork
from ..neural.trained import QUICK

_HIDDEN_WIDTHS = {1: [1000, 500, 50], 2: [1000, 1000, 500, 500, 100]}


@dataclass
class SAE(DenseAutoencoder):
    """The stacked autoencoder of Chen and Huang (2019), on pixels or on features.

    Model 1 is d-1000-500-50-10, and model 2 is d-1000-1000-500-500-100-10. Codes have one length.
    """

    model: Literal[1, 2] = 1
    code_size: PositiveInt = 10
    warp: Share = 0.2
    noise: NonNegativeFloat = 0.7
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.3

    accepts_features = True
    usual_steps = 2000
    budgets = {
        "quick": QUICK,
        "paper": {"epochs": 1000, "optimizer": "sgd", "learning_rate": 0.1, "weight_decay": 0.0},
    }

    def build(self, sample: Tensor) -> nn.Module:
        return DenseNetwork(sample, [*_HIDDEN_WIDTHS[self.model], self.code_size], unit_code=True)

    def loss(self, x: Tensor) -> Tensor:
        return self.network_.squared_error(self.noisy_code(x), x)

    def reconstruct(self, x: Tensor) -> Tensor:
        return self.network_.restore(self.encode(x))
