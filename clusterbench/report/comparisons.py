"""The sections that compare: with a baseline, across data sets, and with a paper."""

import math
from collections.abc import Iterator

import numpy as np

from ..experiment.papers import Claim, Paper
from . import stats
from .analysis import Analysis, Column
from .blocks import Block, Entry, Heading, Paragraph, Picture, Table
from .ranking import Comparison
from .scoring import Metric

_TEST_HEADER = ["Difference", "95% interval", "Hedges' g", "p", "p (Holm)"]
VERDICTS = {
    "better": "better",
    "worse": "worse",
    "close": "shown to be close",
    "undecided": "undecided",
    "untestable": "not testable",
}


def against_baseline(analysis: Analysis) -> Iterator[Block]:
    baseline = analysis.options.baseline
    if not baseline:
        return
    rows = [
        [
            *map(Entry, (method, column.title, ranking.metric.heading)),
            *_test(found, ranking.metric, found.p_holm),
            Entry(VERDICTS[found.verdict]),
        ]
        for column in analysis.columns
        for ranking in column.rankings.values()
        for method in ranking.methods
        if (found := ranking.comparison(method, baseline))
    ]
    yield Heading(f"Against {baseline}")
    yield Paragraph("Differences are between the means of all seeds.")
    yield Table(["Method", "Data set", "Metric", *_TEST_HEADER, "Verdict"], rows)


def _test(found: Comparison, metric: Metric, p_holm: float) -> list[Entry]:
    difference = Entry(metric.format(found.difference, "+"), value=found.difference)
    if found.note:
        return [difference, *[Entry("–")] * 4]
    interval = f"{metric.format(found.low, '+')} to {metric.format(found.high, '+')}"
    effect = found.effect_size
    return [
        difference,
        Entry(interval, value=found.low),
        Entry("–") if math.isnan(effect) else Entry(f"{effect:+.1f}", value=effect),
        *(Entry(f"{p:.2g}", value=p) for p in (found.p_value, p_holm)),
    ]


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
            f"By the means of all seeds, over {', '.join(column.title for column in columns)}. "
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
    rows = [row for column in analysis.columns for row in _claims(analysis, column, list(claims))]
    if rows:
        yield Heading("The paper's claims")
        yield Paragraph(
            "The claims were stated beforehand, so Holm's correction is over each data set's "
            "claims alone. Differences are between the means of all seeds."
        )
        yield Table(["Claim", "Data set", *_TEST_HEADER, "p quoted", "Verdict"], rows)


def _published(analysis: Analysis, paper: Paper) -> Table:
    quoted = {(f.method, f.dataset, f.metric): f.value for f in paper.figures}
    their_row = {
        new: paper.rows[old] for old, new in analysis.naming.methods.items() if old in paper.rows
    }
    methods = [method for method in analysis.methods if method in their_row]
    header, groups = ["Method (the paper's row)"], []
    rows = [[Entry(f"{method} ({their_row[method]})")] for method in methods]
    for column in analysis.columns:
        dataset = column.example.dataset
        metrics = list(dict.fromkeys(f.metric for f in paper.figures if f.dataset == dataset))
        groups += [(column.title, 2 * len(metrics))] if metrics else []
        for metric in metrics:
            shown = Metric(metric, percent=bool(analysis.options.percent))
            header += [f"{shown.heading} {whose}" for whose in ("ours", "quoted")]
            for method, row in zip(methods, rows):
                cell = column.cells.get(method)
                ours = cell.shown(metric, paper.aggregate) if cell else None
                theirs = quoted.get((their_row[method], dataset, metric)) if cell else None
                row += [
                    Entry("" if v is None else shown.format(v), value=v) for v in (ours, theirs)
                ]
    return Table(header, rows, groups if methods else [])


def _claims(analysis: Analysis, column: Column, claims: list[Claim]) -> Iterator[list[Entry]]:
    names = analysis.naming.methods
    tested = [
        (claim, ranking.metric, found)
        for claim in claims
        if (ranking := column.rankings.get(claim.metric))
        and (found := ranking.comparison(names.get(claim.better, ""), names.get(claim.than, "")))
    ]
    corrected = stats.holm(np.array([found.p_value for _, _, found in tested]))
    for (claim, metric, found), p_holm in zip(tested, corrected):
        verdict = "not testable" if found.note else "not shown"
        if p_holm < stats.ALPHA:
            verdict = "holds" if metric.sign * found.difference > 0 else "the reverse holds"
        yield [
            Entry(f"{found.first} beats {found.second} on {metric.title}"),
            Entry(column.title),
            *_test(found, metric, p_holm),
            Entry("–" if claim.published_p is None else f"{claim.published_p:.3g}"),
            Entry(verdict),
        ]
