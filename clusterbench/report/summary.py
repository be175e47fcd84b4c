"""For each data set, in words: which method is best, and how sure that is."""

import collections
import math

import numpy as np

from . import stats
from .analysis import Column
from .ranking import Comparison, Ranking

_MOST_NAMED = 3
_MOST_SEEDS_WORTH_NAMING = 1000


def summary(column: Column) -> str:
    ranking = column.lead
    best, metric = ranking.best, ranking.metric
    if best is None:
        why = "every method collapsed on some seed" if ranking.methods else "no run has a score"
        return f"{column.title}: there is no best method by {metric.title}, since {why}."
    cell = column.cells[best]
    count = len(cell.values(metric.name))
    is_mean = cell.aggregate == "mean" and count > 1
    basis = f"the mean of {count} seeds" if is_mean else cell.pictured_phrase
    score = metric.format(ranking.shown[best]) + "%" * metric.percent
    what = f"the best {metric.title}," if len(ranking.methods) > 1 else metric.title
    return " ".join([f"{column.title}: {best} has {what} {score} ({basis}).", *_how_sure(ranking)])


def _how_sure(ranking: Ranking) -> list[str]:
    reference = ranking.reference or ""
    by_verdict: dict[str, list[str]] = collections.defaultdict(list)
    for method in ranking.order:
        if method not in ranking.barred and (found := ranking.comparison(method, reference)):
            by_verdict[found.verdict].append(method)
    phrases = {
        "better": "better",
        "close": "shown to be close",
        "undecided": "undecided",
        "untestable": "not testable",
        "worse": "worse",
    }
    clauses = [
        f"{_names(methods)} {'is' if len(methods) == 1 else 'are'} {phrase}"
        for verdict, phrase in phrases.items()
        if (methods := by_verdict[verdict])
    ]
    against = f"the baseline, {reference}" if ranking.options.baseline else "it"
    seeds = ", by the means of all seeds" * (ranking.options.aggregate == "best")
    return [f"Against {against}{seeds}: {'; '.join(clauses)}."] if clauses else []


def _names(methods: list[str]) -> str:
    if len(methods) > _MOST_NAMED:
        return f"{methods[0]} and {len(methods) - 1} others"
    return " and ".join(filter(None, [", ".join(methods[:-1]), methods[-1]]))


def seeds_advice(column: Column) -> str | None:
    """What it would take to separate the top two."""
    ranking = column.lead
    top = [method for method in ranking.order if method not in ranking.barred][:2]
    found = ranking.comparison(*top) if len(top) == 2 else None
    if not found or found.verdict != "undecided":
        return None
    needed = _seeds_needed(ranking, found)
    remedy = f"about {needed} seeds" if needed <= _MOST_SEEDS_WORTH_NAMING else "over 1,000 seeds"
    if math.isinf(needed) and ranking.evidence.resampled is not None:
        remedy = "only more images"
    return (
        f"{column.title}: {found.first} and {found.second} are not separated on "
        f"{ranking.metric.title}. If the gap of {ranking.metric.format(abs(found.difference))} "
        f"between the means of all their seeds is real, {remedy} would show it."
    )


def _seeds_needed(ranking: Ranking, found: Comparison) -> float:
    rows = [ranking.methods.index(found.first), ranking.methods.index(found.second)]
    evidence = ranking.evidence
    samples = evidence.filled()[rows]
    count, _, variance = stats.moments(samples[:1] - samples[1:] if evidence.is_paired else samples)
    draws = evidence.resampled
    floor = 0.0 if draws is None else np.nanvar(draws[rows[0]] - draws[rows[1]], ddof=1)
    needed = stats.seeds_needed(found.difference, variance, found.family, float(floor))
    return max(needed, count.min() + 1)
