from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.special import softmax
from torch import Tensor
from torch.nn import functional as F

import clusterbench

from ..graph import neighbor_graph
from ..linear import directions, reduce, unit_rows
from ..neural.augment import Augmentation
from ..neural.convnet import ConvNet
from ..neural.device import as_float, to_tensor
from ..neural.trained import Trained
from ..neural.training import Trainer

_FIRST_SHARE, _LAST_SHARE = 0.97, 0.995  # of each cluster, its surest points
_FIRST_DIFFUSION_STEPS, _LATER_DIFFUSION_STEPS = 300, 10
_NETWORK_WEIGHT = 2
_DIMENSIONS = 64  # of each opinion, and of all together
_LEAST_SURENESS = 0.7
_LEAST_AGREEMENT = 0.75


@dataclass
class SelfLabel(Trained, clusterbench.Encoder):
    """A small convolutional network, trained under augmentation on a first clustering's surest
    points, which it relabels for the next of its `rounds`. Features are cluster probabilities.

    Labels spread between neighbours, and a point is sure when its neighbours share its label.
    Neighbours are found in the features of the `teacher`, of a `second_opinion` and of the network
    together, whose mistakes differ. The result blends the network and the teacher by how well they
    agree; a network that cannot learn the teacher's clusters stops early and counts for little.
    Training settings are for each round.
    """

    teacher: str = "patch-contrastive"
    second_opinion: str = "scatter+pca[drop=2]"
    clusterer: str = "linear-head"
    rounds: PositiveInt = 8
    width: PositiveInt = 32
    size: PositiveInt = 32
    strength: NonNegativeFloat = 0.7
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.2

    upscale = False
    usual_steps = 1200
    budgets = {"quick": {"effort": 0.25, "rounds": 2}}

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
        opinions = [directions(x, _DIMENSIONS) for x in (features, second)]
        taught = _diffuse(opinions, first, _FIRST_DIFFUSION_STEPS)
        self.augment_ = Augmentation.suiting(images, self.strength)
        with self.fitting():
            self.network_ = ConvNet(images.shape[1:], self.width, 0, first.shape[1])
            # A round's targets come from weights that it overwrites, so checkpoints must hold them.
            self.network_.register_buffer("targets", torch.tensor(taught))
            self.network_.to(self.device_)
            trainer, data = Trainer(self.network_, self.dtype_), to_tensor(images, self.device_)
            for number, share in enumerate(np.linspace(_FIRST_SHARE, _LAST_SHARE, self.rounds), 1):
                self._learn(trainer, data, share, f"round {number} epoch")
                if trainer.is_catching_up:
                    continue
                own, learned = self._outputs(images)
                own_opinion = _NETWORK_WEIGHT * directions(learned, _DIMENSIONS)
                beliefs = _diffuse([*opinions, own_opinion], own, _LATER_DIFFUSION_STEPS)
                self.network_.targets = to_tensor(beliefs, self.device_).clone()
                self.agreement_ = float((own.argmax(axis=1) == taught.argmax(axis=1)).mean())
                if self.agreement_ < _LEAST_AGREEMENT:
                    break
        clusterbench.note(agreement_with_teacher=self.agreement_)
        return self._blend(beliefs, taught)

    def _learn(self, trainer: Trainer, data: Tensor, share: float, stage: str) -> None:
        beliefs = self.network_.get_buffer("targets").cpu().numpy()
        labels = to_tensor(beliefs.argmax(axis=1), self.device_)
        rows = to_tensor(_surest(beliefs, share), self.device_)

        def loss(indices: Tensor) -> Tensor:
            chosen = rows[indices]
            views = self.augment_(as_float(data.index_select(0, chosen)))
            return F.cross_entropy(self.network_(views), labels[chosen])

        trainer.train(loss, len(rows), self.schedule(len(data)), stage=stage)

    def _outputs(self, images: np.ndarray) -> list[np.ndarray]:
        """The network's probabilities and features."""

        def both(batch: Tensor) -> Tensor:
            features = self.network_.features(batch)
            return torch.cat([self.network_.head(features).float().softmax(dim=1), features], dim=1)

        return np.split(self.apply(both, images), [len(self.centres_)], axis=1)

    def transform(self, inputs: list[Any]) -> np.ndarray:
        images, features, *_ = inputs
        taught = softmax(10 * unit_rows(features - self.mean_) @ self.centres_.T, axis=1)
        return self._blend(self._outputs(images)[0], taught)

    def _blend(self, own: np.ndarray, taught: np.ndarray) -> np.ndarray:
        trust = 0.7 * self.agreement_**4
        # Sharpened, so that any clusterer finds just the likeliest cluster.
        return softmax(8 * np.log(trust * own + (1 - trust) * taught + 1e-9), axis=1)


def _diffuse(opinions: list[np.ndarray], beliefs: np.ndarray, most_steps: int) -> np.ndarray:
    """Spread beliefs between neighbours: far where clusters are clear, a little where they blur."""
    graph = neighbor_graph(reduce(np.hstack(opinions), _DIMENSIONS), 10).astype(np.float32)
    degrees = graph.sum(axis=1)[:, None]
    for _ in range(most_steps):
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
