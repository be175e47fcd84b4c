"""How good a partition is, comparably across counts."""

import numpy as np

from .terrain import Terrain, mean_distances

_EVEN_BONUS, _EVEN_TOLERANCE = 0.1, 0.015


def silhouette(points: np.ndarray, labels: np.ndarray) -> float:
    """On squared distances, which need only the clusters' means and spreads: no n x n matrix."""
    distances, rows = mean_distances(points, points, labels), np.arange(len(points))
    sizes = np.bincount(labels)[labels]
    own = distances[rows, labels] * sizes / np.maximum(sizes - 1, 1)
    distances[rows, labels] = np.inf
    other = distances.min(axis=1)
    return float(np.mean((sizes > 1) * (other - own) / np.maximum(own, other).clip(min=1e-12)))


def cohesion(terrain: Terrain, labels: np.ndarray) -> float:
    """The share of the links between neighbours that stay inside a cluster."""
    graph = terrain.graph
    is_inside = labels.repeat(np.diff(graph.indptr)) == labels[graph.indices]
    return float(graph.data @ is_inside / graph.data.sum())


def evenness(labels: np.ndarray) -> float:
    """Near 1 for sizes too alike to be a coincidence, and near 0 for all others."""
    shares = np.bincount(labels) / len(labels)
    return float(np.exp(-(shares @ np.log(shares * len(shares))) / _EVEN_TOLERANCE))


def merit(terrain: Terrain, labels: np.ndarray) -> float:
    """The plain silhouette alone favours two halves, and the whitened one favours crumbs.

    Evenness only settles near-ties, which arise where groups overlap.
    """
    widths = [max(silhouette(view, labels), 1e-3) for view in (terrain.points, terrain.whitened)]
    return np.log(widths).mean() + cohesion(terrain, labels) + _EVEN_BONUS * evenness(labels)
