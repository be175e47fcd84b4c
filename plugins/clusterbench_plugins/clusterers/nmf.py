from dataclasses import dataclass

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from sklearn import decomposition

from ..copies import keeps_copies_together
from .base import Partitioner


@dataclass
class NMF(Partitioner):
    """k-means on the coefficients of a non-negative factorisation of rank `n_clusters`.

    A feature that takes negative values is shifted to start at zero.
    """

    max_iter: PositiveInt = 500
    tol: PositiveFloat = 1e-3

    @keeps_copies_together
    def fit_predict(self, features: np.ndarray, y: None = None) -> np.ndarray:
        model = decomposition.NMF(
            self.n_clusters, max_iter=self.max_iter, tol=self.tol, random_state=self.random_state
        )
        coefficients = model.fit_transform(features - features.min(axis=0).clip(max=0))
        return self.kmeans(coefficients * np.linalg.norm(model.components_, axis=1))
