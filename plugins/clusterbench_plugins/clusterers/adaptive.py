from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import PositiveInt

import clusterbench

from ..graph import one_blas_thread
from ..grouping.coverage import covering_sample, distinct_rows, extended
from ..grouping.proposals import PartitionSearch
from ..grouping.terrain import Terrain, coordinates
from ..grouping.typicality import typicalities


@dataclass
class Adaptive(clusterbench.Clusterer):
    """For groups of any sizes, with their number given or `auto`.

    Linkage trees and k-means propose partitions, a linear classifier that neighbours must agree
    on polishes them, and the best separated wins. Equal points share a cluster. Strays join the
    nearest one, with a low `typicality_` (0 to 1). Past `sample_size` points it searches a sample
    of that size, with a few more from each group that the sample missed.
    """

    n_clusters: PositiveInt | Literal["auto"] = "auto"
    sample_size: PositiveInt = 3000
    random_state: int | None = None

    chooses_count = True

    def fit_predict(self, features: np.ndarray, y: None = None) -> np.ndarray:
        features = clusterbench.flatten(np.asarray(features))
        firsts, kinds, copies = distinct_rows(features)
        points = coordinates(features)[firsts]
        labels = self._partition(points)
        self.typicality_ = typicalities(points, labels)[kinds]
        self.n_clusters_ = int(labels.max()) + 1
        clusterbench.note(n_clusters=self.n_clusters_)
        return labels[kinds]

    def _partition(self, points: np.ndarray) -> np.ndarray:
        if self.n_clusters == 1 or (self.n_clusters == "auto" and len(points) < 4):
            return np.zeros(len(points), int)
        if self.n_clusters != "auto" and self.n_clusters >= len(points):
            return np.arange(len(points))
        rows = covering_sample(points, self.sample_size, np.random.default_rng(self.random_state))
        with one_blas_thread():
            search = PartitionSearch(Terrain.of(points[rows]), self.random_state)
            found = search.best() if self.n_clusters == "auto" else search.at(self.n_clusters)
        if len(rows) == len(points):
            return found.labels[rows.argsort()]
        labels = extended(search.terrain, found.labels, points)
        labels[rows] = found.labels
        return labels
