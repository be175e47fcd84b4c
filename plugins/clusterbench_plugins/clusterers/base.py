from dataclasses import dataclass

import numpy as np
from pydantic import PositiveInt
from sklearn import cluster

import clusterbench


@dataclass
class Partitioner(clusterbench.Clusterer):
    """A seeded clusterer that is told how many clusters to find."""

    n_clusters: PositiveInt = 8
    random_state: int | None = None

    def kmeans(self, points: np.ndarray) -> np.ndarray:
        return cluster.KMeans(
            self.n_clusters, n_init=10, random_state=self.random_state
        ).fit_predict(points)
