"""Scores on other draws of the images, for `--test bootstrap`."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..scores import metrics
from .scoring import Metric

RESAMPLES = 200  # for a standard error, this many are enough (Efron and Tibshirani, 1993)


def resampled_scores(
    true: np.ndarray, predictions: Iterable[np.ndarray], wanted: list[Metric]
) -> dict[str, np.ndarray]:
    """For each metric, (runs, resamples). Every run is scored on the same draws."""
    is_scored = true != metrics.NOISE
    true = true[is_scored]
    runs = [_Pairs(true, predicted[is_scored]) for predicted in predictions]
    built_in = [metric.name for metric in wanted if metric.function is None]
    scores = {metric.name: np.empty((len(runs), RESAMPLES)) for metric in wanted}
    for draw, counts in enumerate(_draws(len(true))):
        for index, run in enumerate(runs):
            table = run.table(counts)
            rows, columns = table.any(axis=1), table.any(axis=0)
            found = metrics.of_table(table[rows][:, columns], run.clusters[columns], built_in)
            for metric in wanted:
                scores[metric.name][index, draw] = (
                    metric.of(*run.labels(table)) if metric.function else found[metric.name]
                )
    return scores


def _draws(total: int) -> Iterator[np.ndarray]:
    """How often each image is drawn."""
    rng = np.random.default_rng(0)
    for _ in range(RESAMPLES):
        yield np.bincount(rng.integers(total, size=total), minlength=total).astype(float)


class _Pairs:
    """Each image's place in one run's contingency table."""

    def __init__(self, true: np.ndarray, predicted: np.ndarray) -> None:
        self.classes, rows = np.unique(true, return_inverse=True)
        self.clusters, columns = np.unique(predicted, return_inverse=True)
        self._size = len(self.classes) * len(self.clusters)
        self._places = (rows * len(self.clusters) + columns).astype(np.min_scalar_type(self._size))

    def table(self, counts: np.ndarray) -> np.ndarray:
        flat = np.bincount(self._places, counts, self._size)
        return flat.astype(np.int64).reshape(len(self.classes), -1)

    def labels(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = table.nonzero()
        repeats = table[rows, columns]
        return self.classes[rows].repeat(repeats), self.clusters[columns].repeat(repeats)
