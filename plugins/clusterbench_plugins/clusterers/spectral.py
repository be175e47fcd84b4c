from dataclasses import dataclass

import numpy as np
from pydantic import PositiveInt

from .. import graph
from ..copies import keeps_copies_together
from ..linear import reduce
from .base import Partitioner


@dataclass
class Spectral(Partitioner):
    """Spectral clustering on a sparse nearest-neighbour graph.

    Two approximations make it fast, and `none` turns either off. Neighbours are sought among the
    top `n_components` principal components; and past twice `search_size` points, each point is
    compared only with about that many from its own region.
    """

    n_neighbors: PositiveInt = 10
    n_components: PositiveInt | None = 50
    search_size: PositiveInt | None = graph.SEARCH_SIZE

    @keeps_copies_together
    def fit_predict(self, features: np.ndarray, y: None = None) -> np.ndarray:
        with graph.one_blas_thread():
            points = reduce(features, self.n_components)
        affinity = graph.neighbor_graph(points, self.n_neighbors, self.search_size)
        return graph.spectral_labels(affinity, self.n_clusters, self.random_state)
