"""Whether methods rank alike across data sets."""

import math
from dataclasses import dataclass

import numpy as np

from .stats import ALPHA

_FEW_DATASETS = 15
_PERMUTATIONS = 20_000


@dataclass(frozen=True)
class Friedman:
    mean_ranks: np.ndarray  # 1 is best
    p_value: float
    by_permutation: bool
    critical_difference: float  # Nemenyi's


def friedman(scores: np.ndarray) -> Friedman:
    """`scores` is (data sets, methods), and higher is better."""
    from scipy import stats  # slow to import, and most reports have too few data sets

    n, k = scores.shape
    ranks = stats.rankdata(-scores, axis=1)
    by_permutation = n < _FEW_DATASETS or k < 3 or not np.ptp(ranks)
    if by_permutation:
        # scipy's permutation_test loops in Python, and takes seconds where this takes 20 ms.
        rng, repeats = np.random.default_rng(0), min(_PERMUTATIONS, 4_000_000 // scores.size)
        sums = rng.permuted(np.tile(ranks, (repeats, 1, 1)), axis=2).sum(axis=1)
        as_uneven = (sums**2).sum(axis=1) >= (ranks.sum(axis=0) ** 2).sum()
        p_value = (1 + as_uneven.sum()) / (1 + repeats)
    else:
        p_value = stats.friedmanchisquare(*scores.T).pvalue
    critical = stats.studentized_range.ppf(1 - ALPHA, k, np.inf) * math.sqrt(k * (k + 1) / (12 * n))
    return Friedman(ranks.mean(axis=0), float(p_value), by_permutation, float(critical))
