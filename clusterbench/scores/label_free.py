"""Scores that need no labels."""

import numpy as np

from ..plugin.arrays import sample_indices

SAMPLE = 3000


def of_clustering(features: np.ndarray | None, labels: np.ndarray) -> dict[str, float]:
    """What a worker adds to every run's scores. An end-to-end method has no features."""
    value = None if features is None else silhouette(features, labels)
    return {} if value is None else {"silhouette": value}


def silhouette(features: np.ndarray, labels: np.ndarray) -> float | None:
    from sklearn.metrics import silhouette_score

    rows = np.flatnonzero(labels != -1)
    rows = rows[sample_indices(len(rows), SAMPLE)]
    if not 1 < len(np.unique(labels[rows])) < len(rows):
        return None
    return float(silhouette_score(features[rows], labels[rows]))
