"""Equal rows belong in one cluster, whatever rounding or ties between neighbours suggest."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

_FitPredict = Callable[..., np.ndarray]
_WINDOW = 64  # columns; enough to tell nearly all unequal rows apart without reading the rest


def keeps_copies_together(fit_predict: _FitPredict) -> _FitPredict:
    """Equal rows take their commonest label. If that empties one of the `n_clusters`, the
    distinct rows are clustered instead."""

    @functools.wraps(fit_predict)
    def wrapped(self: Any, features: np.ndarray, y: None = None) -> np.ndarray:
        labels = fit_predict(self, features)
        features = np.asarray(features).reshape(len(labels), -1)
        rows = _maybe_parted(features, labels)
        if not len(rows):
            return labels
        joined = labels.copy()
        joined[rows] = _commonest(_groups(features[rows])[1], labels[rows])
        wanted = getattr(self, "n_clusters", None)
        if not isinstance(wanted, int | np.integer) or np.isin(labels, joined).all():
            return joined
        first, groups = _groups(features)
        return groups if len(first) <= wanted else fit_predict(self, features[first])[groups]

    return wrapped


def _maybe_parted(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The rows that share a quick checksum with a row of another cluster."""
    start = max(0, (features.shape[1] - _WINDOW) // 2)
    window = np.add(features[:, start : start + _WINDOW], 0, dtype=np.float32)  # -0.0 becomes 0.0
    weights = np.random.default_rng(0).integers(2**63, size=window.shape[1], dtype=np.uint64)
    checksums = np.einsum("ij,j->i", window.view(np.uint32), weights)
    order = np.argsort(checksums)
    is_parted = (np.diff(checksums[order]) == 0) & (np.diff(labels[order]) != 0)
    return np.flatnonzero(np.isin(checksums, checksums[order[1:][is_parted]]))


def _groups(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct row first stands, and which of them each row equals."""
    whole = np.ascontiguousarray(rows + 0).view(np.dtype((np.void, rows[0].nbytes)))[:, 0]
    return np.unique(whole, return_index=True, return_inverse=True)[1:]


def _commonest(groups: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each row, the label that most of its group have."""
    pairs, votes = np.unique(np.column_stack([groups, labels]), axis=0, return_counts=True)
    ranked = pairs[np.lexsort((-votes, pairs[:, 0]))]
    return ranked[np.searchsorted(ranked[:, 0], groups), 1]
