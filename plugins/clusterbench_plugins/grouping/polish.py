"""Redrawing borders with a linear classifier that neighbours must agree on."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .terrain import Terrain, membership

NEIGHBOR_SAY = 2 / 3
_ROUNDS, _EVEN_ROUNDS, _SINKHORN_ROUNDS = 5, 8, 10
_EVEN_SHARPNESS = 0.5


@dataclass(frozen=True)
class Discriminant:
    """Linear discriminant analysis, with the shared covariance shrunk halfway to a sphere."""

    weights: np.ndarray
    offsets: np.ndarray

    @classmethod
    def fit(cls, points: np.ndarray, shares: Any) -> Self:
        """`shares` is (k, n): how much of each point is in each cluster."""
        sizes = shares.sum(axis=1) + 1e-6
        centres = shares @ points / sizes[:, None]
        within = (points.T @ points - (centres.T * sizes) @ centres) / len(points)
        within[np.diag_indices_from(within)] += max(within.diagonal().mean(), 1e-5)
        weights = np.linalg.solve(within, centres.T)
        return cls(weights, -(weights.T * centres).sum(axis=1) / 2)

    def scores(self, points: np.ndarray) -> np.ndarray:
        return points @ self.weights + self.offsets


def _agreed_scores(terrain: Terrain, shares: Any) -> np.ndarray:
    own = Discriminant.fit(terrain.reduced, shares).scores(terrain.reduced)
    return (1 - NEIGHBOR_SAY) * own + NEIGHBOR_SAY * (terrain.walk @ own)


def polished(terrain: Terrain, labels: np.ndarray) -> np.ndarray:
    """Sizes are free, but no cluster is lost."""
    for _ in range(_ROUNDS):
        moved = _agreed_scores(terrain, membership(labels)).argmax(axis=1)
        if (moved == labels).all() or not np.bincount(moved, minlength=labels.max() + 1).all():
            break
        labels = moved
    return labels


def evened(terrain: Terrain, labels: np.ndarray) -> np.ndarray:
    """With soft memberships that Sinkhorn's scaling holds to equal sizes."""
    shares = membership(labels)
    for _ in range(_EVEN_ROUNDS):
        scores = _EVEN_SHARPNESS * _agreed_scores(terrain, shares)
        odds = np.exp((scores - scores.max(axis=1, keepdims=True)).clip(min=-30))
        per_point = np.ones(len(odds), np.float32)
        for _ in range(_SINKHORN_ROUNDS):
            per_cluster = 1 / (per_point @ odds)
            per_point = 1 / (odds @ per_cluster)
        shares = (odds * per_cluster).T * per_point
    return shares.argmax(axis=0)
