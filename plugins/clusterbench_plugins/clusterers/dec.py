"""Deep embedded clustering (Xie et al., 2016), and its improved form (Guo et al., 2017)."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from sklearn.cluster import KMeans
from torch import Tensor, nn

from ..copies import keeps_copies_together
from ..linear import reduce
from ..neural.autoencoder import Share
from ..neural.dense import DenseNetwork
from ..neural.device import to_tensor
from ..neural.trained import QUICK, Trained
from ..neural.training import Trainer
from .base import Partitioner

_KMEANS_SAMPLE = 20_000


def soft_assignments(codes: Tensor, centres: Tensor) -> Tensor:
    similarity = 1 / (1 + (codes.float()[:, None] - centres).square().sum(dim=2))
    return similarity / similarity.sum(dim=1, keepdim=True)


def target_distribution(q: Tensor) -> Tensor:
    sharpened = q.square() / q.sum(dim=0)
    return sharpened / sharpened.sum(dim=1, keepdim=True)


@dataclass
class DEC(Trained, Partitioner):
    """Pretrains a d-500-500-2000-10 autoencoder, then sharpens its k-means clusters.

    The training settings are the pretraining's. Sharpening takes at most `refine_share` as many
    steps, and stops once an epoch changes under `tol` of the labels. Its targets come from the
    clean points, and must be predicted from noisy ones (`refine_noise` is the deviation, as a
    share of a point's length). Wider features are first cut to `n_components` principal
    components.
    """

    code_size: PositiveInt = 10
    n_components: PositiveInt | None = 100
    dropout: Share = 0.05
    learning_rate: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.1
    refine_share: PositiveFloat = 0.7
    refine_noise: NonNegativeFloat = 0.1
    reconstruction_weight: NonNegativeFloat = 0.0
    tol: NonNegativeFloat = 0.001

    usual_steps = 3500
    fewest_steps = 2000
    budgets = {"quick": QUICK, "paper": {"steps": 100_000}}

    @keeps_copies_together
    def fit_predict(self, features: np.ndarray, y: None = None) -> np.ndarray:
        features = reduce(features, self.n_components)
        with self.fitting():
            data = to_tensor(np.asarray(features, np.float32), self.device_)
            sample = torch.randperm(len(data))[:_KMEANS_SAMPLE]
            network: Any = DenseNetwork(
                data[sample[:4096]], [500, 500, 2000, self.code_size], unit_code=True
            )
            network.centres = nn.Parameter(torch.zeros(self.n_clusters, self.code_size))
            network.register_buffer("labels", torch.full((len(data),), -1))
            self.network_: Any = network.to(self.device_)
            trainer, schedule = Trainer(network, self.dtype_), self.schedule(len(data))

            def pretraining_loss(indices: Tensor) -> Tensor:
                x = data.index_select(0, indices)
                return network.squared_error(network.encode(x, dropout=self.dropout), x)

            trainer.train(pretraining_loss, len(data), schedule, stage="pretraining epoch")
            start = KMeans(self.n_clusters, n_init=20, random_state=self.random_state)
            start.fit(self.apply(network.encode, features[sample.numpy()]))
            network.centres.data.copy_(torch.from_numpy(start.cluster_centers_))
            self._refine(trainer, data, features)
        return self._assignments(features).argmax(axis=1)

    def _assignments(self, features: np.ndarray) -> np.ndarray:
        network = self.network_
        return self.apply(lambda x: soft_assignments(network.encode(x), network.centres), features)

    def _refine(self, trainer: Trainer, data: Tensor, features: np.ndarray) -> None:
        network, schedule = self.network_, self.schedule(len(data))
        targets = torch.zeros(len(data), self.n_clusters, device=self.device_)

        def has_settled() -> bool:
            q = to_tensor(self._assignments(features), self.device_)
            targets.copy_(target_distribution(q))
            changed = (q.argmax(dim=1) != network.labels).float().mean().item()
            network.labels.copy_(q.argmax(dim=1))
            return changed < self.tol

        def loss(indices: Tensor) -> Tensor:
            x, p = data.index_select(0, indices), targets[indices]
            code = network.encode(x, self.refine_noise * x.shape[1] ** 0.5, self.dropout)
            q = soft_assignments(code, network.centres)
            divergence = (p * (p / q).log()).sum(dim=1).mean()
            if not self.reconstruction_weight:
                return divergence
            return divergence + self.reconstruction_weight * network.squared_error(code, x)

        steps = int(schedule.steps * self.refine_share) + 1
        schedule = dataclasses.replace(schedule, steps=steps)
        trainer.train(loss, len(data), schedule, stage="refining epoch", should_stop=has_settled)


@dataclass
class IDEC(DEC):
    """DEC that keeps reconstructing while it sharpens, which preserves local structure."""

    reconstruction_weight: NonNegativeFloat = 2.0
