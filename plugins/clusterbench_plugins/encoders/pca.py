from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

import clusterbench

from ..linear import unit_rows


@dataclass
class PCA(clusterbench.Encoder):
    """Principal components of pixels or features, after the first `drop` of them."""

    n_components: PositiveInt = 50
    drop: NonNegativeInt = 0
    whiten: bool = False
    unit_length: bool = False

    deterministic = True
    accepts_features = True

    def fit(self, images: np.ndarray, y: None = None) -> Self:
        self.components_ = clusterbench.principal_components(images, self.drop + self.n_components)
        self.dropped_ = min(self.drop, len(images) - 1)  # one or two images still get a feature
        if (count := len(self.components_.variances)) <= self.dropped_:
            raise clusterbench.InputError(f"drop={self.drop} leaves none of the {count} components")
        return self

    def transform(self, images: np.ndarray) -> np.ndarray:
        codes, variances = self.components_.project(images), self.components_.variances
        if self.whiten:
            codes /= np.sqrt(variances + 1e-6 * variances[0] + 1e-30)
        codes = codes[:, self.dropped_ :]
        return unit_rows(codes) if self.unit_length else codes
