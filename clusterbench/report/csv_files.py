"""`runs.csv`, `summary.csv` and `tests.csv`."""

import csv
import io
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..files.atomic import write_text
from ..files.text import for_spreadsheet
from .analysis import Analysis

_TEST_FIELDS = ("mean_diff", "ci_low", "ci_high", "p_value", "p_holm", "note", "effect_size")


def write_csv(path: Path, header: list[str], rows: Iterable[Iterable[Any]]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_field, header))
    writer.writerows(map(_field, row) for row in rows)
    write_text(path, text.getvalue())


def _field(value: Any) -> Any:
    if isinstance(value, float):
        return "" if math.isnan(value) else float(value)
    return for_spreadsheet(value) if isinstance(value, str) else value


def write_tables(analysis: Analysis, out: Path) -> None:
    write_csv(out / "runs.csv", *analysis.results.rows(out))
    write_csv(out / "summary.csv", *_summary(analysis))
    header = ["dataset", "metric", "method_a", "method_b", *_TEST_FIELDS]
    write_csv(out / "tests.csv", header, _tests(analysis))


def _summary(analysis: Analysis) -> tuple[list[str], list[list[Any]]]:
    aggregate = analysis.options.aggregate
    header = ["method"]
    rows: list[list[Any]] = [[method] for method in analysis.methods]
    for column in analysis.columns:
        names = [f"{metric}_{kind}" for metric in column.rankings for kind in (aggregate, "std")]
        header += [f"{column.title}_{name}" for name in (*names, "seconds", "seeds")]
        for method, row in zip(analysis.methods, rows):
            if cell := column.cells.get(method):
                for metric in column.rankings:
                    row += [cell.shown(metric, aggregate), cell.spread(metric)]
                row += [cell.seconds, len(cell.runs)]
            else:
                row += [None] * (len(names) + 2)
    return header, rows


def _tests(analysis: Analysis) -> Iterator[list[Any]]:
    for column in analysis.columns:
        for metric, ranking in column.rankings.items():
            fields = [getattr(ranking.tests, name).tolist() for name in _TEST_FIELDS]
            for (a, b), *values in zip(ranking.pairs, *fields):
                yield [column.title, metric, ranking.methods[a], ranking.methods[b], *values]
