import warnings
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveInt

import clusterbench

from ..grouping.counting import with_any_count, with_count
from ..grouping.coverage import condensed, covering_sample, extended
from ..grouping.proposals import PartitionSearch
from ..grouping.terrain import Terrain, coordinates, renumbered
from ..grouping.typicality import typicalities

_POINTS_PER_CLUSTER, _BYTES_PER_PAIR = 5, 24


@dataclass
class Adaptive(clusterbench.Clusterer):
    """For groups of any sizes, with their number given or `auto`.

    Linkage trees and k-means propose partitions, a linear classifier that neighbours must agree
    on polishes them, and the best separated wins. `auto` gives anything from one cluster to one
    for every two points. Equal points share a cluster. Strays join the nearest one, with a low
    `typicality_` (0 to 1). Columns in plainly unlike units are standardised.

    Past twice `sample_size` points, it searches a sample of that size (or five points for each
    cluster asked for), and up to twice as many from the groups that the sample missed. Only the
    searched points are compared in pairs: by default at most 6,000, in under 1 GB.
    """

    n_clusters: PositiveInt | Literal["auto"] = "auto"
    sample_size: Annotated[int, Field(ge=100)] = 2000
    random_state: int | None = None

    chooses_count = True

    def fit_predict(self, features: np.ndarray, y: None = None) -> np.ndarray:
        features = clusterbench.flatten(np.asarray(features))
        if self.n_clusters != "auto" and len(features) < self.n_clusters:
            raise clusterbench.InputError(f"fewer points than the {self.n_clusters} clusters")
        rows, places = condensed(features)
        points = coordinates(features[rows])
        distinct = places.max() + 1
        labels = renumbered(self._partition(points, distinct)[:distinct])
        self.typicality_ = typicalities(points[:distinct], labels)[places]
        self.n_clusters_ = int(labels.max()) + 1
        clusterbench.note(n_clusters=self.n_clusters_)
        return labels[places]

    def _partition(self, points: np.ndarray, distinct: int) -> np.ndarray:
        count = None if self.n_clusters == "auto" else self.n_clusters
        if count == 1 or distinct == 1 or (not count and len(points) < 4):
            return np.zeros(len(points), int)
        if count and count >= distinct:
            return np.arange(len(points))
        size = max(self.sample_size, _POINTS_PER_CLUSTER * (count or 1))
        rows = covering_sample(points, size, np.random.default_rng(self.random_state))
        clusterbench.require_memory(_BYTES_PER_PAIR * len(rows) ** 2, instead="fast-kmeans")
        search = PartitionSearch(Terrain.of(points[rows]), self.random_state)
        found = with_count(search, count) if count else with_any_count(search)
        if len(rows) == len(points):
            return found[rows.argsort()]
        if not count and _POINTS_PER_CLUSTER * (found.max() + 1) > len(rows):
            warnings.warn(
                f"{found.max() + 1} clusters is at the limit of what a sample of {len(rows)} "
                "points can show; raise sample_size",
                stacklevel=2,
            )
        labels = extended(search.terrain, found, points)
        labels[rows] = found
        return labels
