"""Scores of one clustering that need no labels."""

import numpy as np

from ..plugin.arrays import flatten, sample_indices
from ..plugin.components import principal_components
from .metrics import NOISE

_POINTS = 1500
_MOST_FEATURES = 4096
_NEIGHBOURS = 5
_CLOUD_AXES = 100
_LLOYD_STEPS = 8
_LEAK_FLOOR = 0.02  # or the last few stray neighbours would outweigh all else


def of_clustering(features: np.ndarray | None, labels: np.ndarray) -> dict[str, float]:
    """What a worker adds to every run's scores. An end-to-end method's features are its images."""
    if features is None:  # a clusterer of other clusterers' labels
        return {}
    rows = sample_indices(len(labels), _POINTS)
    labels = labels[rows]
    count = len(np.unique(labels[labels != NOISE]))
    if not 1 < count < len(labels):
        return {"separation": 0.0, "silhouette": 0.0}
    points = _points(features, rows)
    squares = _squared_distances(points)
    width = _silhouette(np.sqrt(squares), labels)
    cloud, parts = _clustered_cloud(points, count)
    by_chance = _leak(_squared_distances(cloud), parts)
    separation = (by_chance + _LEAK_FLOOR) / (_leak(squares, labels) + _LEAK_FLOOR)
    return {"separation": separation, "silhouette": width}


def _silhouette(distances: np.ndarray, labels: np.ndarray) -> float:
    """scikit-learn's, without noise. Its loop over the rows would cost more than a quick run."""
    members = labels[:, None] == np.unique(labels[labels != NOISE])
    is_kept, sizes = members.any(axis=1), members.sum(axis=0)
    sums, members = (distances @ members.astype(np.float32))[is_kept], members[is_kept]
    if len(sizes) == len(members):
        return 0.0
    own_sizes = sizes[members.argmax(axis=1)]
    inside = sums[members] / (own_sizes - 1).clip(1)
    outside = np.where(members, np.inf, sums / sizes).min(axis=1)
    widths = (outside - inside) / np.maximum(inside, outside).clip(1e-30)
    return float(np.where(own_sizes > 1, widths, 0).mean())


def _points(features: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Centred and scaled, so that float32 holds their distances whatever their units."""
    columns = sample_indices(features[0].size, _MOST_FEATURES)
    points = flatten(features.reshape(len(features), -1)[np.ix_(rows, columns)])
    points /= np.abs(points).max() or 1
    return points - points.mean(axis=0)


def _squared_distances(points: np.ndarray) -> np.ndarray:
    squares = points @ points.T
    lengths = squares.diagonal().copy()
    squares *= -2
    squares += lengths
    squares += lengths[:, None]
    np.fill_diagonal(squares, 0)
    return np.abs(squares, out=squares)


def _leak(distances: np.ndarray, labels: np.ndarray) -> float:
    """The share of nearest neighbours that are in another cluster, over its value by chance.

    Noise is in no cluster. `distances` is overwritten.
    """
    np.fill_diagonal(distances, np.inf)
    rows, neighbours = np.arange(len(labels)), []
    for _ in range(min(_NEIGHBOURS, len(labels) - 1)):  # for so few, quicker than a partition
        nearest = distances.argmin(axis=1)
        distances[rows, nearest] = np.inf
        neighbours.append(labels[nearest])
    found = np.array(neighbours)
    together = ((found == labels) & (labels != NOISE)).mean()
    clusters = np.unique(labels[labels != NOISE])
    chance = sum((labels == cluster).mean() * (found == cluster).mean() for cluster in clusters)
    return float((1 - together) / max(1 - chance, 1e-9))


def _clustered_cloud(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """One Gaussian with the points' spread, and its k-means labels: no clusters, cut into `count`.

    It plays the part of the reference in the gap statistic (Tibshirani et al., 2001).
    """
    deviations = np.sqrt(principal_components(points, _CLOUD_AXES).variances)
    noise = np.random.RandomState(0).normal(size=(len(points), len(deviations)))
    cloud = noise.astype(np.float32) * deviations
    centres = cloud[:count]
    for _ in range(_LLOYD_STEPS):  # scikit-learn's KMeans takes longer to start than this to end
        labels = ((centres**2).sum(axis=1) - 2 * cloud @ centres.T).argmin(axis=1)
        members = np.eye(count, dtype=np.float32)[labels]
        centres = members.T @ cloud / members.sum(axis=0).clip(1)[:, None]
    return cloud, labels
