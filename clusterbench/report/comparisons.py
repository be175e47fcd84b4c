"""The sections that compare: with a baseline, across data sets, and with a paper."""

import math
from collections.abc import Iterator

import numpy as np

from ..experiment.papers import Claim, Paper
from . import stats
from .analysis import Analysis, Column, Ranking
from .blocks import Block, Bullets, Entry, Heading, Paragraph, Picture, Table
from .scoring import Metric

_TEST_HEADER = ["Difference", "95% interval", "Hedges' g", "p", "p (Holm)"]
_MOST_SEEDS_WORTH_NAMING = 1000


def against_baseline(analysis: Analysis) -> Iterator[Block]:
    baseline = analysis.options.baseline
    if not baseline:
        return
    rows = [
        [Entry(method), Entry(column.title), Entry(ranking.metric.title), *_test(ranking, *found)]
        for column in analysis.columns
        for ranking in column.rankings.values()
        for method in ranking.methods
        if (found := ranking.find(method, baseline))
    ]
    yield Heading(f"Against {baseline}")
    yield Table(["Method", "Data set", "Metric", *_TEST_HEADER], rows)


def _test(ranking: Ranking, index: int, sign: int, p_holm: float | None = None) -> list[Entry]:
    tests = ranking.tests
    difference = sign * tests.mean_diff[index]
    entries = [Entry(f"{difference:+.3f}", value=difference)]
    if tests.note[index]:
        return [*entries, Entry("–"), Entry("–"), Entry("not testable"), Entry("–")]
    low, high = sorted([sign * tests.ci_low[index], sign * tests.ci_high[index]])
    effect = sign * tests.effect_size[index]
    entries += [Entry(f"{low:+.3f} to {high:+.3f}"), Entry(f"{effect:+.1f}", value=effect)]
    p_values = tests.p_value[index], tests.p_holm[index] if p_holm is None else p_holm
    return entries + [Entry(f"{p:.2g}", value=p) for p in p_values]


def seeds_advice(analysis: Analysis) -> Iterator[Block]:
    items = [text for column in analysis.columns if (text := _advice(column))]
    if items:
        yield Heading("Too close to call")
        yield Bullets(items)


def _advice(column: Column) -> str | None:
    ranking = column.lead
    found = ranking.find(*ranking.order[:2]) if len(ranking.order) > 1 else None
    if not found or not ranking.tests.p_holm[found[0]] >= stats.ALPHA:
        return None
    first, second = ranking.order[:2]
    samples = ranking.samples[[ranking.methods.index(first), ranking.methods.index(second)]]
    if ranking.options.test == "paired":
        samples = samples[:1] - samples[1:]
    difference, variance = ranking.tests.mean_diff[found[0]], stats.moments(samples)[2].sum()
    family = ranking.family or len(ranking.pairs)
    needed = (
        stats.seeds_needed(difference, variance, family) if abs(difference) > 1e-9 else math.inf
    )
    needed = max(needed, np.isfinite(samples).sum(axis=1).min() + 1)
    count = f"about {needed}" if needed <= _MOST_SEEDS_WORTH_NAMING else "over 1,000"
    return (
        f"{column.title}: {first} and {second} are not separated on {ranking.metric.title}. "
        f"If the gap of {abs(difference):.3f} is real, {count} seeds would show it."
    )


def mean_ranks(analysis: Analysis) -> Iterator[Block]:
    for number, (columns, methods, result) in enumerate(analysis.rank_tests, 1):
        how = "by permutation" if result.by_permutation else "chi-squared"
        verdict = (
            f"Mean ranks more than {result.critical_difference:.2f} apart differ (Nemenyi)."
            if result.p_value < stats.ALPHA
            else "The ranks do not show a difference."
        )
        yield Heading(f"Ranks by {columns[0].lead.metric.title}")
        yield Paragraph(
            f"Over {', '.join(column.title for column in columns)}. "
            f"Friedman test ({how}): p = {result.p_value:.2g}. {verdict}"
        )
        ranked = sorted(zip(result.mean_ranks, methods))
        rows = [[Entry(method), Entry(f"{rank:.2f}", value=rank)] for rank, method in ranked]
        yield Table(["Method", "Mean rank"], rows)
        yield Picture(f"ranks-{number}", "Critical-difference diagram")


def beside_papers(analysis: Analysis) -> Iterator[Block]:
    experiments = analysis.results.experiments
    for paper in {info.paper.source: info.paper for info in experiments if info.paper}.values():
        table = _published(analysis, paper)
        if table.groups:
            ours = "the seed with the best ACC, chosen by the labels as in the paper"
            yield Heading("Beside the published figures")
            yield Paragraph(
                f"Quoted figures are from {paper.source}; they were not measured here. "
                f"Ours are {ours if paper.aggregate == 'best' else 'means over seeds'}."
            )
            yield table
    claims = {repr(claim): claim for info in experiments for claim in info.claims}.values()
    rows = [row for column in analysis.columns for row in _claims(column, list(claims))]
    if rows:
        yield Heading("The paper's claims")
        yield Paragraph(
            "The claims were stated beforehand, so Holm's correction is over each data set's "
            "claims alone. tests.csv corrects for every pair of methods."
        )
        yield Table(["Claim", "Data set", *_TEST_HEADER, "p quoted", "Verdict"], rows)


def _published(analysis: Analysis, paper: Paper) -> Table:
    quoted = {(f.method, f.dataset, f.metric): f.value for f in paper.figures}
    methods = [method for method in analysis.methods if method in paper.rows]
    header, groups = ["Method (the paper's row)"], []
    rows = [[Entry(f"{method} ({paper.rows[method]})")] for method in methods]
    for column in analysis.columns:
        dataset = column.example.dataset
        metrics = list(dict.fromkeys(f.metric for f in paper.figures if f.dataset == dataset))
        groups += [(column.title, 2 * len(metrics))] if metrics else []
        for metric in metrics:
            header += [f"{Metric(metric).title} {whose}" for whose in ("ours", "quoted")]
            for method, row in zip(methods, rows):
                cell = column.cells.get(method)
                ours = cell.shown(metric, paper.aggregate) if cell else None
                theirs = quoted.get((paper.rows[method], dataset, metric)) if cell else None
                row += [Entry("" if v is None else f"{v:.3f}", value=v) for v in (ours, theirs)]
    return Table(header, rows, groups if methods else [])


def _claims(column: Column, claims: list[Claim]) -> Iterator[list[Entry]]:
    tested = [
        (claim, ranking, *found)
        for claim in claims
        if (ranking := column.rankings.get(claim.metric))
        and (found := ranking.find(claim.better, claim.than))
    ]
    corrected = stats.holm(np.array([ranking.tests.p_value[i] for _, ranking, i, _ in tested]))
    for (claim, ranking, index, sign), p_holm in zip(tested, corrected):
        verdict = "not testable" if np.isnan(p_holm) else "not shown"
        if p_holm < stats.ALPHA:
            is_ahead = ranking.metric.sign * sign * ranking.tests.mean_diff[index] > 0
            verdict = "holds" if is_ahead else "the reverse holds"
        yield [
            Entry(f"{claim.better} beats {claim.than} on {ranking.metric.title}"),
            Entry(column.title),
            *_test(ranking, index, sign, p_holm),
            Entry("–" if claim.published_p is None else f"{claim.published_p:.3g}"),
            Entry(verdict),
        ]
