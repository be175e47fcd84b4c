"""The search for the best partition at one count."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from sklearn.cluster import KMeans

from ..graph import one_blas_thread
from ..linear import unit_rows
from .merit import handicap, merit, silhouette
from .polish import evened, polished
from .terrain import Terrain, bearings, is_narrow, means
from .trees import Dendrogram

SMALLEST_GROUP = 3
MOST_POLISH_GAIN = 0.3
_HOP_POWER = 1.25  # at 2, as for distances, islands would beat every finer partition
MANY = 50  # clusters, past which k-means is not tried


@dataclass(frozen=True)
class Proposal:
    labels: np.ndarray
    merit: float
    standing: float  # among partitions of any count

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1


def best_of(proposals: list[Proposal]) -> Proposal:
    return max(proposals, key=lambda proposal: proposal.merit)


class PartitionSearch:
    """Average linkage suits distinct, uneven groups; Ward and k-means suit those that overlap;
    walks and single linkage follow curved ones."""

    def __init__(self, terrain: Terrain, seed: int | None) -> None:
        self.terrain, self._seed = terrain, seed
        points = terrain.points
        self.average = Dendrogram(points, "average")
        self._ward = Dendrogram(bearings(points), "ward")
        self._trees = [self.average, Dendrogram.of_walks(terrain)]
        if is_narrow(points):
            self._single = Dendrogram(points, "single")
            self._hops = self._single.heights() ** _HOP_POWER  # the longest on the easiest path
        else:
            self._trees.append(Dendrogram(bearings(points), "average"))
            self._smooth = _smoothest_axes(terrain)

    def judged(self, labels: np.ndarray, width: float | None = None) -> Proposal:
        value = merit(self.terrain, labels, width)
        return Proposal(labels, value, value + handicap(self.terrain, labels))

    def at(self, count: int, to_beat: float = -np.inf) -> Proposal:
        """Spares the work that is unlikely to reach a standing of `to_beat`."""
        starts = self._judged_cuts(count, self._trees)
        # In few dimensions, straight borders may well be wrong.
        unpolished = starts + self._islands(count) if is_narrow(self.terrain.points) else []
        if max(start.standing for start in starts) < to_beat - MOST_POLISH_GAIN:
            return best_of(starts + unpolished)
        bar = best_of(starts).merit - MOST_POLISH_GAIN
        partitions = [start.labels for start in starts if start.merit > bar]
        partitions += self._kmeans(count)
        return best_of([self.judged(polished(self.terrain, p)) for p in partitions] + unpolished)

    def roughly_at(self, count: int) -> Proposal:
        return best_of(self._judged_cuts(count, [self.average]))

    def _islands(self, count: int) -> list[Proposal]:
        """Groups of any shape, judged by the gaps between them."""
        if (labels := self._single.cut(count, SMALLEST_GROUP)) is None:
            return []
        width = silhouette(means(self._hops, labels).T, labels)
        return [self.judged(labels, width)]

    def _judged_cuts(self, count: int, trees: list[Dendrogram]) -> list[Proposal]:
        """Those of `trees` that exist, and Ward's, which always does."""
        ward = self._ward.cut(count, 2)
        cuts = [tree.cut(count, SMALLEST_GROUP) for tree in trees]
        cuts.append(self._ward.cut(count, 1) if ward is None else ward)
        return [self.judged(labels) for labels in cuts if labels is not None]

    def _kmeans(self, count: int) -> Iterator[np.ndarray]:
        """Its clusters as they come, and brought to equal sizes."""
        points = self.terrain.points
        if count > min(MANY, len(points) / 8):
            return
        axes = points if is_narrow(points) else unit_rows(self._smooth[:, : max(2, count - 1)])
        # It warns when there are too few distinct points, and that result is dropped anyway.
        with one_blas_thread(), warnings.catch_warnings(action="ignore"):
            labels = KMeans(count, n_init=2, random_state=self._seed).fit_predict(axes).astype(int)
        yield from (s for s in (labels, evened(self.terrain, labels)) if len(set(s)) == count)


def _smoothest_axes(terrain: Terrain) -> np.ndarray:
    """Locality preserving projections (He and Niyogi, 2003): a linear spectral embedding."""
    points = (terrain.reduced - terrain.reduced.mean(axis=0)).astype(float)
    total = (points.T * terrain.graph.sum(axis=1)) @ points + 1e-4 * np.eye(points.shape[1])
    return points @ linalg.eigh(points.T @ (terrain.graph @ points), total)[1][:, ::-1]
