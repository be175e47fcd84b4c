"""How good a partition is.

The weights are those that did best over resamplings of many image sets, with different skews,
counts and sizes.
"""

import numpy as np

from .terrain import Terrain, is_narrow, mean_distances

_EVEN_BONUS, _EVEN_TOLERANCE = 0.14, 0.015
_CRUMB = 0.2  # of the size of the average point's cluster
_VIEW_WEIGHTS = (0.4, 0.6)
_ENTROPY_COST = 0.5  # a spare cluster is better spent on a small group than on halving a large one
_CUT_REFUND, _ENTROPY_REFUND = 0.6, 0.3
_LUMP_COST, _COARSENESS = 0.42, 0.6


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


def _concentration(shares: np.ndarray) -> float:
    """The chance that two points share a cluster."""
    return float(shares @ shares)


def _entropy(shares: np.ndarray) -> float:
    return float(-shares @ np.log(shares))


def _evenness(shares: np.ndarray) -> float:
    """Near 1 for sizes too alike to be a coincidence, crumbs aside, and near 0 for all others."""
    shares = shares[shares > _CRUMB * _concentration(shares)]
    shares = shares / shares.sum()
    divergence = np.log(len(shares)) - _entropy(shares)
    return float(np.exp(-divergence / _EVEN_TOLERANCE) * (1 - 1 / len(shares)) ** 2)


def merit(terrain: Terrain, labels: np.ndarray, width: float | None = None) -> float:
    """Among partitions of one count: wide silhouettes, and few cut links. Evenness settles the
    near-ties of groups that overlap. `width` stands in for the silhouette."""
    shares, cut = np.bincount(labels) / len(labels), _cut(terrain, labels)
    bonus = _EVEN_BONUS * _evenness(shares)
    if width is None:
        width = _squared_silhouette(terrain.points, labels)
    if is_narrow(terrain.points):  # where even a border through a crowd cuts few links
        return width - np.sqrt(cut / (1 - _concentration(shares))) + bonus
    # The plain silhouette alone favours two halves, and the whitened one favours crumbs.
    widths = np.clip([width, _squared_silhouette(terrain.whitened, labels)], 1e-3, None)
    return float(np.log(widths) @ _VIEW_WEIGHTS) - cut - _ENTROPY_COST * _entropy(shares) + bonus


def handicap(terrain: Terrain, labels: np.ndarray) -> float:
    """Added to the merit, to compare across counts: a few large clusters have it too easy."""
    shares = np.bincount(labels) / len(labels)
    if is_narrow(terrain.points):  # where one far group hides all the near ones
        return -_COARSENESS / np.sqrt(len(shares))
    # No worse than for two halves, or one dominant group would be cut up to avoid it.
    lumpiness = -np.log(max(1 - _concentration(shares), 0.5))
    refund = _CUT_REFUND * _cut(terrain, labels) + _ENTROPY_REFUND * _entropy(shares)
    return refund - _LUMP_COST * lumpiness
