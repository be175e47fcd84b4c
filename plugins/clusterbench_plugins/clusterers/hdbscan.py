from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt
from sklearn import cluster

import clusterbench

from ..linear import reduce


@dataclass
class HDBSCAN(clusterbench.Clusterer):
    """Density-based clustering that finds its own number of clusters, and calls the rest noise.

    It works on the top `n_components` principal components. By default a cluster has at least 1%
    of the points.
    """

    min_cluster_size: Annotated[int, Field(ge=2)] | None = None
    min_samples: PositiveInt = 5
    n_components: PositiveInt | None = 20

    deterministic = True

    def fit_predict(self, features: np.ndarray, y: None = None) -> np.ndarray:
        smallest = self.min_cluster_size or max(5, len(features) // 100)
        model = cluster.HDBSCAN(smallest, min(self.min_samples, len(features)), copy=True)
        return model.fit_predict(reduce(features, self.n_components))
