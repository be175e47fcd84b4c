"""What the autoencoders share: fitting, encoding, and showing their reconstructions."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor, nn
from torch.nn import functional as F

import clusterbench

from .device import as_float, to_tensor
from .noise import warp
from .trained import Trained
from .training import Schedule, Trainer

Share = Annotated[float, Field(ge=0, lt=1)]
_SAMPLE = 4096  # images, for the statistics of the input

# A `paper` budget is made of these, and turns off whatever else its method adds to the paper's.
PLAIN_TRAINING = {"anneal": False, "weight_decay": 0.0, "precision": "float32"}
PLAIN_INPUT = {"standardise": False, "warp": 0.0, "noise": 0.0, "dropout": 0.0}


@dataclass
class Autoencoder(Trained, clusterbench.Encoder):
    """A subclass defines `build` and `loss`. A batch is (n, c, h, w) in 0..1, or (n, d).

    With `anneal`, the learning rate warms up and cools down.
    """

    anneal: bool = True

    def build(self, sample: Tensor) -> nn.Module:
        raise NotImplementedError

    def loss(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def encode(self, x: Tensor) -> Tensor:
        return self.network_.encode(x)

    def reconstruct(self, x: Tensor) -> Tensor:
        return self.network_.decoder(self.encode(x)).sigmoid()

    def schedule(self, count: int) -> Schedule:
        return replace(super().schedule(count), anneal=self.anneal)

    def learn(self, trainer: Trainer, data: Tensor) -> None:
        def loss(indices: Tensor) -> Tensor:
            return self.loss(as_float(data.index_select(0, indices)))

        trainer.train(loss, len(data), self.schedule(len(data)))

    def fit(self, images: np.ndarray, y: None = None) -> Self:
        with self.fitting():
            data = to_tensor(images, self.device_)
            sample = as_float(data[torch.randperm(len(data))[:_SAMPLE]])
            self.network_: Any = self.build(sample).to(self.device_)
            trainer = Trainer(self.network_, self.dtype_)
            self.learn(trainer, data)
        self.loss_curve_ = trainer.losses
        if images.ndim == 4:
            self._show(images[:: max(1, len(images) // 10)][:10])
        return self

    def transform(self, images: np.ndarray) -> np.ndarray:
        return self.apply(lambda x: self.encode(x).flatten(1), images)

    def _show(self, originals: np.ndarray) -> None:
        def as_pixels(x: Tensor) -> Tensor:
            return self.reconstruct(x).reshape(x.shape).permute(0, 2, 3, 1).clamp(0, 1) * 255

        clusterbench.keep_reconstructions(
            originals, self.apply(as_pixels, originals).astype(np.uint8)
        )


@dataclass
class DenseAutoencoder(Autoencoder):
    """Learns to undo a random `warp`, Gaussian `noise` and `dropout` of its input."""

    warp: Share = 0.0
    noise: NonNegativeFloat = 0.0
    dropout: Share = 0.0

    def noisy_code(self, x: Tensor) -> Tensor:
        seen = warp(x, self.warp) if x.ndim == 4 else x
        return self.network_.encode(seen, self.noise, self.dropout)

    def cross_entropy(self, code: Tensor, x: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(self.network_.decoder(code).float(), x.flatten(1))
