"""How well each image fits its group."""

import numpy as np

from ..plugin.arrays import fixed_sample
from .neighbours import members_of, nearest, vectors

_NEIGHBOURS, _REFERENCES = 5, 256


def typicality(features: np.ndarray, clusters: np.ndarray, originals: np.ndarray) -> np.ndarray:
    """The share of all images that lie as far or farther from their groups' nearest members."""
    distances = remoteness(features, clusters, originals)
    n_nearer = np.searchsorted(np.sort(distances), distances)
    return np.round(1 - n_nearer / len(distances), max(3, len(str(len(distances)))))


def remoteness(features: np.ndarray, clusters: np.ndarray, originals: np.ndarray) -> np.ndarray:
    """The mean distance to the nearest in one's group; infinite for a picture that is alone."""
    # A picture's own copies say nothing about how well it fits.
    pictures = np.where(originals < 0, np.arange(len(clusters)), originals)
    result = np.full(len(clusters), np.inf)
    for rows in members_of(clusters).values():
        _, firsts, picture = np.unique(pictures[rows], return_index=True, return_inverse=True)
        distinct = rows[firsts]
        if len(distinct) > 1:
            sample = fixed_sample(distinct, _REFERENCES)
            count = min(_NEIGHBOURS, len(sample) - 1)
            references = vectors(features, sample)
            distances, _ = nearest(features, distinct, references, count, (distinct, sample))
            result[rows] = distances.mean(axis=1)[picture]
    return result
