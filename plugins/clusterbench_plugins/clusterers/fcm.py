from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.special import softmax
from sklearn.cluster import kmeans_plusplus

import clusterbench

from ..copies import keeps_copies_together
from ..linear import unit_rows
from .base import Partitioner


@dataclass
class FCM(Partitioner):
    """Fuzzy c-means (Bezdek, 1981).

    In many dimensions the usual `m` of 2 pulls every centre onto the mean. The default is small
    enough for the centres to part along the data's first `n_clusters` directions.
    """

    m: Annotated[float, Field(gt=1)] | None = None
    n_init: PositiveInt = 3
    max_iter: PositiveInt = 100
    tol: PositiveFloat = 1e-5

    @keeps_copies_together
    def fit_predict(self, features: np.ndarray, y: None = None) -> np.ndarray:
        x = features - features.mean(axis=0)
        self.m_ = self.m or self._suitable_m(x)
        seeds = np.random.RandomState(self.random_state)
        tries = (
            self._descend(x, kmeans_plusplus(x, self.n_clusters, random_state=seeds)[0])
            for _ in range(self.n_init)
        )
        _, self.memberships_, centres = min(tries, key=lambda result: result[0])
        self.cluster_centers_ = centres + features.mean(axis=0)
        return self.memberships_.argmax(axis=1)

    def _suitable_m(self, x: np.ndarray) -> float:
        # Centres part along a direction that holds the share v of the unit vectors' variance
        # only while m < 1 / (1 - 2v).
        share = clusterbench.principal_components(unit_rows(x), self.n_clusters).variances[-1]
        return float(np.clip(1 + 2 * share, 1.02, 2))

    def _descend(self, x: np.ndarray, centres: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        norms, cost = np.einsum("ij,ij->i", x, x), np.inf
        for _ in range(self.max_iter):
            squared = norms - 2 * centres @ x.T + (centres**2).sum(axis=1, keepdims=True)
            squared = np.maximum(squared, 1e-30, dtype=float)
            memberships = softmax(np.log(squared) / (1 - self.m_), axis=0)
            weights = memberships**self.m_ + 1e-20
            centres = (weights / weights.sum(axis=1, keepdims=True)).astype(x.dtype) @ x
            previous, cost = cost, (weights * squared).sum()
            if previous - cost <= self.tol * cost:
                break
        return cost, memberships.T, centres
