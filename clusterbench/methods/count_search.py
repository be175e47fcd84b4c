"""Choosing the number of clusters by silhouette, for clusterers that must be told one."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ..plugin import contract
from ..plugin.arrays import fixed_sample
from ..plugin.journal import current, note, report_progress

_SAMPLES = (3000, 12_000)  # the larger only if the count outgrows the smaller
_SMALLEST_CLUSTER = 4  # on average
_EVERY_COUNT_UP_TO, _ALWAYS_UP_TO, _GROWTH = 20, 50, 1.15


def choose_count(features: np.ndarray, clusterer_for: Callable[[int], Any]) -> int:
    if len(features) < 3:  # a silhouette needs two clusters, and a neighbour in one of them
        note(n_clusters=1)
        return 1
    for size in _SAMPLES:
        sample = np.array(fixed_sample(features, size))
        most = max(2, len(sample) // _SMALLEST_CLUSTER)
        curve = _search(lambda k, x=sample: _silhouette(x, clusterer_for(k)), most)  # type: ignore[misc]
        best = max(curve, key=curve.__getitem__)
        if best < 0.8 * most or len(sample) == len(features):
            break
    if best in (2, most):
        side = "fewer" if best < most else "more"
        warnings.warn(
            f"the search for a number of clusters ended at its limit of {best}: there may be {side}",
            stacklevel=1,
        )
    current().losses.clear()  # the candidates', not the chosen model's
    note(n_clusters=best, silhouette_by_n_clusters=curve)
    return best


def _search(score: Callable[[int], float], most: int) -> dict[int, float]:
    """Goes on to twice the best count so far, and then closes in on that."""
    curve: dict[int, float] = {}

    def visit(count: int) -> int:
        curve[count] = score(count)
        report_progress(len(curve), len(curve) + 1, stage="candidate")
        return max(sorted(curve), key=curve.__getitem__)

    count, best = 2, visit(2)
    while count < min(most, max(_ALWAYS_UP_TO, 2 * best)):
        count = min(most, count + 1 if count < _EVERY_COUNT_UP_TO else round(count * _GROWTH))
        best = visit(count)
    while True:
        below = max((k for k in curve if k < best), default=best)
        above = min((k for k in curve if k > best), default=best)
        untried = {(below + best) // 2, (best + above) // 2} - set(curve)
        if not untried:
            return dict(sorted(curve.items()))
        best = [visit(count) for count in sorted(untried)][-1]


def _silhouette(points: np.ndarray, clusterer: Any) -> float:
    from sklearn.metrics import silhouette_score

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about a count that is not the one chosen
        labels = contract.fit_predict(clusterer, [points.copy()])
    kept = labels != -1
    if not 1 < len(np.unique(labels[kept])) < kept.sum():
        return -1.0
    return float(silhouette_score(points[kept], labels[kept]))
