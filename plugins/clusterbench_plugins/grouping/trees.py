"""Agglomerative trees, cut so that stray points do not use up the count."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from .terrain import Terrain, mean_distances, renumbered, squared_distances

_WALK_STEPS = 3


class Dendrogram:
    def __init__(self, points: np.ndarray, method: str, condensed: Any = None) -> None:
        """Average linkage reads squared distances, and the others plain ones."""
        if condensed is None:
            condensed = squareform(squared_distances(points, points), checks=False)
            condensed = condensed if method == "average" else np.sqrt(condensed)
        self._points, self._method = points, method
        self._merges = hierarchy.linkage(condensed, method)
        self._children = self._merges[:, :2].astype(int)
        self._sizes = np.concatenate([np.ones(len(points)), self._merges[:, 3]])

    @classmethod
    def of_walks(cls, terrain: Terrain) -> Self:
        """Joins what short random walks connect, much as Paris does (Bonald et al., 2018)."""
        visits = first = terrain.walk.toarray()
        for _ in range(_WALK_STEPS - 1):
            visits = terrain.walk @ visits
            visits += first
        visits /= terrain.graph.sum(axis=1)
        affinities = squareform(visits, checks=False).astype(float)
        return cls(terrain.points, "average", affinities.max() - affinities)

    def heights(self) -> np.ndarray:
        """(n, n): where each pair of points is joined."""
        return squareform(hierarchy.cophenet(self._merges).astype(np.float32))

    def twigs(self, smallest: int, largest: int, rise: float) -> Iterator[list[int]]:
        """Branches of such sizes that join the rest only at `rise` times their own height."""
        nodes = hierarchy.to_tree(self._merges, rd=True)[1]
        for parent in reversed(nodes[len(self._points) :]):
            for node in (parent.left, parent.right):
                if smallest <= node.count <= largest and parent.dist > rise * node.dist:
                    yield node.pre_order()

    def cut(self, count: int, smallest: int) -> np.ndarray | None:
        """The highest cut with `count` branches of at least `smallest` points, if there is one.

        The points of lesser branches join the nearest of those.
        """
        n = len(self._points)
        is_large = self._sizes >= smallest
        changes = is_large[n:] - is_large[self._children].sum(axis=1)
        counts = np.cumsum(np.concatenate([[is_large[:n].sum()], changes]))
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
        if self._method == "single":
            labels[~is_kept] = kept[squared_distances(strays, members).argmin(axis=1)]
        else:
            labels[~is_kept] = mean_distances(strays, members, kept).argmin(axis=1)
        return labels
