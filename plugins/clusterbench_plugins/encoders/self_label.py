from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.special import softmax
from torch import Tensor
from torch.nn import functional as F

import clusterbench

from ..graph import neighbor_graph
from ..linear import reduce, unit_rows
from ..neural.augment import augment
from ..neural.convnet import ConvNet
from ..neural.device import as_float, to_tensor
from ..neural.trained import Trained
from ..neural.training import Trainer

_FIRST_SHARE, _LAST_SHARE = 0.97, 0.99  # of each cluster, its surest points
_MOST_DIFFUSION_STEPS = 300
_LEAST_SURENESS = 0.7
_LEAST_AGREEMENT = 0.75


@dataclass
class SelfLabel(Trained, clusterbench.Encoder):
    """A small convolutional network, trained under augmentation on a first clustering's surest
    points, which it relabels for the next of its `rounds`. Features are cluster probabilities.

    A point is sure when its neighbours share its label. Neighbours are found in the features of
    the `teacher` and of a `second_opinion` together, whose mistakes differ. The result blends the
    network and the teacher by how well they agree; a network that cannot learn the teacher's
    clusters stops early and counts for little. Training settings are for each round.
    """

    teacher: str = "patch-contrastive"
    second_opinion: str = "scatter+pca[drop=2]"
    clusterer: str = "fast-kmeans[n_init=30]"
    rounds: PositiveInt = 2
    width: PositiveInt = 32
    size: PositiveInt = 32
    strength: NonNegativeFloat = 0.8
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 4e-3
    weight_decay: NonNegativeFloat = 0.05

    upscale = False
    usual_steps = 1500

    @property
    def image_size(self) -> int:
        return self.size

    @property
    def inputs(self) -> list[str]:
        return ["images", self.teacher, self.second_opinion, f"{self.teacher}/{self.clusterer}"]

    def fit(self, inputs: list[Any], y: None = None) -> Self:
        self.fit_transform(inputs)
        return self

    def fit_transform(self, inputs: list[Any], y: None = None) -> np.ndarray:
        images, features, second, clusters = inputs
        first = (clusters[:, None] == np.unique(clusters[clusters >= 0])).astype(np.float32)
        self.mean_ = features.mean(axis=0)
        self.centres_ = unit_rows(first.T @ unit_rows(features - self.mean_))
        both = np.hstack([unit_rows(reduce(x - x.mean(axis=0), 64)) for x in (features, second)])
        graph = neighbor_graph(reduce(both, 64), 10).astype(np.float32)
        beliefs = taught = _diffuse(graph, first)
        with self.fitting():
            self.network_ = ConvNet(images.shape[1:], self.width, 0, first.shape[1]).to(
                self.device_
            )
            trainer, data = Trainer(self.network_, self.dtype_), to_tensor(images, self.device_)
            for number, share in enumerate(np.linspace(_FIRST_SHARE, _LAST_SHARE, self.rounds), 1):
                self._learn(trainer, data, beliefs, share, f"round {number} epoch")
                own = self._probabilities(images)
                beliefs = (own + taught) / 2
                self.agreement_ = float((own.argmax(axis=1) == taught.argmax(axis=1)).mean())
                if self.agreement_ < _LEAST_AGREEMENT:
                    break
        clusterbench.note(agreement_with_teacher=self.agreement_)
        return self._blend(own, taught)

    def _learn(
        self, trainer: Trainer, data: Tensor, beliefs: np.ndarray, share: float, stage: str
    ) -> None:
        labels = to_tensor(beliefs.argmax(axis=1), self.device_)
        rows = to_tensor(_surest(beliefs, share), self.device_)

        def loss(indices: Tensor) -> Tensor:
            chosen = rows[indices]
            views = augment(as_float(data.index_select(0, chosen)), self.strength)
            return F.cross_entropy(self.network_(views), labels[chosen])

        trainer.train(loss, len(rows), self.schedule(len(data)), stage=stage)

    def _probabilities(self, images: np.ndarray) -> np.ndarray:
        return self.apply(lambda x: self.network_(x).softmax(dim=1), images)

    def transform(self, inputs: list[Any]) -> np.ndarray:
        images, features, *_ = inputs
        taught = softmax(10 * unit_rows(features - self.mean_) @ self.centres_.T, axis=1)
        return self._blend(self._probabilities(images), taught)

    def _blend(self, own: np.ndarray, taught: np.ndarray) -> np.ndarray:
        trust = 0.7 * self.agreement_**4
        # Sharpened, so that any clusterer finds just the likeliest cluster.
        return softmax(8 * np.log(trust * own + (1 - trust) * taught + 1e-9), axis=1)


def _diffuse(graph: Any, beliefs: np.ndarray) -> np.ndarray:
    """Spread beliefs along the graph: far where clusters are clear, a little where they blur."""
    degrees = graph.sum(axis=1)[:, None]
    for _ in range(_MOST_DIFFUSION_STEPS):
        beliefs = 0.25 * beliefs + 0.75 * (graph @ beliefs) / degrees
        if beliefs.max(axis=1).mean() < _LEAST_SURENESS:
            break
    return beliefs


def _surest(beliefs: np.ndarray, share: float) -> np.ndarray:
    labels, sureness = beliefs.argmax(axis=1), beliefs.max(axis=1)
    members = (np.flatnonzero(labels == label) for label in np.unique(labels))
    return np.concatenate(
        [
            rows[np.argsort(-sureness[rows], kind="stable")[: int(share * len(rows)) + 2]]
            for rows in members
        ]
    )
