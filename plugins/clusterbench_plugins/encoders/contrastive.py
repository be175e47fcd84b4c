from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

import clusterbench

from ..neural.augment import Augmentation
from ..neural.contrast import contrastive_loss
from ..neural.convnet import ConvNet
from ..neural.device import as_float, to_tensor
from ..neural.trained import Trained
from ..neural.training import Trainer


@dataclass
class Contrastive(Trained, clusterbench.Encoder):
    """A convolutional network trained from scratch to match augmented views, as in SimCLR.

    The defaults are sized for a GPU: about 100 epochs of 50,000 images. On a CPU, use
    `--budget quick`, or `patch-contrastive`.
    """

    width: PositiveInt = 128
    depth: NonNegativeInt = 2
    code_size: PositiveInt = 64
    size: PositiveInt = 32
    temperature: PositiveFloat = 0.4
    strength: NonNegativeFloat = 1.0
    batch_size: PositiveInt = 512
    weight_decay: NonNegativeFloat = 0.05

    upscale = False
    usual_steps = 10_000
    budgets = {"quick": {"effort": 0.05, "width": 32, "depth": 0, "batch_size": 128}}

    @property
    def image_size(self) -> int:
        return self.size

    def fit(self, images: np.ndarray, y: None = None) -> Self:
        with self.fitting():
            data = to_tensor(images, self.device_)
            augment = Augmentation.suiting(images, self.strength)
            self.network_ = ConvNet(images.shape[1:], self.width, self.depth, self.code_size).to(
                self.device_
            )

            def loss(indices: Tensor) -> Tensor:
                views = augment(as_float(data.index_select(0, indices.repeat(2))))
                return contrastive_loss(self.network_(views), self.temperature)

            trainer = Trainer(self.network_, self.dtype_)
            trainer.train(loss, len(data), self.schedule(len(data)))
        self.loss_curve_ = trainer.losses
        return self

    def transform(self, images: np.ndarray) -> np.ndarray:
        return self.apply(lambda x: F.normalize(self.network_(x), dim=1), images)
