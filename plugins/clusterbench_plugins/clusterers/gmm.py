from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import PositiveInt
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import StandardScaler

import clusterbench

from ..copies import keeps_copies_together
from ..linear import reduce
from ..sampling import SAMPLE_SIZE
from .base import Partitioner

_UNLIKE_SCALES = 30  # the largest deviation over the median; 3 to 10 for images' components


@dataclass
class GMM(Partitioner):
    """A Gaussian mixture on the top `n_components` principal components.

    It is fitted on at most `sample_size` points. Columns of very different scales are
    standardised; one further start then comes from k-means in their own units, and the likeliest
    mixture wins.
    """

    covariance_type: Literal["full", "tied", "diag", "spherical"] = "full"
    n_components: PositiveInt | None = 50
    n_init: PositiveInt = 3
    sample_size: PositiveInt | None = SAMPLE_SIZE

    @keeps_copies_together
    def fit_predict(self, features: np.ndarray, y: None = None) -> np.ndarray:
        points = reduce(features, self.n_components).astype(float)
        if not _has_unlike_scales(points):
            return self._fit(self._sample(points), n_init=self.n_init).predict(points)
        first_guess = self.kmeans(self._sample(points))
        points = reduce(StandardScaler().fit_transform(features), self.n_components).astype(float)
        sample = self._sample(points)
        models = [
            self._fit(sample, n_init=self.n_init),
            self._fit(sample, **self._start(sample, first_guess)),
        ]
        return max(models, key=lambda model: model.lower_bound_).predict(points)

    def _sample(self, points: np.ndarray) -> np.ndarray:
        return clusterbench.fixed_sample(points, self.sample_size)

    def _fit(self, points: np.ndarray, **options: Any) -> GaussianMixture:
        # In a few dimensions covariances are easy to estimate, and clusters may be very tight.
        ridge = 1e-3 * min(1, points.shape[1] / 10) ** 4
        return GaussianMixture(
            self.n_clusters,
            covariance_type=self.covariance_type,
            reg_covar=ridge * (points.var(axis=0).mean() or 1),
            random_state=self.random_state,
            **options,
        ).fit(points)

    def _start(self, points: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
        """The mixture that has these clusters' means, and their pooled variances."""
        members = labels == np.arange(self.n_clusters)[:, None]
        sizes = np.maximum(members.sum(axis=1), 1)
        means = members @ points / sizes[:, None]
        precision = 1 / ((points - means[labels]).var(axis=0) + 1e-6)
        precisions = {
            "full": np.tile(np.diag(precision), (self.n_clusters, 1, 1)),
            "tied": np.diag(precision),
            "diag": np.tile(precision, (self.n_clusters, 1)),
            "spherical": np.ones(self.n_clusters),
        }
        return {
            "weights_init": sizes / sizes.sum(),
            "means_init": means,
            "precisions_init": precisions[self.covariance_type],
        }


def _has_unlike_scales(points: np.ndarray) -> bool:
    deviations = points.std(axis=0)
    live = deviations[deviations > 0]
    return len(live) > 1 and live.max() > _UNLIKE_SCALES * np.quantile(live, 0.5, method="lower")
