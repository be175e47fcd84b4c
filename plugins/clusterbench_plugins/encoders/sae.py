from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from ..neural.autoencoder import PLAIN_INPUT, PLAIN_TRAINING, DenseAutoencoder, Share
from ..neural.dense import DenseNetwork
from ..neural.trained import QUICK

_HIDDEN_WIDTHS = {1: [1000, 500, 50], 2: [1000, 1000, 500, 500, 100]}


@dataclass
class StackedAutoencoder(DenseAutoencoder):
    """The network of `sae`, and of the last stage of `bae`."""

    model: Literal[1, 2] = 1
    code_size: PositiveInt = 10
    unit_code: bool = True
    standardise: bool = True
    warp: Share = 0.2
    noise: NonNegativeFloat = 0.7
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.3

    usual_steps = 2000
    budgets = {
        "quick": QUICK,
        "paper": {
            **PLAIN_TRAINING,
            **PLAIN_INPUT,
            "unit_code": False,
            **{"epochs": 1000, "batch_size": 256, "optimizer": "sgd", "learning_rate": 0.3},
        },
    }

    def build(self, sample: Tensor) -> nn.Module:
        widths = [*_HIDDEN_WIDTHS[self.model], self.code_size]
        return DenseNetwork(sample, widths, unit_code=self.unit_code, standardise=self.standardise)

    def loss(self, x: Tensor) -> Tensor:
        return self.network_.squared_error(self.noisy_code(x), x)

    def reconstruct(self, x: Tensor) -> Tensor:
        return self.network_.restore(self.encode(x))


@dataclass
class SAE(StackedAutoencoder):
    """The stacked autoencoder of Chen and Huang (2019), on pixels or on features.

    Model 1 is d-1000-500-50-10, and model 2 is d-1000-1000-500-500-100-10. With `scale_columns`,
    each feature is first brought to 0..1, as pixels are, so that its unit does not matter.
    `standardise` centres the input and scales it as a whole, and `unit_code` gives codes one
    length. The `paper` budget turns off those two, and all warps and noise.
    """

    scale_columns: bool = True

    accepts_features = True

    def fit(self, images: np.ndarray, y: None = None) -> Self:
        self.range_ = None
        if self.scale_columns and images.ndim == 2:
            span = np.ptp(images, axis=0)
            self.range_ = images.min(axis=0), np.where(span > 0, span, np.inf)
        return super().fit(self._scaled(images))

    def transform(self, images: np.ndarray) -> np.ndarray:
        return super().transform(self._scaled(images))

    def _scaled(self, data: np.ndarray) -> np.ndarray:
        if self.range_ is None:
            return data
        lowest, span = self.range_
        return ((data - lowest) / span).astype(np.float32, copy=False)
