import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

import clusterbench

from ..smoothing import Smoothing

_JOINED_SIZE = 512


@dataclass
class MultiAE(clusterbench.Encoder):
    """The Multi-autoencoder of Mabu et al. (2018): a `single-ae` for each view, codes joined.

    The views are `color`, `gray` and `sobel`. By default their codes add up to about 512
    features. Each joined code is averaged with its nearest `neighbors`, as each view's was before.
    Settings that are left unset are those of `single-ae`.
    """

    views: str = "color+sobel"
    code_size: PositiveInt | None = None
    epochs: PositiveInt | None = None
    pretrain_epochs: NonNegativeInt | None = None
    neighbors: NonNegativeInt = 5

    budgets = {"paper": {"neighbors": 0}}
    deterministic = True  # the joining is; each network is still trained for each seed

    @property
    def inputs(self) -> list[str]:
        views = [view.strip() for view in self.views.split("+")]
        settings = {
            "code_size": self.code_size or math.ceil(_JOINED_SIZE / max(2, len(views))),
            "epochs": self.epochs,
            "pretrain_epochs": self.pretrain_epochs,
            "neighbors": self.neighbors,
        }
        given = ",".join(f"{name}={value}" for name, value in settings.items() if value is not None)
        return [f"single-ae[view={view},{given}]" for view in views]

    def fit(self, codes: list[np.ndarray], y: None = None) -> Self:
        self.smoothing_ = Smoothing(np.hstack(codes), self.neighbors)
        return self

    def transform(self, codes: list[np.ndarray]) -> np.ndarray:
        return self.smoothing_(np.hstack(codes))
