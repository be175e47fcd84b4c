"""Label-free scores that set a clustering beside others of the same images."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .metrics import rand_of_pairs

IMAGES = 3000
_JUDGES = 24  # so that the work grows only as fast as the runs
_PARTNERS = 10


@dataclass(frozen=True)
class Clustering:
    method: str
    labels: np.ndarray  # of at most IMAGES images


def consensus(clusterings: Sequence[Clustering]) -> list[float | None]:
    """Each one's mean ARI with the other methods' clusterings; None where there are no others."""
    by_method: dict[str, list[Clustering]] = {}
    for clustering in clusterings:
        by_method.setdefault(clustering.method, []).append(clustering)
    if len(by_method) < 2:
        return [None] * len(clusterings)
    # In an order that no listing of the methods changes.
    methods = sorted(by_method, key=lambda name: zlib.crc32(ascii(name).encode()))[:_JUDGES]
    judges = [judge for name in methods for judge in by_method[name][: _JUDGES // len(methods)]]
    panel, names = _Panel(judges), [judge.method for judge in judges]
    weights = {method: [(n != method) / names.count(n) for n in names] for method in by_method}
    return [float(np.average(panel.rand(c), weights=weights[c.method])) for c in clusterings]


def agreement(seeds: Sequence[Clustering]) -> list[float | None]:
    """Each one's mean ARI with other seeds of the same method."""
    if len(seeds) < 2:
        return [None] * len(seeds)
    panel = _Panel(seeds[: _PARTNERS + 1])
    return [
        float(np.delete(panel.rand(seed), min(index, _PARTNERS)).mean())
        for index, seed in enumerate(seeds)
    ]


class _Panel:
    def __init__(self, judges: Sequence[Clustering]) -> None:
        self._numbers = np.array([_numbered(judge.labels) for judge in judges])
        self._pairs = _pairs_together(self._numbers)

    def rand(self, clustering: Clustering) -> list[float]:
        """The ARI with each judge."""
        own, count = _numbered(clustering.labels), len(clustering.labels)
        both, alone = _pairs_together(self._numbers * count + own), _pairs_together(own[None])[0]
        return [
            rand_of_pairs(b, alone, theirs, count * (count - 1))
            for b, theirs in zip(both, self._pairs)
        ]


def _numbered(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1].astype(np.int32)


def _pairs_together(rows: np.ndarray) -> list[float]:
    """For each row, how many ordered pairs of its entries are equal."""
    ordered = np.sort(rows, axis=1)
    starts = np.flatnonzero(np.diff(ordered, axis=1, prepend=-1))
    sizes = np.diff(starts, append=rows.size)
    return np.bincount(starts // rows.shape[1], sizes * (sizes - 1)).tolist()
