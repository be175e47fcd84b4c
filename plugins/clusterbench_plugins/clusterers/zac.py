import heapq
import warnings
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveInt
from scipy import sparse
from scipy.sparse import csgraph

import clusterbench

from .. import graph
from ..copies import keeps_copies_together
from ..sampling import SAMPLE_SIZE, through_sample


@dataclass
class ZAC(clusterbench.Clusterer):
    """Zeta-function agglomerative clustering (Zhao and Tang, 2008).

    The gain of a merge is the weight of the cycles that it closes. The series stops at cycles of
    three links: each further link costs another factor of `z`. Past `sample_size` points it
    clusters a sample, and the rest follow their nearest.
    """

    n_clusters: PositiveInt = 8
    n_neighbors: PositiveInt = 20
    z: Annotated[float, Field(gt=0, lt=1)] = 0.01
    sample_size: PositiveInt | None = SAMPLE_SIZE

    deterministic = True

    @keeps_copies_together
    def fit_predict(self, features: np.ndarray, y: None = None) -> np.ndarray:
        return through_sample(self._agglomerate, features, self.sample_size)

    def _agglomerate(self, features: np.ndarray) -> np.ndarray:
        clusterbench.require_memory(60 * len(features) * self.n_neighbors**2, instead="spectral")
        distances, rows = graph.neighbors(features, self.n_neighbors)
        first_links = graph.weighted_graph(np.ones((len(rows), 1)), rows[:, :1], len(rows))
        count, labels = csgraph.connected_components(first_links, directed=False)
        if count < self.n_clusters:
            labels = np.arange(len(rows))
        merger = Merger(transitions(distances, rows), labels, self.z)
        merger.merge_down_to(self.n_clusters)
        return _absorb_strays(features, merger.labels, self.n_clusters)


def transitions(distances: np.ndarray, rows: np.ndarray) -> Any:
    squared = distances.astype(float) ** 2
    weights = np.exp((squared[:, :1] - squared) / (squared[:, :3].mean() + 1e-30))
    return graph.weighted_graph(weights / weights.sum(axis=1, keepdims=True), rows, len(rows))


def _cycles(p: Any, z: float) -> tuple[np.ndarray, np.ndarray]:
    """The nodes and weight of each cycle of two or three links. A short one's third node is -1."""
    p = p.sorted_indices()
    links = sparse.triu(p, 1).tocoo()  # each cycle once: from its lowest node
    first, second = links.row, links.col
    onward = p[second].tocoo()
    is_new = onward.col > first[onward.row]
    link, third = onward.row[is_new], onward.col[is_new]
    nodes = np.hstack(
        [[first, second, np.full(len(first), -1)], [first[link], second[link], third]]
    ).T
    paths = np.concatenate([z**2 * links.data, z**3 * links.data[link] * onward.data[is_new]])
    weights = paths * p[np.concatenate([second, third]), nodes[:, 0]]
    return nodes[weights > 0], weights[weights > 0]


class Merger:
    def __init__(self, p: Any, labels: np.ndarray, z: float) -> None:
        self.nodes, self.weights = _cycles(p, z)
        self._labels = np.append(labels, -1)  # so that node -1 is in cluster -1
        self.sizes = np.bincount(labels)
        cycle, place = np.nonzero(self.nodes >= 0)
        touches = sparse.csr_array(
            (np.ones(len(cycle)), (labels[self.nodes[cycle, place]], cycle)),
            shape=(len(self.sizes), len(self.nodes)),
        )
        self.cycles_of = np.split(touches.indices, touches.indptr[1:-1])

    @property
    def labels(self) -> np.ndarray:
        return self._labels[:-1]

    def gains(self, cluster: int) -> np.ndarray:
        """The gain of merging this cluster with each other one."""
        owners = self._labels[self.nodes[self.cycles_of[cluster]]]
        inside, length = (owners == cluster).sum(axis=1), (owners >= 0).sum(axis=1)
        other = np.where(owners == cluster, -1, owners).max(axis=1, initial=-1)
        closes = (inside < length) & ((owners == other[:, None]).sum(axis=1) == length - inside)
        share = inside / self.sizes[cluster] + (length - inside) / np.maximum(self.sizes[other], 1)
        gain = self.weights[self.cycles_of[cluster]] * share
        self.cycles_of[cluster] = self.cycles_of[cluster][inside < length]
        return np.bincount(other[closes], gain[closes], len(self.sizes))

    def merge_down_to(self, wanted: int) -> None:
        heap: list[tuple[Any, ...]] = []

        def offer(cluster: int) -> None:
            gains = self.gains(cluster)
            for other in np.flatnonzero(gains).tolist():
                heapq.heappush(
                    heap, (-gains[other], cluster, other, *self.sizes[[cluster, other]].tolist())
                )

        count = len(self.sizes)
        for cluster in range(count):
            offer(cluster)
        while heap and count > wanted:
            _, a, b, size_a, size_b = heapq.heappop(heap)
            if (self.sizes[a], self.sizes[b]) == (size_a, size_b):  # neither has changed since
                self._labels[self._labels == b] = a
                self.sizes[a], self.sizes[b] = size_a + size_b, 0
                self.cycles_of[a] = np.union1d(self.cycles_of[a], self.cycles_of[b])
                count -= 1
                offer(a)


def _absorb_strays(features: np.ndarray, labels: np.ndarray, wanted: int) -> np.ndarray:
    """Where no cycle is left to close, the smallest clusters join their nearest large one."""
    clusters, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(clusters) > wanted:
        warnings.warn(f"disconnected graph: {len(clusters)} components", stacklevel=2)
        is_kept = np.isin(labels, np.argsort(-sizes, kind="stable")[:wanted])
        for stray in np.unique(labels[~is_kept]):
            distances, rows = graph.nearest(features[is_kept], features[labels == stray], 1)
            labels[labels == stray] = labels[is_kept][rows[distances.argmin(), 0]]
    return np.unique(labels, return_inverse=True)[1]
