"""The search for the best partition, at one count or over all."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from sklearn.cluster import KMeans

from ..linear import unit_rows
from .merit import merit
from .polish import evened, polished
from .terrain import Terrain, bearings
from .trees import Dendrogram

SMALLEST_GROUP = 3
_COUNT_STEP = 1.4
_HOPELESS = 0.5  # a merit so far below the best that larger counts are not tried


@dataclass(frozen=True)
class Proposal:
    labels: np.ndarray
    merit: float

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1


class PartitionSearch:
    """Average linkage suits distinct, uneven groups; Ward and k-means suit those that overlap."""

    def __init__(self, terrain: Terrain, seed: int | None) -> None:
        self.terrain, self._seed = terrain, seed
        self.most = len(terrain.points) // 2
        self._average = Dendrogram(terrain.points, "average")
        self._angular = Dendrogram(bearings(terrain.points), "average")
        self._ward = Dendrogram(bearings(terrain.points), "ward")
        self._smooth = _smoothest_axes(terrain)

    def at(self, count: int) -> Proposal:
        partitions = {labels.tobytes(): labels for labels in self._starts(count)}
        finished = (polished(self.terrain, labels) for labels in partitions.values())
        proposals = [Proposal(labels, merit(self.terrain, labels)) for labels in finished]
        return max(proposals, key=lambda proposal: proposal.merit)

    def best(self) -> Proposal:
        """Counts grow by steps; then the gaps beside the best are halved until none is left."""
        tried: dict[int, Proposal] = {}
        count = 2
        while count not in tried:
            tried[count] = self.at(count)
            count = min(self.most, max(count + 1, int(count * _COUNT_STEP)))
        while True:
            counts = sorted(tried)
            place = int(np.argmax([tried[count].merit for count in counts]))
            around = counts[max(place - 1, 0) : place + 2]
            between = {(count + counts[place]) // 2 for count in around} - set(tried)
            if not between:
                return tried[counts[place]]
            tried |= {count: self.at(count) for count in between}

    def _starts(self, count: int) -> Iterator[np.ndarray]:
        cuts = [tree.cut(count, SMALLEST_GROUP) for tree in (self._average, self._angular)]
        ward = self._ward.cut(count, 2)
        cuts.append(self._ward.cut(count, 1) if ward is None else ward)
        yield from (labels for labels in cuts if labels is not None)
        if count <= min(20, len(self._smooth) / 8):
            axes = bearings(self._smooth)[:, : max(2, count - 1)]
            with warnings.catch_warnings(action="ignore"):  # too few distinct points
                labels = KMeans(count, n_init=2, random_state=self._seed).fit_predict(
                    axes if self._smooth.shape[1] <= 16 else unit_rows(axes)
                )
            if len(set(labels)) == count:
                yield labels.astype(int)
                if len(set(labels := evened(self.terrain, labels))) == count:
                    yield labels


def _smoothest_axes(terrain: Terrain) -> np.ndarray:
    """Locality preserving projections (He and Niyogi, 2003): a linear spectral embedding."""
    points = (terrain.reduced - terrain.reduced.mean(axis=0)).astype(float)
    total = (points.T * terrain.graph.sum(axis=1)) @ points + 1e-4 * np.eye(points.shape[1])
    return points @ linalg.eigh(points.T @ (terrain.graph @ points), total)[1][:, ::-1]
