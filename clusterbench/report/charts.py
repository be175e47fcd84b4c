"""What each figure shows, as plain data. A figure is redrawn only when that changes."""

from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..files.atomic import atomic, read_json, write_json
from ..files.text import one_line
from ..methods.fingerprint import digest
from . import stats
from .analysis import Analysis, Column

MOST_METHODS = 50
_MOST_DOTS = 200

Chart = dict[str, Any]  # `kind` names a function of `drawing`; the rest are its arguments


def overview_charts(analysis: Analysis, with_pairs: bool) -> dict[str, Chart]:
    charts = {}
    for number, column in enumerate(analysis.columns, 1):
        if column.lead.methods:
            charts[f"scores-{number}"] = _scores(column)
        if with_pairs and column.lead.pairs:
            charts[f"pairs-{number}"] = _pairs(column)
    for number, (_, methods, result) in enumerate(analysis.rank_tests, 1):
        ranked = sorted(zip(result.mean_ranks.tolist(), map(one_line, methods)))[:MOST_METHODS]
        is_shown = result.p_value < stats.ALPHA
        charts[f"ranks-{number}"] = {
            "kind": "ranks",
            "ranked": ranked,
            "critical": result.critical_difference,
            "any_differ": is_shown,
        }
    return charts


def _scores(column: Column) -> Chart:
    methods, metric = column.lead.order[:MOST_METHODS], column.lead.metric
    values = [column.cells[method].values(metric.name) for method in methods]
    return {
        "kind": "scores",
        "title": one_line(column.title),
        "metric": metric.title,
        "methods": list(map(one_line, methods)),
        "dots": [seeds[:_MOST_DOTS].tolist() for seeds in values],
        "means": [float(seeds.mean()) for seeds in values],
        "margins": [stats.half_interval(seeds) for seeds in values],
        "seconds": [column.cells[method].seconds for method in methods],
    }


def _pairs(column: Column) -> Chart:
    ranking = column.lead
    methods = ranking.order[:MOST_METHODS]
    p_holm, direction = np.full((2, len(methods), len(methods)), np.nan)
    for row, col in np.ndindex(p_holm.shape):
        if found := ranking.find(methods[row], methods[col]):
            p_holm[row, col] = ranking.tests.p_holm[found[0]]
            direction[row, col] = ranking.metric.sign * found[1] * ranking.tests.mean_diff[found[0]]
    return {
        "kind": "pairs",
        "title": f"{one_line(column.title)}: Holm-corrected p for {ranking.metric.title}",
        "methods": list(map(one_line, methods)),
        "p_holm": p_holm.tolist(),
        "direction": np.sign(direction).tolist(),
    }


def write_charts(charts: dict[str, Chart], folder: Path, formats: list[str]) -> None:
    index = folder / "drawn.json"
    drawn = read_json(index)
    drawn = drawn if isinstance(drawn, dict) else {}
    for name, chart in charts.items():
        content = digest(chart, __version__)
        for format in formats:
            path = folder / f"{name}.{format}"
            if drawn.get(path.name) != content or not path.exists():
                from .drawing import draw

                with atomic(path) as file:
                    draw(chart, file, format)
                drawn[path.name] = content
                write_json(index, drawn)
