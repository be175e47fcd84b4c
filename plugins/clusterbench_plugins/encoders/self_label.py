from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

import clusterbench

from ..diffusion import Diffusion
from ..linear import directions, reduce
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
_MEMBERS_PER_STEP = 10  # a longer diffusion would dissolve a small cluster in its surroundings
_IMAGES_PER_ROUND = 2000
_DETAIL_WEIGHT = 0.15


@dataclass
class SelfLabel(Trained, clusterbench.Encoder):
    """A small convolutional network, trained under augmentation on a first clustering's surest
    points, which it relabels for the next of its `rounds`: by default one for every 2,000 images,
    up to `most_rounds`. Fewer images it would only learn by heart, so they keep their first
    clustering. Training settings are for each round.

    `inferred-balance`, or a `clusterer` that you name, first parts the `consensus` of the `teacher`
    and a `second_opinion`. Labels spread between neighbours, the further the larger their cluster,
    and a point is sure when its neighbours share its label. Neighbours are found in both opinions
    and the network's features together, whose mistakes differ. The result blends the network and
    the teacher by how well they agree; a network that cannot learn the teacher's clusters stops
    early and counts for little. Features mark each image's cluster with a 1, followed by the
    consensus, scaled down so that it only tells a cluster's images apart.
    """

    teacher: str = "patch-contrastive"
    second_opinion: str = "scatter+pca[drop=2]"
    clusterer: str | None = None
    rounds: NonNegativeInt | None = None
    most_rounds: PositiveInt = 8
    width: PositiveInt = 32
    size: PositiveInt = 32
    strength: NonNegativeFloat = 0.7
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.2

    upscale = False
    usual_steps = 1200
    budgets = {"quick": {"effort": 0.25, "most_rounds": 2}}

    @property
    def image_size(self) -> int:
        return self.size

    @property
    def inputs(self) -> list[str]:
        both = f"consensus[first={self.teacher},second={self.second_opinion}]"
        sources = f"features={both},rival_features={self.teacher}"
        if self.clusterer:
            sources += f",clusterer={self.clusterer},tolerance=0"
        return ["images", self.teacher, self.second_opinion, both, f"inferred-balance[{sources}]"]

    def fit(self, inputs: list[Any], y: None = None) -> Self:
        self.fit_transform(inputs)
        return self

    def fit_transform(self, inputs: list[Any], y: None = None) -> np.ndarray:
        images, *features, consensus, first = inputs
        rounds = min(self.most_rounds, len(images) // _IMAGES_PER_ROUND)
        rounds = rounds if self.rounds is None else self.rounds
        self.is_trained_ = rounds > 0 and first.shape[1] > 1
        if not self.is_trained_:
            return _features(first, consensus)
        opinions = [directions(x, _DIMENSIONS) for x in features]
        taught = _diffuse(opinions, first, _FIRST_DIFFUSION_STEPS)
        return _features(
            _none_lost(self._train(images, opinions, taught, rounds), first), consensus
        )

    def transform(self, inputs: list[Any]) -> np.ndarray:
        images, *_, consensus, beliefs = inputs
        if self.is_trained_:
            beliefs = self._blend(self._outputs(images)[0], beliefs)
        return _features(_likeliest(beliefs), consensus)

    def _train(
        self, images: np.ndarray, opinions: list[np.ndarray], taught: np.ndarray, rounds: int
    ) -> np.ndarray:
        self.augment_ = Augmentation.suiting(images, self.strength)
        with self.fitting():
            self.network_ = ConvNet(images.shape[1:], self.width, 0, taught.shape[1])
            # A round's targets come from weights that it overwrites, so checkpoints must hold them.
            self.network_.register_buffer("targets", torch.tensor(taught))
            self.network_.to(self.device_)
            trainer, data = Trainer(self.network_, self.dtype_), to_tensor(images, self.device_)
            for number, share in enumerate(np.linspace(_FIRST_SHARE, _LAST_SHARE, rounds), 1):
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

        return np.split(self.apply(both, images), [self.network_.head.out_features], axis=1)

    def _blend(self, own: np.ndarray, taught: np.ndarray) -> np.ndarray:
        trust = 0.7 * self.agreement_**4
        return trust * own + (1 - trust) * taught


def _features(marks: np.ndarray, consensus: np.ndarray) -> np.ndarray:
    return np.hstack([marks, _DETAIL_WEIGHT * consensus], dtype=np.float32)


def _likeliest(beliefs: np.ndarray) -> np.ndarray:
    return beliefs.argmax(axis=1)[:, None] == np.arange(beliefs.shape[1])


def _diffuse(opinions: list[np.ndarray], beliefs: np.ndarray, most_steps: int) -> np.ndarray:
    """Spread beliefs between neighbours: far where clusters are clear, a little where they blur."""
    diffusion, labels = Diffusion(reduce(np.hstack(opinions), _DIMENSIONS)), beliefs.argmax(axis=1)
    steps = np.bincount(labels)[labels] // _MEMBERS_PER_STEP
    steps[~beliefs.any(axis=1)] = most_steps  # noise, which has no label to lose
    for step in range(min(most_steps, steps.max())):
        beliefs = np.where(step < steps[:, None], diffusion.step(beliefs), beliefs)
        if beliefs.max(axis=1).mean() < _LEAST_SURENESS:
            break
    return beliefs


def _none_lost(beliefs: np.ndarray, first: np.ndarray) -> np.ndarray:
    """The likeliest clusters, but one that has lost all its members gets its first ones back."""
    marks = _likeliest(beliefs)
    while (is_lost := ~marks.any(axis=0)).any():
        members = first[:, is_lost].any(axis=1)
        marks[members] = first[members]
    return marks


def _surest(beliefs: np.ndarray, share: float) -> np.ndarray:
    labels, sureness = beliefs.argmax(axis=1), beliefs.max(axis=1)
    members = (np.flatnonzero(labels == label) for label in np.unique(labels))
    return np.concatenate(
        [
            rows[np.argsort(-sureness[rows], kind="stable")[: int(share * len(rows)) + 2]]
            for rows in members
        ]
    )
