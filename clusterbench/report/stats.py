"""Tests between methods.

Welch's test, the paired test and the bootstrap differ only in the variances that they add up, so
one t statistic serves all three, for thousands of pairs at once.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

ALPHA = 0.05
POWER = 0.8
_NO_VARIANCE = 1e-9  # relative to the scores; below this, a spread is only rounding error


@dataclass(frozen=True)
class Evidence:
    """What is known of several methods' scores."""

    samples: np.ndarray  # (methods, seeds); NaN marks a missing seed
    is_exact: np.ndarray  # a deterministic method, whose one score holds for every seed
    is_paired: bool = False
    resampled: np.ndarray | None = None  # (methods, resamples): the mean on other draws of images
    n_images: int = 0  # that are scored

    def filled(self) -> np.ndarray:
        samples = np.pad(self.samples, ((0, 0), (0, 1)), constant_values=np.nan)
        samples[self.is_exact] = np.nanmax(samples[self.is_exact], axis=1, keepdims=True)
        return samples


@dataclass(frozen=True)
class Tests:
    """A value for each pair; NaN where the pair cannot be tested, and then `note` says why."""

    mean_diff: np.ndarray
    ci_low: np.ndarray
    ci_high: np.ndarray
    p_value: np.ndarray
    p_holm: np.ndarray
    p_close: np.ndarray  # of a difference as large as the margin; Holm-corrected too
    effect_size: np.ndarray
    note: np.ndarray

    def verdicts(self, sign: int = 1) -> np.ndarray:
        """How the first of each pair stands against the second. `sign` is -1 if lower is better."""
        differs = self.p_holm < ALPHA
        return np.select(
            [self.note != "", self.p_close < ALPHA, differs & (sign * self.mean_diff > 0), differs],
            ["untestable", "close", "better", "worse"],
            "undecided",
        )


def moments(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Count, mean and variance of each row, in which NaN marks a missing seed."""
    count = (~np.isnan(samples)).sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(samples, axis=1) / count
        variance = np.nansum((samples - mean[:, None]) ** 2, axis=1) / (count - 1)
    is_flat = variance <= (_NO_VARIANCE * np.maximum(np.abs(mean), 1e-3)) ** 2
    return count, mean, np.where(is_flat, 0.0, variance)


@np.errstate(invalid="ignore", divide="ignore")
def compare(
    evidence: Evidence, a: np.ndarray, b: np.ndarray, margin: float, family: int | None = None
) -> Tests:
    """Two-sided tests of a difference between methods `a` and `b`, and two one-sided tests (TOST)
    of its being within `margin`.

    The effect size is Hedges' g. `family` is the number of tests to correct for, if not these.
    """
    samples = evidence.filled()
    if evidence.is_paired:
        fewest, difference, spread = moments(samples[a] - samples[b])
        parts, spread_freedom = [(spread / fewest, fewest - 1.0)], fewest - 1.0
    else:
        count, mean, variance = moments(samples)
        fewest, difference = np.minimum(count[a], count[b]), mean[a] - mean[b]
        parts = [(variance[side] / count[side], count[side] - 1.0) for side in (a, b)]
        spread = (variance[a] + variance[b]) / 2
        own = np.where(evidence.is_exact, 0, count - 1.0)
        spread_freedom = own[a] + own[b]
    if evidence.resampled is not None:
        draws, _, over_images = moments(evidence.resampled[a] - evidence.resampled[b])
        parts.append((over_images, draws - 1.0))
    error, freedom = _added(parts)
    n_images = 0 if evidence.resampled is None else evidence.n_images
    # Equal on every draw of the images and every seed, so there is no variance to go by.
    is_same = (error == 0) & (np.abs(difference) < _NO_VARIANCE) & (n_images > 0)
    error, freedom = np.where(is_same, _NO_VARIANCE, error), np.where(is_same, 1, freedom)
    note = np.select(
        [fewest < 2, ~(error > 0)],
        ["not testable: fewer than two seeds", "not testable: no variance"],
        "",
    )
    error = np.where(note == "", error, np.nan)
    half = special.stdtrit(freedom, 1 - ALPHA / 2) * error
    p_value = 2 * special.stdtr(freedom, -np.abs(difference / error))
    p_close = special.stdtr(freedom, (np.abs(difference) - margin) / error)
    # Methods that differ on a share s of all images agree on n of them with chance (1 - s)^n.
    # No pair can be shown to be closer than that.
    if n_images:
        half = np.where(is_same, 1 - (ALPHA / 2) ** (1 / n_images), half)
        p_close = np.maximum(p_close, max(1 - margin, 0) ** n_images)
    effect = difference / np.sqrt(spread) * (1 - 3 / (4 * spread_freedom - 1))
    return Tests(
        mean_diff=difference,
        ci_low=difference - half,
        ci_high=difference + half,
        p_value=p_value,
        p_holm=holm(p_value, family),
        p_close=holm(p_close, family),
        effect_size=np.where((note == "") & (spread > 0), effect, np.nan),
        note=note,
    )


@np.errstate(invalid="ignore", divide="ignore")
def half_intervals(evidence: Evidence) -> np.ndarray:
    """Half the width of each mean's 95% interval; NaN where nothing is known of its spread."""
    count, _, variance = moments(evidence.filled())
    parts = [(variance / count, count - 1.0)]
    if evidence.resampled is not None:
        draws, _, over_images = moments(evidence.resampled)
        parts.append((over_images, draws - 1.0))
    error, freedom = _added(parts)
    return special.stdtrit(freedom, 1 - ALPHA / 2) * error


def _added(parts: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """The standard error and degrees of freedom of a sum of variances (Satterthwaite, 1946)."""
    total = np.sum([variance for variance, _ in parts], axis=0)
    return np.sqrt(total), total**2 / sum(variance**2 / freedom for variance, freedom in parts)


def holm(p_values: np.ndarray, family: int | None = None) -> np.ndarray:
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    factors = (family or len(order)) - np.arange(len(order))
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p_values[order] * factors))
    return adjusted


def seeds_needed(
    difference: float, variances: np.ndarray, family: int, floor: float = 0.0
) -> float:
    """About how many seeds would show this difference; infinite if none would.

    `variances` add up to one seed's difference's. `floor` is the images', which no seeds reduce.
    """
    strict, power = special.ndtri(1 - ALPHA / 2 / family), special.ndtri(POWER)
    room = (difference / (strict + power)) ** 2 - floor
    for_t = strict**2 / (2 * max(1, int(np.count_nonzero(variances))))  # Guenther, 1981
    return math.ceil(variances.sum() / room + for_t) if room > _NO_VARIANCE**2 else math.inf
