"""How good a partition is, comparably across counts."""

import numpy as np

from .terrain import Terrain, is_narrow, mean_distances

_EVEN_BONUS, _EVEN_TOLERANCE = 0.12, 0.015
_CRUMB = 0.2  # of the size of the average point's cluster
_COARSENESS = 0.6
_LUMP_COST, _ENTROPY_COST = 0.3, 0.1


def silhouette(distances: np.ndarray, labels: np.ndarray) -> float:
    """From each point's mean distance to each cluster's members, itself included: (n, k)."""
    rows, sizes = np.arange(len(labels)), np.bincount(labels)[labels]
    own = distances[rows, labels] * sizes / np.maximum(sizes - 1, 1)
    distances[rows, labels] = np.inf
    other = distances.min(axis=1)
    return float(np.mean((sizes > 1) * (other - own) / np.maximum(own, other).clip(min=1e-12)))


def _squared_silhouette(points: np.ndarray, labels: np.ndarray) -> float:
    """Squared distances need only the clusters' means and spreads, and no n x n matrix."""
    return silhouette(mean_distances(points, points, labels), labels)


def _cut(terrain: Terrain, labels: np.ndarray) -> float:
    """The share of the links between neighbours that cross a border."""
    graph = terrain.graph
    crosses = labels.repeat(np.diff(graph.indptr)) != labels[graph.indices]
    return float(graph.data @ crosses / graph.data.sum())


def _evenness(shares: np.ndarray) -> float:
    """Near 1 for sizes too alike to be a coincidence, crumbs aside, and near 0 for all others."""
    shares = shares[shares > _CRUMB * (shares @ shares)]
    shares = shares / shares.sum()
    divergence = shares @ np.log(shares * len(shares))
    return float(np.exp(-divergence / _EVEN_TOLERANCE) * (1 - 1 / len(shares)) ** 2)


def merit(terrain: Terrain, labels: np.ndarray, width: float | None = None) -> float:
    """Wide silhouettes and few cut links. Evenness settles the near-ties of groups that overlap.

    `width` stands in for the silhouette.
    """
    shares, cut = np.bincount(labels) / len(labels), _cut(terrain, labels)
    bonus = _EVEN_BONUS * _evenness(shares)
    if width is None:
        width = _squared_silhouette(terrain.points, labels)
    if is_narrow(terrain.points):
        # Here even a border through a crowd cuts few links, and a far group hides the near ones.
        cut = np.sqrt(cut / (1 - shares @ shares))
        return width - cut + bonus - _COARSENESS / np.sqrt(len(shares))
    # The plain silhouette alone favours two halves, and the whitened one favours crumbs.
    widths = np.clip([width, _squared_silhouette(terrain.whitened, labels)], 1e-3, None)
    # Cutting few links is no feat for a few large clusters, nor a wide silhouette for very many.
    balance = _LUMP_COST * np.log(1 - shares @ shares) + _ENTROPY_COST * shares @ np.log(shares)
    return np.log(widths).mean() - cut + balance + bonus
