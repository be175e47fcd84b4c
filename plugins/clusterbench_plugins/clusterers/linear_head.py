from dataclasses import dataclass

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from ..copies import keeps_copies_together
from ..graph import neighbors
from ..linear import directions
from ..neural.device import Precision, to_tensor
from ..neural.trained import Trained
from ..neural.training import Trainer
from .base import Partitioner
from .lloyd import seed_centres

_SAMPLE = 5000
_SHARPNESS = 10


@dataclass
class LinearHead(Trained, Partitioner):
    """Linear classifiers that learn to give neighbours one label, for pretrained features.

    The loss is SCAN's (Van Gansbeke et al., 2020); `balance` weighs its entropy term, which
    keeps clusters from vanishing. `n_init` heads train at once, and the lowest loss wins. They
    read `n_components` principal components, or two for each cluster if that is more.
    """

    n_init: PositiveInt = 32
    n_neighbors: PositiveInt = 10
    n_components: PositiveInt | None = 32
    balance: NonNegativeFloat = 3.0
    batch_size: PositiveInt = 512
    learning_rate: PositiveFloat = 0.02
    precision: Precision = "float32"

    usual_steps = 1000

    @keeps_copies_together
    def fit_predict(self, features: np.ndarray, y: None = None) -> np.ndarray:
        width = self.n_components and max(self.n_components, 2 * self.n_clusters)
        points = directions(features, width).astype(np.float32)
        with self.fitting():
            data = to_tensor(points, self.device_)
            near = to_tensor(neighbors(points, self.n_neighbors)[1], self.device_)
            some = torch.randperm(len(data))[:_SAMPLE].to(self.device_)
            start = seed_centres(
                data[some],
                data.new_ones(len(some)),
                self.n_clusters,
                self.n_init,
                torch.default_generator,
            )
            heads = nn.ParameterList([start])  # (heads, clusters, dimensions)

            def loss(indices: Tensor) -> Tensor:
                partners = near[indices, torch.randint_like(indices, near.shape[1])]
                return self._losses(heads[0], data[indices], data[partners]).mean()

            Trainer(heads, self.dtype_).train(loss, len(data), self.schedule(len(data)))
        with torch.no_grad():
            losses = torch.stack(
                [self._losses(heads[0], data[some], data[n[some]]) for n in near.T]
            )
            best = F.normalize(heads[0][losses.mean(dim=0).argmin()])
            return (data @ best.T).argmax(dim=1).cpu().numpy()

    def _losses(self, heads: Tensor, points: Tensor, partners: Tensor) -> Tensor:
        weights = _SHARPNESS * F.normalize(heads, dim=2)
        own, other = ((weights @ x.T).softmax(dim=1) for x in (points, partners))
        shares = own.mean(dim=2)
        disagreement = -((own * other).sum(dim=1) + 1e-6).log().mean(dim=1)
        return disagreement + self.balance * (shares * shares.log()).sum(dim=1)
