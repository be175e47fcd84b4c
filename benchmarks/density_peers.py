"""The peers of `adaptive`, as clusterers: pip install umap-learn evoc.

Both choose their own count. Their noise joins its nearest neighbour's cluster, which can only help.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.cluster import HDBSCAN
from sklearn.neighbors import KNeighborsClassifier

import clusterbench


def without_noise(points, labels):
    is_noise = labels < 0
    if is_noise.any() and not is_noise.all():
        nearest = KNeighborsClassifier(1).fit(points[~is_noise], labels[~is_noise])
        labels[is_noise] = nearest.predict(points[is_noise])
    return np.maximum(labels, 0)


@dataclass
class UmapHdbscan(clusterbench.Clusterer):
    """UMAP to five dimensions, then HDBSCAN."""

    random_state: int | None = None

    def fit_predict(self, features, y=None):
        from umap import UMAP

        umap = UMAP(n_components=5, min_dist=0, n_jobs=1, random_state=self.random_state)
        points = umap.fit_transform(np.array(features))
        return without_noise(points, HDBSCAN(copy=True).fit_predict(points))


@dataclass
class Evoc(clusterbench.Clusterer):
    """EVoC with its defaults."""

    random_state: int | None = None

    def fit_predict(self, features, y=None):
        from evoc import EVoC

        labels = EVoC(random_state=self.random_state).fit_predict(np.array(features))
        return without_noise(features, labels)
