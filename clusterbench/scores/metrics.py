"""The eight scores, all from one contingency table.

scikit-learn's ARI takes only labels, and the bootstrap scores thousands of tables, so that one
formula is ours.
"""

from collections.abc import Collection

import numpy as np

from .titles import TITLES

NOISE = -1


def contingency(true: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Counts of shape (classes, clusters), and the cluster that each column stands for."""
    classes, rows = np.unique(true, return_inverse=True)
    clusters, columns = np.unique(predicted, return_inverse=True)
    shape = len(classes), len(clusters)
    counts = np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1])
    return counts.reshape(shape), clusters


def match(table: np.ndarray, clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the best one-to-one matching. Noise is never matched."""
    from scipy.optimize import linear_sum_assignment

    real = np.flatnonzero(clusters != NOISE)
    # Ties go to the better precision and recall, so that renumbering changes no score.
    shares = table / table.sum(axis=0) + table / table.sum(axis=1, keepdims=True) / np.pi
    gain = table + shares / (2 * len(table) + 1)
    rows, columns = linear_sum_assignment(gain[:, real], maximize=True)
    return rows, real[columns]


def score(true: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    return of_table(*contingency(true, predicted))


def of_table(
    table: np.ndarray, clusters: np.ndarray, names: Collection[str] = TITLES
) -> dict[str, float]:
    """The named scores. The table has no empty row or column."""
    scores = {"ari": adjusted_rand(table)}
    if not {"nmi", "ami"}.isdisjoint(names):
        scores |= _by_information(table, with_chance="ami" in names)
    if not set(names) <= set(scores):
        scores |= _by_matching(table, clusters)
    return {name: float(scores[name]) for name in names}


def _by_matching(table: np.ndarray, clusters: np.ndarray) -> dict[str, float]:
    rows, columns = match(table, clusters)
    hits = table[rows, columns]
    precision = (hits / table.sum(axis=0)[columns]).sum() / len(table)
    recall = (hits / table.sum(axis=1)[rows]).sum() / len(table)
    return {
        "acc": hits.sum() / table.sum(),
        "purity": table[:, clusters != NOISE].max(axis=0, initial=0).sum() / table.sum(),
        "precision": precision,
        "recall": recall,
        "f_measure": 2 * precision * recall / (precision + recall) if hits.any() else 0.0,
    }


def _by_information(table: np.ndarray, with_chance: bool) -> dict[str, float]:
    from scipy.special import entr
    from sklearn.metrics.cluster import expected_mutual_information, mutual_info_score

    total = int(table.sum())
    entropy = sum(entr(table.sum(axis) / total).sum() for axis in (0, 1)) / 2
    information = mutual_info_score(None, None, contingency=table)
    scores = {"nmi": _ratio(information, entropy)}
    if with_chance:
        expected = expected_mutual_information(table, total)
        scores["ami"] = _ratio(information - expected, entropy - expected)
    return scores


def adjusted_rand(table: np.ndarray) -> float:
    sizes = table, table.sum(axis=1), table.sum(axis=0), table.sum(keepdims=True)
    return rand_of_pairs(*(float((counts * (counts - 1.0)).sum()) for counts in sizes))


def rand_of_pairs(both: float, first: float, second: float, everything: float) -> float:
    """ARI, from how many pairs are together in both clusterings, in each, and there are in all."""
    chance = first * second / max(everything, 1)
    return _ratio(both - chance, (first + second) / 2 - chance)


def _ratio(part: float, whole: float) -> float:
    # The whole vanishes only when both partitions are the same trivial one.
    return min(1.0, part / whole) if abs(whole) > 1e-12 else 1.0
