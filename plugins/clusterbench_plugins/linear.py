"""Scalings that are made from principal components."""

import numpy as np

import clusterbench


def unit_rows(x: np.ndarray) -> np.ndarray:
    return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-12)


def softly_whitened(components: clusterbench.Components, data: np.ndarray, rank: int) -> np.ndarray:
    """Unit rows in which about `rank` components count alike, and the weaker ones less.

    Plain k-means follows the few strongest components; full whitening drowns it in noise.
    """
    variances = components.variances
    floor = variances[min(rank, len(variances) - 1)] + 1e-6 * variances[0]
    return unit_rows(components.project(data) / np.sqrt(variances + floor + 1e-30))


def reduce(features: np.ndarray, count: int | None) -> np.ndarray:
    """At most `count` dimensions; all of them if it is None."""
    if count is None or features.shape[1] <= count:
        return features
    return clusterbench.principal_components(features, count).project(features)


def directions(features: np.ndarray, count: int | None) -> np.ndarray:
    """Unit rows that point from the features' mean, in at most `count` dimensions."""
    return unit_rows(reduce(features - features.mean(axis=0), count))
