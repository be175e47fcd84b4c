"""Signs that a method has gone wrong, which need no labels."""

from typing import Any

import numpy as np

from ..files.mapped import batches


def feature_flags(features: np.ndarray) -> list[str]:
    is_dead = np.ones(features.shape[1], bool)
    for block in batches(features):
        is_dead &= (block == features[0]).all(axis=0)
        if 2 * is_dead.sum() < len(is_dead):
            return []
    return [f"dead codes: {is_dead.sum()} of {len(is_dead)} features never vary"]


def label_flags(labels: np.ndarray, n_clusters: Any) -> list[str]:
    """One cluster is no collapse where the method chose that count."""
    sizes = np.unique(labels[labels != -1], return_counts=True)[1]
    asked = n_clusters if isinstance(n_clusters, int) else 1 if n_clusters == "auto" else 2
    flags = []
    if len(sizes) < asked:
        flags.append(f"collapsed clusters: only {len(sizes)} found")
    elif asked > 1 and sizes.max() > 0.9 * len(labels):
        flags.append("collapsed clusters: one holds over 90% of the images")
    if 2 * sizes.sum() < len(labels):
        flags.append("over half of the images are noise")
    return flags
