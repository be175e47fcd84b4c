"""The points that are searched, in the forms that the search reads."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

import clusterbench

from ..graph import neighbors, weighted_graph
from ..linear import unit_rows

_NARROW = 16  # in so few dimensions, the distance from the mean matters as much as the direction
_COMPONENTS, _POLISHED_COMPONENTS = 128, 64
_WHITENED_RANK = 10
_UNLIKE_UNITS = 30
_NEIGHBORS = 15


def coordinates(features: np.ndarray) -> np.ndarray:
    """The leading principal components that vary, scaled to a total variance of 1."""
    components = clusterbench.principal_components(features := _in_one_unit(features), _COMPONENTS)
    total = components.variances.sum()
    rank = max(1, int(np.sum(components.variances > 1e-6 * total)))
    points = replace(components, axes=components.axes[:, :rank]).project(features)
    points /= np.sqrt(total) or 1
    if features.shape[1] > _NARROW and len(points) - 1 <= rank <= _NARROW:
        # A handful of points spans few dimensions without being narrow.
        return np.pad(points, ((0, 0), (0, _NARROW + 1 - rank)))
    return points


def _in_one_unit(features: np.ndarray) -> np.ndarray:
    """Measurements in unlike units are standardised, or the largest would decide alone."""
    some = clusterbench.fixed_sample(features, 2000).astype(float)
    deviations = some.std(axis=0)
    varies = deviations > 1e-6 * np.abs(some).max(axis=0)
    if not varies.any() or deviations.max() < _UNLIKE_UNITS * np.median(deviations[varies]):
        return features
    # Learned codes with idle dimensions also differ in scale, but those lie around zero.
    if np.median(np.abs(some.mean(axis=0))[varies] / deviations[varies]) < 2:
        return features
    return features / np.where(varies, deviations, 1).astype(np.float32)


def is_narrow(points: np.ndarray) -> bool:
    return points.shape[1] <= _NARROW


def bearings(points: np.ndarray) -> np.ndarray:
    """Directions from the mean. Without this, dull points near it are everyone's neighbours."""
    return points if is_narrow(points) else unit_rows(points)


def for_polishing(points: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(bearings(points)[:, :_POLISHED_COMPONENTS])


@dataclass(frozen=True)
class Terrain:
    points: np.ndarray
    whitened: np.ndarray  # with the few strongest components, such as pose or lighting, damped
    reduced: np.ndarray
    graph: Any  # sparse and symmetric
    walk: Any  # the graph with rows that sum to 1

    @classmethod
    def of(cls, points: np.ndarray) -> Self:
        whitened = points
        if not is_narrow(points):
            variances = points.var(axis=0)
            floor = variances[min(_WHITENED_RANK, len(points) // 4)] + 1e-6
            whitened = unit_rows(points / np.sqrt(variances + floor))
        graph = _fuzzy_graph(bearings(points))
        walk = sparse.diags_array(1 / graph.sum(axis=1)) @ graph
        return cls(points, whitened, for_polishing(points), graph, walk)


def _fuzzy_graph(points: np.ndarray) -> Any:
    """UMAP's weights (McInnes et al., 2018): each point's sum alike, however dense its region."""
    distances, rows = neighbors(points, min(_NEIGHBORS, len(points) // 4 + 1))
    excess = distances - distances[:, :1]
    low, high = np.zeros((len(points), 1)), 10 * excess[:, -1:] + 1e-9
    for _ in range(20):
        width = (low + high) / 2
        weights = np.exp(-excess / width)
        is_wide = weights.sum(axis=1, keepdims=True) > np.log2(rows.shape[1] + 1)
        low, high = np.where(is_wide, low, width), np.where(is_wide, width, high)
    links = weighted_graph(weights.astype(np.float32), rows, len(points))
    return links + links.T - links * links.T


def membership(labels: np.ndarray) -> Any:
    """Sparse (k, n), with a 1 where a cluster holds a point."""
    ones = np.ones(len(labels), np.float32)
    return sparse.csc_array((ones, labels, np.arange(len(labels) + 1)))


def means(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return membership(labels) @ values / np.bincount(labels).astype(np.float32)[:, None]


def renumbered(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]


def squared_norms(points: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", points, points)


def squared_distances(points: np.ndarray, others: np.ndarray, extra: Any = 0) -> np.ndarray:
    """Plus `extra` for each of the others. The sums ride along in the product, to save passes."""
    left = np.column_stack([points, squared_norms(points), np.ones(len(points), points.dtype)])
    right = np.column_stack(
        [-2 * others, np.ones(len(others), others.dtype), squared_norms(others) + extra]
    )
    distances = left @ right.T
    return np.maximum(distances, 0, out=distances)


def mean_distances(points: np.ndarray, members: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(n, k): the mean squared distance from each point to each cluster's members."""
    centres = means(members, labels)
    spreads = means(squared_norms(members)[:, None], labels)[:, 0] - squared_norms(centres)
    return squared_distances(points, centres, spreads)
