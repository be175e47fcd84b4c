import numpy as np

import clusterbench


class FarthestFirst(clusterbench.Clusterer):
    """Each centre is the point farthest from the centres so far."""

    def __init__(self, n_clusters: int = 8, random_state: int | None = None) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state

    def fit_predict(self, features: np.ndarray, y: None = None) -> np.ndarray:
        centre = np.random.default_rng(self.random_state).choice(features)
        distances = []
        for _ in range(self.n_clusters):
            distances.append(np.linalg.norm(features - centre, axis=1))
            centre = features[np.min(distances, axis=0).argmax()]
        return np.argmin(distances, axis=0)
