"""Subspace clustering by least-squares regression (Lu et al., 2012)."""

from dataclasses import dataclass

import numpy as np
from pydantic import PositiveFloat

import clusterbench

from ..copies import keeps_copies_together
from ..graph import spectral_labels
from ..subspaces import singular_vectors
from .base import Partitioner


@dataclass
class LSR2(Partitioner):
    """Least-squares regression of each point on all the points; then spectral. Dense."""

    lam: PositiveFloat = 0.004

    @keeps_copies_together
    def fit_predict(self, features: np.ndarray, y: None = None) -> np.ndarray:
        clusterbench.require_memory(10 * len(features) ** 2, instead="slrr or lsc-k")
        return spectral_labels(self.affinity(features), self.n_clusters, self.random_state)

    def affinity(self, features: np.ndarray) -> np.ndarray:
        hat = self._hat(features)
        return np.abs(hat, out=hat)

    def _hat(self, features: np.ndarray) -> np.ndarray:
        vectors, values = singular_vectors(features)
        root = (vectors * values / np.sqrt(values**2 + self.lam)).astype(np.float32)
        return root @ root.T.copy()


@dataclass
class LSR1(LSR2):
    """Least-squares regression of each point on the other points; then spectral. Dense."""

    lam: PositiveFloat = 0.001

    def affinity(self, features: np.ndarray) -> np.ndarray:
        hat = self._hat(features)
        gain = 1 / np.maximum(1 - hat.diagonal(), 1e-7)
        for row, own in zip(np.abs(hat, out=hat), gain):
            row *= own + gain
        np.fill_diagonal(hat, 0)
        return hat
