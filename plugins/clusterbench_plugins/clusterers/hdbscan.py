from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt
from sklearn import cluster

import clusterbench

from ..copies import keeps_copies_together
from ..linear import reduce
from ..sampling import SAMPLE_SIZE, through_sample


@dataclass
class HDBSCAN(clusterbench.Clusterer):
    """Density-based clustering that finds its own number of clusters, and calls the rest noise.

    It works on the top `n_components` principal components. By default a cluster has at least 1%
    of the points. Past `sample_size` points it clusters a sample, and the rest follow
    their nearest.
    """

    min_cluster_size: Annotated[int, Field(ge=2)] | None = None
    min_samples: PositiveInt = 5
    n_components: PositiveInt | None = 20
    sample_size: PositiveInt | None = SAMPLE_SIZE

    deterministic = True

    @keeps_copies_together
    def fit_predict(self, features: np.ndarray, y: None = None) -> np.ndarray:
        def by_density(points: np.ndarray) -> np.ndarray:
            smallest = (
                (self.min_cluster_size or max(5, len(features) // 100))
                * len(points)
                // len(features)
            )
            model = cluster.HDBSCAN(max(2, smallest), min(self.min_samples, len(points)), copy=True)
            return model.fit_predict(points)

        return through_sample(by_density, reduce(features, self.n_components), self.sample_size)
