"""Landmark-based spectral clustering (Chen and Cai, 2011)."""

from dataclasses import dataclass

import numpy as np
from pydantic import PositiveInt
from sklearn.cluster import KMeans

from .. import graph
from ..copies import keeps_copies_together
from ..linear import unit_rows
from .base import Partitioner


@dataclass
class LSCR(Partitioner):
    """Spectral clustering through each point's nearest landmarks, chosen at random."""

    n_landmarks: PositiveInt = 1000
    n_neighbors: PositiveInt = 5

    def landmarks(self, features: np.ndarray, count: int) -> np.ndarray:
        return features[np.random.default_rng(self.random_state).permutation(len(features))[:count]]

    @keeps_copies_together
    def fit_predict(self, features: np.ndarray, y: None = None) -> np.ndarray:
        count = max(min(self.n_landmarks, len(features) // 2), self.n_clusters)
        landmarks = self.landmarks(features, count)
        distances, rows = graph.nearest(landmarks, features, self.n_neighbors)
        squared = distances.astype(float) ** 2
        weights = np.exp((squared[:, :1] - squared) / (2 * distances.mean() ** 2 + 1e-30)) + 1e-12
        z = graph.weighted_graph(weights / weights.sum(axis=1, keepdims=True), rows, count)
        z = z[:, z.sum(axis=0) > 0]
        # The left singular vectors of Z D^-1/2 follow from the landmarks' graph Z'Z, of degrees D.
        right = graph.top_eigenvectors(z.T @ z, self.n_clusters + 1, self.random_state)
        left = unit_rows((z @ (right / np.sqrt(z.sum(axis=0))[:, None])).T).T
        # Only in a connected graph is the first vector constant, and so worth dropping.
        is_constant = np.ptp(left[:, 0]) < 1e-6 and left.shape[1] > 1
        return self.kmeans(unit_rows(left[:, 1:] if is_constant else left[:, : self.n_clusters]))


@dataclass
class LSCK(LSCR):
    """Spectral clustering through each point's nearest landmarks, placed by a short k-means."""

    def landmarks(self, features: np.ndarray, count: int) -> np.ndarray:
        start = super().landmarks(features, count)
        return KMeans(count, init=start, n_init=1, max_iter=5).fit(features).cluster_centers_
