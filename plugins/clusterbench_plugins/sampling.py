"""Clustering a sample, for methods whose time grows faster than the number of points."""

from collections.abc import Callable

import numpy as np

import clusterbench

from .graph import nearest

SAMPLE_SIZE = 20_000


def through_sample(
    cluster: Callable[[np.ndarray], np.ndarray], points: np.ndarray, size: int | None
) -> np.ndarray:
    """Cluster a sample, and give every point the label of its nearest sampled one."""
    some = clusterbench.fixed_sample(points, size)
    labels = cluster(some)
    return labels if some is points else labels[nearest(some, points, 1)[1][:, 0]]
