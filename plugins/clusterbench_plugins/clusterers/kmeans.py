from dataclasses import dataclass

import numpy as np
from pydantic import PositiveInt
from sklearn import cluster

from ..copies import keeps_copies_together
from .base import Partitioner


@dataclass
class KMeans(Partitioner):
    """scikit-learn's k-means++, keeping the restart with the lowest inertia."""

    n_init: PositiveInt = 10
    max_iter: PositiveInt = 300

    @keeps_copies_together
    def fit_predict(self, features: np.ndarray, y: None = None) -> np.ndarray:
        model = cluster.KMeans(**self.get_params()).fit(features)
        self.cluster_centers_, self.inertia_ = model.cluster_centers_, model.inertia_
        return model.labels_
