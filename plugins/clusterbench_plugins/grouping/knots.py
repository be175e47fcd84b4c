"""Tiny, tight groups far from all else, which a mean over many points cannot notice."""

import numpy as np

from .proposals import SMALLEST_GROUP, PartitionSearch
from .terrain import is_narrow, squared_distances

_LARGEST = 15
_TIGHT = 0.6  # the distances within a knot, over its gap to everything else
# That gap, over the distances within the cluster that holds it:
_APART, _FAR, _FAR_IF_NARROW = 0.8, 1.8, 3
_UNRELATED = 0.65  # from 0, as near to that cluster as its members are, to 1, as far as the others


def with_knots(search: PartitionSearch, labels: np.ndarray) -> np.ndarray:
    labels = labels.copy()
    for rows in search.average.twigs(SMALLEST_GROUP, _LARGEST, rise=1 / _TIGHT):
        if _is_knot(search.terrain.points, labels, rows):
            labels[rows] = labels.max() + 1
    return labels


def _is_knot(points: np.ndarray, labels: np.ndarray, rows: list[int]) -> bool:
    """All distances are squared."""
    homes, taken = np.unique(labels[rows], return_counts=True)
    if (np.bincount(labels)[homes] - taken < SMALLEST_GROUP).any():
        return False  # it is a cluster already, or nearly
    distances = squared_distances(points[rows], points)
    within = distances[:, rows].sum() / (len(rows) * (len(rows) - 1))
    gap = np.delete(distances, rows, axis=1).min(axis=1).mean()
    in_host = labels == homes[taken.argmax()]
    elsewhere = ~in_host
    in_host[rows] = elsewhere[rows] = False
    usual = 2 * points[in_host].var(axis=0, ddof=1).sum()
    if within >= _TIGHT * gap or gap <= _APART * usual:
        return False
    is_far = gap > (_FAR_IF_NARROW if is_narrow(points) else _FAR) * usual
    if is_far or not elsewhere.any():
        return is_far
    to_host, to_others = distances[:, in_host].mean(), distances[:, elsewhere].mean()
    usual = min(usual, _APART * to_others)  # the host may be a heap of strays
    return to_host - usual > _UNRELATED * (to_others - usual)  # not just an odd variety
