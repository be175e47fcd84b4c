"""The eight scores, all from one contingency table."""

import numpy as np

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
    table, clusters = contingency(true, predicted)
    total, class_sizes, cluster_sizes = len(true), table.sum(axis=1), table.sum(axis=0)
    rows, columns = match(table, clusters)
    hits = table[rows, columns]
    precision = (hits / cluster_sizes[columns]).sum() / len(table)
    recall = (hits / class_sizes[rows]).sum() / len(table)

    entropy = (_entropy(class_sizes) + _entropy(cluster_sizes)) / 2
    information = max(0.0, 2 * entropy - _entropy(table[table > 0]))
    expected = _expected_information(class_sizes, cluster_sizes)
    scores = {
        "acc": hits.sum() / total,
        "nmi": _ratio(information, entropy),
        "ari": adjusted_rand(table),
        "ami": _ratio(information - expected, entropy - expected),
        "purity": table[:, clusters != NOISE].max(axis=0, initial=0).sum() / total,
        "precision": precision,
        "recall": recall,
        "f_measure": 2 * precision * recall / (precision + recall) if hits.any() else 0.0,
    }
    return {name: float(value) for name, value in scores.items()}


def adjusted_rand(table: np.ndarray) -> float:
    both, classes, clusters, everything = (
        float((counts * (counts - 1.0)).sum())
        for counts in (table, table.sum(axis=1), table.sum(axis=0), table.sum(keepdims=True))
    )
    chance = classes * clusters / max(everything, 1)
    return _ratio(both - chance, (classes + clusters) / 2 - chance)


def _ratio(part: float, whole: float) -> float:
    # The whole vanishes only when both partitions are the same trivial one.
    return min(1.0, part / whole) if abs(whole) > 1e-12 else 1.0


def _entropy(counts: np.ndarray) -> float:
    shares = counts / counts.sum()
    return float(-(shares * np.log(shares)).sum())


def _expected_information(class_sizes: np.ndarray, cluster_sizes: np.ndarray) -> float:
    """Mutual information under random assignment with these sizes (Vinh et al., 2010)."""
    from scipy.special import gammaln

    n = int(class_sizes.sum())
    log_factorial = gammaln(np.arange(n + 1) + 1)
    sizes, repeats = np.unique(cluster_sizes, return_counts=True)
    total = 0.0
    for a, a_repeats in zip(*np.unique(class_sizes, return_counts=True)):
        first = np.maximum(1, a + sizes - n)
        lengths = np.minimum(a, sizes) - first + 1
        b = np.repeat(sizes, lengths)
        k = np.arange(lengths.sum()) + np.repeat(first - lengths.cumsum() + lengths, lengths)
        log_chance = sum(log_factorial[m] for m in (a, b, n - a, n - b)) - sum(
            log_factorial[m] for m in (n, k, a - k, b - k, n - a - b + k)
        )
        terms = k / n * np.log(n * k / (a * b)) * np.exp(log_chance)
        total += a_repeats * float(terms @ np.repeat(repeats, lengths))
    return total
