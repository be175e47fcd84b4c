from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import PositiveInt
from sklearn.mixture import GaussianMixture

import clusterbench

from ..copies import keeps_copies_together
from ..linear import reduce
from ..sampling import SAMPLE_SIZE
from .base import Partitioner


@dataclass
class GMM(Partitioner):
    """A Gaussian mixture on the top `n_components` principal components.

    It is fitted on at most `sample_size` points.
    """

    covariance_type: Literal["full", "tied", "diag", "spherical"] = "full"
    n_components: PositiveInt | None = 50
    n_init: PositiveInt = 3
    sample_size: PositiveInt | None = SAMPLE_SIZE

    @keeps_copies_together
    def fit_predict(self, features: np.ndarray, y: None = None) -> np.ndarray:
        points = reduce(features, self.n_components).astype(float)
        model = GaussianMixture(
            self.n_clusters,
            covariance_type=self.covariance_type,
            reg_covar=1e-3 * points.var(axis=0).mean() + 1e-12,  # whatever the features' scale
            n_init=self.n_init,
            random_state=self.random_state,
        )
        return model.fit(clusterbench.fixed_sample(points, self.sample_size)).predict(points)
