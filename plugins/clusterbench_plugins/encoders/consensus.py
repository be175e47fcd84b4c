from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt

import clusterbench

from ..diffusion import Diffusion
from ..graph import nearest
from ..linear import unit_rows

_DIMENSIONS = 64
_LENDERS = 3


@dataclass
class Consensus(clusterbench.Encoder):
    """Two encoders' features, joined, beside their mean over a walk of `steps` between neighbours.

    Contrastive training spreads a large group as widely as many small ones. The walk draws each
    well-connected group together again, whatever its size. The `second` encoder counts `weight`
    times as much as the `first`. An unseen image borrows the walks of its nearest training images.
    """

    first: str = "patch-contrastive"
    second: str = "scatter+pca[drop=2]"
    weight: NonNegativeFloat = 0.4
    steps: NonNegativeInt = 15

    deterministic = True

    @property
    def inputs(self) -> list[str]:
        return [self.first, self.second]

    def fit(self, inputs: list[np.ndarray], y: None = None) -> Self:
        self.fit_transform(inputs)
        return self

    def fit_transform(self, inputs: list[np.ndarray], y: None = None) -> np.ndarray:
        self.components_ = [clusterbench.principal_components(x, _DIMENSIONS) for x in inputs]
        self.points_ = walked = self._join(inputs)
        diffusion = Diffusion(self.points_)
        for _ in range(self.steps):
            walked = diffusion.step(walked)
        walked = unit_rows(walked)
        self.walked_ = unit_rows(walked - walked.mean(axis=0))
        return np.hstack([self.points_, self.walked_])

    def transform(self, inputs: list[np.ndarray]) -> np.ndarray:
        points = self._join(inputs)
        lenders = nearest(self.points_, points, _LENDERS)[1]
        return np.hstack([points, unit_rows(self.walked_[lenders].mean(axis=1))])

    def _join(self, inputs: list[np.ndarray]) -> np.ndarray:
        first, second = (unit_rows(c.project(x)) for c, x in zip(self.components_, inputs))
        return unit_rows(np.hstack([first, self.weight * second]))
