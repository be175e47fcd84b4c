"""How well each point belongs where it was put."""

import numpy as np
from scipy import ndimage

import clusterbench

from .terrain import means, squared_norms

_HALFWAY = 1.5  # times the usual squared distance


def typicalities(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Near 1 at the centre of a cluster's other members, and near 0 far outside their spread."""
    centres, sizes = means(points, labels), np.bincount(labels)
    blocks = zip(*(clusterbench.batches(array, 4096) for array in (points, labels)))
    distances = np.concatenate([squared_norms(block - centres[own]) for block, own in blocks])
    distances = distances * np.square(sizes / np.maximum(sizes - 1, 1))[labels]
    # Partly the spread of all clusters, or a heap of unrelated points would look typical.
    medians = np.asarray(ndimage.median(distances, labels, np.arange(len(sizes))))
    usual = np.sqrt(medians * np.median(distances)) + 1e-12
    return 1 / (1 + (distances / (_HALFWAY * usual[labels])) ** 4)
