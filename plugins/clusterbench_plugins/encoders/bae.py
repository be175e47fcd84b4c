import math
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

import clusterbench

from ..graph import neighbor_graph
from ..linear import reduce, softly_whitened, unit_rows
from ..neural.device import to_tensor
from ..neural.trained import QUICK
from ..neural.training import Trainer
from .sae import StackedAutoencoder

_MOST_BRANCH_FEATURES = 512
_USUAL_COUNT = 50_000
_NEIGHBORS, _SEARCH_WIDTH, _SEARCH_SIZE = 10, 40, 3000


@dataclass
class BAE(StackedAutoencoder):
    """The hybrid autoencoder of Chen and Huang (2019): an SAE over its branches' joined codes.

        images -+-> CAE -> code -+
                |                +-> joined -> SAE -> 10 features
                +-> AAE -> code -+

    Any encoders can be the branches. Their codes are scaled to one size, and then by `weights`.
    With a `whitening_rank`, about that many of each one's principal components count alike.
    The SAE reconstructs the mean code of the images that lie `hops` random steps away on a graph
    of nearest neighbours (fewer steps for under 50,000 images); with 0, the image's own code.
    The `paper` budget turns that off, and the additions of `sae`, `cae` and `aae`.
    """

    branches: Annotated[tuple[str, ...], Field(min_length=1)] | str = ("cae", "aae")
    weights: tuple[PositiveFloat, ...] | None = None
    whitening_rank: NonNegativeInt | None = None
    hops: NonNegativeInt = 32
    noise: NonNegativeFloat = 1.0
    batch_size: PositiveInt = 128

    usual_steps = 600
    fewest_steps = 200
    budgets = {
        "quick": QUICK,
        "paper": {**StackedAutoencoder.budgets["paper"], "hops": 0, "learning_rate": 2.0},
    }

    def check(self) -> None:
        super().check()
        if self.weights and len(self.weights) != len(self.inputs):
            raise clusterbench.InputError("weights needs one number for each branch")

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.branches,) if isinstance(self.branches, str) else self.branches

    def fit(self, codes: list[np.ndarray], y: None = None) -> Self:  # type: ignore[override]
        self.components_ = [
            clusterbench.principal_components(code, _MOST_BRANCH_FEATURES) for code in codes
        ]
        return super().fit(self._join(codes))

    def transform(self, codes: list[np.ndarray]) -> np.ndarray:  # type: ignore[override]
        return super().transform(self._join(codes))

    def learn(self, trainer: Trainer, data: Tensor) -> None:
        hops = round(self.hops * math.sqrt(min(1, len(data) / _USUAL_COUNT)))
        targets = to_tensor(neighborhood_means(data.cpu().numpy(), hops), self.device_)

        def loss(indices: Tensor) -> Tensor:
            return self.network_.squared_error(self.noisy_code(data[indices]), targets[indices])

        trainer.train(loss, len(data), self.schedule(len(data)))

    def _join(self, codes: list[np.ndarray]) -> np.ndarray:
        weights = self.weights or [1] * len(codes)
        branches = zip(weights, self.components_, codes)
        return np.hstack([weight * self._scaled(basis, code) for weight, basis, code in branches])

    def _scaled(self, basis: clusterbench.Components, code: np.ndarray) -> np.ndarray:
        """Centred rows with a length of about 1."""
        if self.whitening_rank is not None:
            return softly_whitened(basis, code, self.whitening_rank)
        centred = (
            basis.project(code) if code.shape[1] > _MOST_BRANCH_FEATURES else code - basis.mean
        )
        return centred / (math.sqrt(basis.variances.sum()) or 1)


def neighborhood_means(codes: np.ndarray, hops: int) -> np.ndarray:
    """Where a random walk from each centred code ends on average, back at the codes' length."""
    if not hops:
        return codes
    graph = neighbor_graph(reduce(codes, _SEARCH_WIDTH), _NEIGHBORS, _SEARCH_SIZE)
    step = (graph / graph.sum(axis=1)[:, None]).tocsr().astype(np.float32)
    means = codes
    for _ in range(hops):
        means = step @ means
    return unit_rows(means - means.mean(axis=0)) * np.linalg.norm(codes, axis=1).mean()
