"""What can be said about features and clusters without labels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..plugin import contract
from ..plugin.arrays import batches, preview_indices, sample_indices
from ..plugin.journal import report_progress

_SAMPLE = 3000
_CANDIDATE_COUNTS = (*range(2, 21), 22, 25, 28, 32, 36, 40, 45, 50)
_MIN_CLUSTER_SIZE = 4  # on average, when the number of clusters is chosen


def feature_flags(features: np.ndarray) -> list[str]:
    varies = np.any([(block != features[0]).any(axis=0) for block in batches(features)], axis=0)
    dead = int((~varies).sum())
    if 2 * dead >= len(varies):
        return [f"dead codes: {dead} of {len(varies)} features never vary"]
    return []


def label_flags(labels: np.ndarray, n_clusters: Any) -> list[str]:
    sizes = np.unique(labels[labels != -1], return_counts=True)[1]
    asked = n_clusters if isinstance(n_clusters, int) else 2
    flags = []
    if len(sizes) < asked:
        flags.append(f"collapsed clusters: only {len(sizes)} found")
    elif asked > 1 and sizes.max() > 0.9 * len(labels):
        flags.append("collapsed clusters: one holds over 90% of the images")
    if 2 * sizes.sum() < len(labels):
        flags.append("over half of the images are noise")
    return flags


def feature_map(features: np.ndarray) -> list[list[int]]:
    """The preview images on their first two principal components, as whole numbers in 0..1000."""
    points = features[preview_indices(len(features))].astype(float)
    points -= points.mean(axis=0)
    plane = np.random.default_rng(0).normal(size=(len(points), 8))
    for _ in range(4):
        plane = np.linalg.qr(points @ (points.T @ plane))[0]
    plane = plane @ np.linalg.svd(plane.T @ points, full_matrices=False)[0]
    plane = plane[:, np.arange(2) % plane.shape[1]]
    return ((plane - plane.min(0)) / (np.ptp(plane, axis=0) + 1e-30) * 1000).astype(int).tolist()


def silhouette(features: np.ndarray, labels: np.ndarray) -> float | None:
    from sklearn.metrics import silhouette_score

    rows = np.flatnonzero(labels != -1)
    rows = rows[sample_indices(len(rows), _SAMPLE)]
    if not 1 < len(np.unique(labels[rows])) < len(rows):
        return None
    return float(silhouette_score(features[rows], labels[rows]))


def silhouette_curve(features: np.ndarray, clusterer_for: Callable[[int], Any]) -> dict[int, float]:
    """The silhouette of a sample, for each number of clusters worth trying."""
    sample = features[sample_indices(len(features), _SAMPLE)]
    counts = [k for k in _CANDIDATE_COUNTS if k <= max(2, len(sample) // _MIN_CLUSTER_SIZE)]
    curve = {}
    for k in counts:
        value = silhouette(sample, contract.fit_predict(clusterer_for(k), sample.copy()))
        curve[k] = -1.0 if value is None else value
        report_progress(len(curve), len(counts), stage="candidate")
    return curve
