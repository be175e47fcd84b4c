"""`runs.csv`, `summary.csv` and `tests.csv`."""

import csv
import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ..files.text import for_spreadsheet
from ..store.run_table import run_table
from .analysis import Analysis

CSV_NAMES = ("runs.csv", "summary.csv", "tests.csv")
_TEST_COLUMNS = {
    "method_a": "first",
    "method_b": "second",
    "mean_diff": "difference",
    "ci_low": "low",
    "ci_high": "high",
    **{
        name: name
        for name in ("p_value", "p_holm", "note", "effect_size", "p_close", "verdict", "family")
    },
}


def csv_texts(analysis: Analysis, out: Path) -> dict[str, str]:
    """By file name. `runs.csv` has every run under its stored name, whatever the table shows."""
    tables = run_table(analysis.results, out), _summary(analysis), _tests(analysis)
    return {name: csv_text(*table) for name, table in zip(CSV_NAMES, tables)}


def csv_text(header: list[str], rows: Iterable[Iterable[Any]]) -> str:
    lines: list[str] = []
    # Written with the usual ending, since only the ending's characters make `csv` quote a cell.
    writer = csv.writer(SimpleNamespace(write=lines.append))
    writer.writerows(map(_field, row) for row in itertools.chain([header], rows))
    return "".join(line.removesuffix("\r\n") + "\n" for line in lines)


def _field(value: Any) -> Any:
    if isinstance(value, float):
        return "" if math.isnan(value) else float(value)
    return for_spreadsheet(value) if isinstance(value, str) else value


def _summary(analysis: Analysis) -> tuple[list[str], list[list[Any]]]:
    aggregate = analysis.options.aggregate
    header = ["method"]
    rows: list[list[Any]] = [[method] for method in analysis.methods]
    for column in analysis.columns:
        names = [f"{metric}_{kind}" for metric in column.rankings for kind in (aggregate, "std")]
        header += [f"{column.key}_{name}" for name in (*names, "seconds", "seeds")]
        for method, row in zip(analysis.methods, rows):
            if cell := column.cells.get(method):
                for metric in column.rankings:
                    row += [cell.shown(metric, aggregate), cell.spread(metric)]
                row += [cell.seconds, len(cell.runs)]
            else:
                row += [None] * (len(names) + 2)
    return header, rows


def _tests(analysis: Analysis) -> tuple[list[str], Iterator[list[Any]]]:
    rows = (
        [column.key, metric, *(getattr(found, field) for field in _TEST_COLUMNS.values())]
        for column in analysis.columns
        for metric, ranking in column.rankings.items()
        for found in ranking.comparisons()
    )
    return ["dataset", "metric", *_TEST_COLUMNS], rows
