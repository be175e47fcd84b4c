"""The search for the best partition, at one count or over all."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from sklearn.cluster import KMeans

from ..linear import unit_rows
from .merit import merit, silhouette
from .polish import evened, polished
from .terrain import Terrain, bearings, is_narrow, means
from .trees import Dendrogram

SMALLEST_GROUP = 3
_COUNT_STEP = 1.35
_MOST_POLISH_GAIN = 0.4
_MOST_FOR_KMEANS = 50


@dataclass(frozen=True)
class Proposal:
    labels: np.ndarray
    merit: float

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
            self._hops = self._single.heights()  # the longest hop on the easiest path
        else:
            self._trees.append(Dendrogram(bearings(points), "average"))
            self._smooth = _smoothest_axes(terrain)

    def judged(self, labels: np.ndarray) -> Proposal:
        return Proposal(labels, merit(self.terrain, labels))

    def at(self, count: int, to_beat: float = -np.inf) -> Proposal:
        starts = [self.judged(s) for s in {s.tobytes(): s for s in self._cuts(count)}.values()]
        if best_of(starts).merit < to_beat - _MOST_POLISH_GAIN:
            return best_of(starts)
        partitions = [start.labels for start in starts] + list(self._kmeans(count))
        proposals = [self.judged(polished(self.terrain, labels)) for labels in partitions]
        if is_narrow(self.terrain.points):  # where straight borders may well be wrong
            proposals += starts
            if (islands := self._single.cut(count, SMALLEST_GROUP)) is not None:
                width = silhouette(means(self._hops, islands).T, islands)
                proposals.append(Proposal(islands, merit(self.terrain, islands, width)))
        return best_of(proposals)

    def over_counts(self) -> Proposal:
        """Counts grow by steps; then the gaps beside the two best are halved until none is left."""
        tried: dict[int, Proposal] = {}
        wanted, most = [2], len(self.terrain.points) // 2
        while wanted[-1] < most:
            wanted.append(min(most, max(wanted[-1] + 1, int(wanted[-1] * _COUNT_STEP))))
        while wanted:
            for count in wanted:
                tried[count] = self.at(count, max((p.merit for p in tried.values()), default=-9))
            counts = np.array(sorted(tried))
            leaders = np.argsort([-tried[count].merit for count in counts], kind="stable")[:2]
            gaps = np.clip([*leaders - 1, *leaders + 1], 0, len(counts) - 1)
            wanted = sorted(
                set(((counts[gaps] + counts[[*leaders] * 2]) // 2).tolist()) - set(tried)
            )
        return best_of(list(tried.values()))

    def _cuts(self, count: int) -> Iterator[np.ndarray]:
        cuts = [tree.cut(count, SMALLEST_GROUP) for tree in self._trees]
        ward = self._ward.cut(count, 2)
        cuts.append(self._ward.cut(count, 1) if ward is None else ward)
        return (labels for labels in cuts if labels is not None)

    def _kmeans(self, count: int) -> Iterator[np.ndarray]:
        """Its clusters as they come, and brought to equal sizes."""
        points = self.terrain.points
        if count > min(_MOST_FOR_KMEANS, len(points) / 8):
            return
        axes = points if is_narrow(points) else unit_rows(self._smooth[:, : max(2, count - 1)])
        with warnings.catch_warnings(action="ignore"):  # of too few distinct points
            labels = KMeans(count, n_init=2, random_state=self._seed).fit_predict(axes).astype(int)
        yield from (s for s in (labels, evened(self.terrain, labels)) if len(set(s)) == count)


def _smoothest_axes(terrain: Terrain) -> np.ndarray:
    """Locality preserving projections (He and Niyogi, 2003): a linear spectral embedding."""
    points = (terrain.reduced - terrain.reduced.mean(axis=0)).astype(float)
    total = (points.T * terrain.graph.sum(axis=1)) @ points + 1e-4 * np.eye(points.shape[1])
    return points @ linalg.eigh(points.T @ (terrain.graph @ points), total)[1][:, ::-1]
