from dataclasses import dataclass

import numpy as np
from pydantic import PositiveInt
from scipy.cluster import hierarchy
from sklearn.metrics import pairwise_distances_chunked

import clusterbench

from ..copies import keeps_copies_together


@dataclass
class Ward(clusterbench.Clusterer):
    """Ward's agglomerative clustering, exact. It needs 8 n² bytes."""

    n_clusters: PositiveInt = 8

    deterministic = True

    @keeps_copies_together
    def fit_predict(self, features: np.ndarray, y: None = None) -> np.ndarray:
        count = len(features)
        clusterbench.require_memory(9 * count**2, instead="fast-kmeans or spectral")
        # Matrix products give these distances many times faster than SciPy's own loop.
        condensed, end = np.empty(count * (count - 1) // 2), 0
        chunks = pairwise_distances_chunked(features.astype(float), working_memory=64)
        for index, row in enumerate(row for chunk in chunks for row in chunk):
            start, end = end, end + count - index - 1
            condensed[start:end] = row[index + 1 :]
        return hierarchy.fcluster(hierarchy.ward(condensed), self.n_clusters, "maxclust") - 1
