"""What each figure shows, as plain data: `drawing` makes files of it, and the page its own plots."""

from dataclasses import dataclass, field

from ..files.text import one_line
from . import stats
from .ablations import Point, Sweep, find_sweeps
from .analysis import Analysis, Column
from .cells import hardware
from .scores_table import MARKS
from .scoring import Metric

MOST_METHODS = 50
_MOST_DOTS = 200
_MOST_SERIES = 10  # as many as colours can tell apart
_MOST_TICKS = 12
_LOG_FROM = 8  # the largest value over the smallest

Interval = tuple[float, float]


@dataclass(frozen=True)
class ScoreRow:
    method: str
    seeds: list[float]
    mean: float
    interval: Interval | None
    best_seed: float | None  # where the table shows that one
    times: list[tuple[float, str]]  # seconds, and on which hardware


@dataclass(frozen=True)
class ScoresChart:
    title: str
    metric: str
    key: str  # what the dots and lines are
    limits: Interval
    rows: list[ScoreRow]
    machines: list[str]
    kind: str = field(default="scores", init=False)


@dataclass(frozen=True)
class PairsChart:
    title: str
    methods: list[str]
    marks: list[list[str]]  # of each row against each column


@dataclass(frozen=True)
class RanksChart:
    methods: list[str]
    ranks: list[float]
    critical: float
    spans: list[tuple[int, int]]  # the first and last of methods that are not separated
    kind: str = field(default="ranks", init=False)


@dataclass(frozen=True)
class SweepPoint:
    x: float
    label: str
    mean: float
    interval: Interval | None
    is_chosen: bool  # without labels


@dataclass(frozen=True)
class SweepChart:
    title: str
    parameter: str
    metric: str
    scale: str  # linear, log or categories
    ticks: list[tuple[float, str]]  # empty where there are too many values to name each
    limits: Interval
    series: list[tuple[str, list[SweepPoint]]]
    kind: str = field(default="sweep", init=False)


Chart = ScoresChart | PairsChart | RanksChart | SweepChart


def charts_by_name(analysis: Analysis, with_pairs: bool = False) -> dict[str, Chart]:
    """The names are those of the report's `Picture` blocks."""
    charts: dict[str, Chart] = {}
    for number, column in enumerate(analysis.columns, 1):
        if column.lead.methods:
            charts[f"scores-{number}"] = _scores(column)
        if with_pairs and len(column.lead.methods) > 1 and column.lead.metric.is_testable:
            charts[f"pairs-{number}"] = _pairs(column)
    for number, (_, methods, result) in enumerate(analysis.rank_tests, 1):
        ranked = sorted(zip(result.mean_ranks.tolist(), methods))[:MOST_METHODS]
        charts[f"ranks-{number}"] = _ranks(
            ranked, float(result.critical_difference), result.p_value < stats.ALPHA
        )
    for number, sweep in enumerate(find_sweeps(analysis.columns), 1):
        charts[f"sweep-{number}"] = _sweep(sweep)
    return charts


def _scores(column: Column) -> ScoresChart:
    ranking, metric = column.lead, column.lead.metric
    unit, is_best_seed = _unit(metric), ranking.options.aggregate == "best"
    rows = []
    for method in ranking.order[:MOST_METHODS]:
        cell = column.cells[method]
        seeds = unit * cell.values(metric.name)
        rows.append(
            ScoreRow(
                one_line(method) + " (collapsed)" * (method in ranking.barred),
                seeds[:_MOST_DOTS].tolist(),
                float(seeds.mean()),
                _scaled(ranking.interval(method), unit),
                unit * ranking.shown[method] if is_best_seed else None,
                [(max(seconds, 1e-3), one_line(name)) for name, seconds in cell.times.items()],
            )
        )
    machines = {one_line(hardware(r)): None for cell in column.cells.values() for r in cell.runs}
    key = "Dots: seeds. Bar: the mean of all seeds."
    key += " Line: its 95% interval." * any(row.interval for row in rows)
    return ScoresChart(
        one_line(column.title) + _best_of(len(rows), len(ranking.order)),
        one_line(metric.heading),
        key + " Ring: the best seed, as in the table." * is_best_seed,
        _limits([v for row in rows for v in row.seeds], [row.interval for row in rows], unit),
        rows,
        list(machines),
    )


def _pairs(column: Column) -> PairsChart:
    ranking, methods = column.lead, column.lead.order[:MOST_METHODS]
    found = [[ranking.comparison(row, other) for other in methods] for row in methods]
    return PairsChart(
        one_line(f"{column.title}: each pair on {ranking.metric.title}, over all seeds"),
        list(map(one_line, methods)),
        [[MARKS[pair.verdict] if pair else "" for pair in row] for row in found],
    )


def _ranks(ranked: list[tuple[float, str]], critical: float, any_differ: bool) -> RanksChart:
    ranks = [rank for rank, _ in ranked]
    reach = [sum(not any_differ or r <= rank + critical for r in ranks) - 1 for rank in ranks]
    spans = [(reach.index(last), last) for last in dict.fromkeys(reach) if reach.index(last) < last]
    return RanksChart([one_line(name) for _, name in ranked], ranks, critical, spans)


def _sweep(sweep: Sweep) -> SweepChart:
    unit, sign = _unit(sweep.metric), sweep.metric.sign
    names = sorted(sweep.series, key=lambda n: -max(sign * p.mean for p in sweep.series[n]))
    shown = {name: points for name, points in sweep.series.items() if name in names[:_MOST_SERIES]}
    values = {point.label: point.value for points in shown.values() for point in points}
    is_numeric = sweep.is_numeric
    x = {
        label: float(value or 0) if is_numeric else i
        for i, (label, value) in enumerate(values.items())
    }
    is_log = 0 < _LOG_FROM * min(x.values()) <= max(x.values())

    def placed(point: Point) -> SweepPoint:
        interval = _scaled(point.interval, unit)
        return SweepPoint(
            x[point.label], one_line(point.label), unit * point.mean, interval, point.is_chosen
        )

    series = [(one_line(name), list(map(placed, points))) for name, points in shown.items()]
    drawn = [point for _, points in series for point in points]
    has_ticks = len(x) <= _MOST_TICKS or not is_numeric
    return SweepChart(
        one_line(sweep.title) + _best_of(len(shown), len(names)),
        one_line(sweep.parameter) + " (log scale)" * is_log,
        one_line(f"{sweep.metric.heading}: mean of all seeds, 95% interval"),
        "log" if is_log else "linear" if is_numeric else "categories",
        sorted((place, one_line(label)) for label, place in x.items() if has_ticks),
        _limits([p.mean for p in drawn], [p.interval for p in drawn], unit),
        series,
    )


def _limits(values: list[float], intervals: list[Interval | None], unit: int) -> Interval:
    """Room for the intervals too, unless one from two seeds would squeeze all else into a line."""
    reach = max(max(values) - min(values), 0.2 * unit) / 2
    ends = [*values, *(end for interval in intervals for end in interval or ())]
    low, high = max(min(ends), min(values) - reach), min(max(ends), max(values) + reach)
    margin = max(0.05 * (high - low), 0.005 * unit)
    return low - margin, high + margin


def _unit(metric: Metric) -> int:
    return 100 if metric.percent else 1


def _scaled(interval: Interval | None, unit: int) -> Interval | None:
    return interval and (unit * interval[0], unit * interval[1])


def _best_of(shown: int, total: int) -> str:
    return f" (the best {shown} of {total})" * (shown < total)
