"""Tests between methods. Only `scipy.special` is used: `scipy.stats` is slow to import."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

ALPHA = 0.05
POWER = 0.8
_NO_VARIANCE = 1e-9  # relative to the scores; below this, a spread is only rounding error
_FEW_DATASETS = 15
_PERMUTATIONS = 20_000


@dataclass(frozen=True)
class Tests:
    """A value for each pair; NaN where the pair cannot be tested, and then `note` says why."""

    mean_diff: np.ndarray
    ci_low: np.ndarray
    ci_high: np.ndarray
    p_value: np.ndarray
    p_holm: np.ndarray
    effect_size: np.ndarray
    note: np.ndarray


def moments(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Count, mean and variance of each row, in which NaN marks a missing seed."""
    count = (~np.isnan(samples)).sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(samples, axis=1) / count
        variance = np.nansum((samples - mean[:, None]) ** 2, axis=1) / (count - 1)
    is_flat = variance <= (_NO_VARIANCE * np.maximum(np.abs(mean), 1e-3)) ** 2
    return count, mean, np.where(is_flat, 0.0, variance)


def compare(
    samples: np.ndarray, a: np.ndarray, b: np.ndarray, paired: bool, family: int | None = None
) -> Tests:
    """Two-sided t-tests between rows `a` and `b` of `samples`, (methods, seeds).

    The effect size is Hedges' g. `family` is the number of tests to correct for, if the pairs
    were picked out of more.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        if paired:
            fewest, difference, spread = moments(samples[a] - samples[b])
            error, freedom = np.sqrt(spread / fewest), fewest - 1.0
            spread_freedom = freedom
        else:
            count, mean, variance = moments(samples)
            fewest, difference = np.minimum(count[a], count[b]), mean[a] - mean[b]
            share = variance / count
            error = np.sqrt(share[a] + share[b])
            freedom = error**4 / (share[a] ** 2 / (count[a] - 1) + share[b] ** 2 / (count[b] - 1))
            spread, spread_freedom = (variance[a] + variance[b]) / 2, count[a] + count[b] - 2.0
        note = np.select(
            [fewest < 2, ~(error > 0)],
            ["not testable: fewer than two seeds", "not testable: no variance"],
            "",
        )
        error = np.where(note == "", error, np.nan)
        margin = special.stdtrit(freedom, 1 - ALPHA / 2) * error
        p_value = 2 * special.stdtr(freedom, -np.abs(difference / error))
        effect = difference / np.sqrt(spread) * (1 - 3 / (4 * spread_freedom - 1))
    return Tests(
        difference,
        difference - margin,
        difference + margin,
        p_value,
        holm(p_value, family),
        np.where(note == "", effect, np.nan),
        note,
    )


def holm(p_values: np.ndarray, family: int | None = None) -> np.ndarray:
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    factors = (family or len(order)) - np.arange(len(order))
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p_values[order] * factors))
    return adjusted


def half_interval(values: np.ndarray) -> float:
    """Half the width of the mean's 95% confidence interval."""
    if len(values) < 2:
        return 0.0
    quantile = special.stdtrit(len(values) - 1, 1 - ALPHA / 2)
    return float(quantile * values.std(ddof=1) / math.sqrt(len(values)))


def seeds_needed(difference: float, variance: float, family: int) -> int:
    """About how many seeds would show this difference. `variance` is that of one seed's."""
    strict, power = special.ndtri(1 - ALPHA / 2 / family), special.ndtri(POWER)
    return math.ceil((strict + power) ** 2 * variance / difference**2 + strict**2 / 4)


@dataclass(frozen=True)
class Friedman:
    mean_ranks: np.ndarray
    p_value: float
    by_permutation: bool
    critical_difference: float  # Nemenyi's


def friedman(scores: np.ndarray) -> Friedman:
    """Whether methods rank alike across data sets. `scores` is (data sets, methods); 1 is best."""
    n, k = scores.shape
    ordered = np.sort(-scores, axis=1)
    ranks = np.array(
        [
            (np.searchsorted(row, -own, "left") + np.searchsorted(row, -own, "right") + 1) / 2
            for row, own in zip(ordered, scores)
        ]
    )
    centred = ranks - (k + 1) / 2
    observed = (centred.sum(axis=0) ** 2).sum()
    if n < _FEW_DATASETS:
        rng, repeats = np.random.default_rng(0), min(_PERMUTATIONS, 4_000_000 // scores.size)
        sums = rng.permuted(np.tile(centred, (repeats, 1, 1)), axis=2).sum(axis=1)
        p_value = (1 + ((sums**2).sum(axis=1) >= observed - 1e-9).sum()) / (1 + repeats)
    else:
        p_value = special.chdtrc(k - 1, (k - 1) * observed / max((centred**2).sum(), 1e-12))
    critical = _normal_range_quantile(k) * math.sqrt(k * (k + 1) / (12 * n))
    return Friedman(ranks.mean(axis=0), float(p_value), n < _FEW_DATASETS, critical)


def _normal_range_quantile(k: int) -> float:
    """The range that k standard normal values exceed with probability ALPHA."""
    z, widths = np.linspace(-8, 8, 161), np.linspace(2, 10, 401)[:, None]
    density = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
    within = (special.ndtr(z) - special.ndtr(z - widths)) ** (k - 1)
    return float(np.interp(1 - ALPHA, k * np.trapezoid(density * within, z), widths[:, 0]))
