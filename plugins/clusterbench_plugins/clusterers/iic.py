from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

import clusterbench

from ..neural.augment import Augmentation
from ..neural.convnet import ConvNet
from ..neural.device import as_float, to_tensor
from ..neural.trained import Trained, sample
from ..neural.training import Trainer

_JUDGING_SAMPLE = 2048


@dataclass
class IIC(Trained, clusterbench.Clusterer):
    """Invariant information clustering (Ji, Henriques and Vedaldi, 2019): images in, labels out.

    A convolutional network learns to make the cluster of an image tell as much as possible about
    the cluster of an augmented copy, which favours clusters of equal size. Of its `n_heads`, the
    most informative labels the images. As many spare heads, with `overclustering` times the
    clusters, only improve the features. Unlike the paper's, both kinds train in every step, on one
    copy of each image, and the network is small enough for a CPU.
    """

    n_clusters: PositiveInt = 10
    n_heads: PositiveInt = 5
    overclustering: PositiveInt = 5
    width: PositiveInt = 32
    size: PositiveInt = 32
    strength: NonNegativeFloat = 1.0

    inputs = ("images",)
    upscale = False
    usual_steps = 3000

    @property
    def image_size(self) -> int:
        return self.size

    def fit(self, images: np.ndarray, y: None = None) -> Self:
        augment = Augmentation.suiting(images, self.strength)
        outputs = self.n_heads * self.n_clusters * (1 + self.overclustering)
        with self.fitting():
            data = to_tensor(images, self.device_)
            self.network_ = ConvNet(images.shape[1:], self.width, 0, outputs).to(self.device_)

            def information(batch: Tensor) -> list[Tensor]:
                heads = self._heads(torch.cat([batch, augment(batch)]))
                return [mutual_information(*beliefs.chunk(2)) for beliefs in heads]

            def loss(indices: Tensor) -> Tensor:
                return -torch.cat(information(as_float(data.index_select(0, indices)))).mean()

            trainer = Trainer(self.network_, self.dtype_)
            trainer.train(loss, len(data), self.schedule(len(data)))
            with torch.no_grad():
                some = as_float(to_tensor(sample(images, _JUDGING_SAMPLE), self.device_))
                self.head_ = int(information(some)[0].argmax())
        self.loss_curve_ = trainer.losses
        return self

    def predict(self, images: np.ndarray) -> np.ndarray:
        return self.apply(lambda batch: self._heads(batch)[0][:, self.head_], images).argmax(axis=1)

    def _heads(self, images: Tensor) -> list[Tensor]:
        """The probabilities of the main and of the spare heads, each (n, heads, clusters)."""
        logits = self.network_(images).unflatten(1, (self.n_heads, -1))
        return [part.softmax(dim=2) for part in logits.tensor_split([self.n_clusters], dim=2)]


def mutual_information(first: Tensor, second: Tensor) -> Tensor:
    """For each head, in nats, between two views' probabilities, (n, heads, clusters)."""
    with torch.autocast("cuda" if first.is_cuda else "cpu", enabled=False):
        joint = torch.einsum("nhi,nhj->hij", first, second) / len(first)
    joint = ((joint + joint.mT) / 2).clamp(min=1e-12)
    independent = joint.sum(dim=2, keepdim=True) * joint.sum(dim=1, keepdim=True)
    return (joint * (joint / independent).log()).sum(dim=(1, 2))
