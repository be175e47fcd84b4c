"""Agglomerative trees, cut so that stray points do not use up the count."""

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from .terrain import mean_distances, renumbered, squared_distances


class Dendrogram:
    def __init__(self, points: np.ndarray, method: str) -> None:
        distances = squareform(squared_distances(points, points), checks=False)
        self._points = points
        self._merges = hierarchy.linkage(
            np.sqrt(distances) if method == "ward" else distances, method
        )
        self._children = self._merges[:, :2].astype(int)
        self._sizes = np.concatenate([np.ones(len(points)), self._merges[:, 3]])

    def cut(self, count: int, smallest: int) -> np.ndarray | None:
        """The highest cut with `count` branches of at least `smallest` points, if there is one.

        The points of lesser branches join the nearest of those.
        """
        n = len(self._points)
        is_large = self._sizes >= smallest
        counts = is_large[:n].sum() + np.cumsum(
            np.concatenate([[0], is_large[n:] - is_large[self._children].sum(axis=1)])
        )
        if count not in counts:
            return None
        done = np.flatnonzero(counts == count)[-1]
        roots = np.arange(n + done)
        roots[self._children[:done]] = roots[n:, None]
        for _ in range(n.bit_length()):
            roots = roots[roots]
        is_kept = is_large[roots[:n]]
        labels = np.empty(n, int)
        labels[is_kept] = kept = renumbered(roots[:n][is_kept])
        strays, members = self._points[~is_kept], self._points[is_kept]
        labels[~is_kept] = mean_distances(strays, members, kept).argmin(axis=1)
        return labels
