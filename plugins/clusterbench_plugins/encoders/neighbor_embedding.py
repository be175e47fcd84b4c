from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import PositiveInt

import clusterbench

from .. import graph
from ..linear import unit_rows


@dataclass
class NeighborEmbedding(clusterbench.Encoder):
    """The smoothest functions on the nearest-neighbour graph (Laplacian eigenmaps).

    There are `n_clusters` of them unless `n_components` is set. An unseen image takes the mean
    of its nearest training images. Neighbours are sought among `search_components` dimensions.
    """

    n_components: PositiveInt | None = None
    n_neighbors: PositiveInt = 10
    search_components: PositiveInt = 50
    n_clusters: PositiveInt = 10
    random_state: int | None = None

    accepts_features = True

    def fit(self, images: np.ndarray, y: None = None) -> Self:
        self.components_ = clusterbench.principal_components(images, self.search_components)
        self.points_ = self.components_.project(images)
        affinity = graph.neighbor_graph(self.points_, self.n_neighbors)
        vectors = graph.top_eigenvectors(
            affinity, self.n_components or self.n_clusters, self.random_state
        )
        self.embedding_ = unit_rows(vectors).astype(np.float32)
        return self

    def fit_transform(self, images: np.ndarray, y: None = None) -> np.ndarray:
        return self.fit(images).embedding_

    def transform(self, images: np.ndarray) -> np.ndarray:
        rows = graph.nearest(self.points_, self.components_.project(images), self.n_neighbors)[1]
        return unit_rows(self.embedding_[rows].mean(axis=1))
