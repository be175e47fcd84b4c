"""The main table: a row for each method, and a group of columns for each data set."""

from collections.abc import Iterator

from . import stats
from .analysis import Analysis, Column
from .blocks import Entry, Table
from .cells import Cell, hardware
from .ranking import MOST_METHODS_FOR_ALL_PAIRS, Ranking

MARKS = {"better": "↑", "worse": "↓", "close": "†", "undecided": "?", "untestable": "?"}
_OUTSIDE = " §"
_TESTS = {
    "welch": "Welch's t-test over seeds",
    "paired": "a paired t-test over seeds",
    "bootstrap": "a bootstrap over images and seeds",
}


def scores_table(analysis: Analysis) -> Table:
    header, groups, machines = ["Method"], [], _machines(analysis)
    outside = {analysis.naming.methods[run.method] for run in analysis.runs if run.outside_data}
    rows = [
        [Entry(m + _OUTSIDE * (m in outside) + " (baseline)" * (m == analysis.options.baseline))]
        for m in analysis.methods
    ]
    for column in analysis.columns:
        fields = _fields(analysis, column)
        header += [
            column.rankings[f].metric.heading if f in column.rankings else f.title() for f in fields
        ]
        groups.append((column.title, len(fields)))
        for method, row in zip(analysis.methods, rows):
            cell = column.cells.get(method)
            for field in fields:
                if cell is None:
                    row.append(Entry(""))
                elif field in column.rankings:
                    row.append(_score(method, column.rankings[field], "seeds" in fields))
                else:
                    row.append(_time(cell, machines) if field == "time" else _seeds(cell))
    return Table(header, rows, groups)


def _fields(analysis: Analysis, column: Column) -> list[str]:
    asked = [f for f in analysis.fields if f in column.rankings or f in ("time", "seeds")]
    return [name for name in column.rankings if name not in asked] + asked


def _score(method: str, ranking: Ranking, has_seeds: bool) -> Entry:
    cell, metric = ranking.cells[method], ranking.metric
    if method not in ranking.shown:
        return Entry("–" if cell.runs else cell.attempts[0].status)
    value, spread = ranking.shown[method], cell.spread(metric.name)
    words = [metric.format(value)]
    if spread is not None and cell.aggregate == "mean":
        words.append(f"± {metric.format(spread)}")
    standing = ranking.standing(method)
    words += [MARKS[standing]] if standing in MARKS else []
    counted, tried = len(cell.values(metric.name)), len(cell.attempts)
    if not cell.is_exact and counted < (len(cell.runs) if has_seeds else tried):
        words.append(f"({counted} of {tried} seeds)")
    if method in ranking.barred:
        words.append("(collapsed)" if len(cell.runs) == 1 else f"({len(cell.collapsed)} collapsed)")
    words += ["(stale)"] * any(run.is_stale for run in cell.runs)
    return Entry(" ".join(words), ranking.is_best(method), value, standing)


def _seeds(cell: Cell) -> Entry:
    if cell.is_exact:
        return Entry("deterministic", value=1)
    done, tried = len(cell.runs), len(cell.attempts)
    count = str(done) if done == tried else f"{done} of {tried}"
    if cell.aggregate == "best" and done > 1:
        return Entry(f"{count}; seed {cell.best.seed} shown", value=done)
    return Entry(count, value=done)


def _machines(analysis: Analysis) -> dict[str, str]:
    """A tag for each kind of hardware, if the table has times from more than one."""
    names = dict.fromkeys(hardware(run) for run in analysis.runs if run.status == "ok")
    is_needed = len(names) > 1 and "time" in analysis.fields
    return {name: f"(M{number})" for number, name in enumerate(names, 1) if is_needed}


def _time(cell: Cell, machines: dict[str, str]) -> Entry:
    texts = [
        f"{format_seconds(s)} {machines.get(name, '')}".strip() for name, s in cell.times.items()
    ]
    return Entry(", ".join(texts) or "–", value=cell.seconds)


def format_seconds(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    if seconds >= 600:
        return f"{seconds / 60:.0f} min"
    return f"{seconds:.{2 if seconds < 1 else 1 if seconds < 100 else 0}f} s"


def legend(analysis: Analysis, table: Table) -> str:
    return " ".join(_legend(analysis, {entry.standing for row in table.rows for entry in row}))


def _legend(analysis: Analysis, standings: set[str]) -> Iterator[str]:
    options = analysis.options
    if options.aggregate == "mean":
        yield "Mean ± standard deviation over seeds; the best is in bold."
    else:
        yield (
            "Each row shows the one seed with the best ACC. It was chosen by the labels (without "
            "labels, by merit), so the figures are optimistic. The best is in bold. Single "
            "seeds cannot be tested, so there are no marks."
        )
    if standings & set(MARKS):
        yield from _marks(analysis, standings)
    if hidden := len({run.method for run in analysis.results.runs}) - len(analysis.methods):
        yield f"Other methods in runs.csv, not shown or compared here: {hidden}."
    if used := {text: None for run in analysis.runs for text in run.outside_data}:
        yield f"§ Uses outside data: {'; '.join(used)}."
    if any(run.is_stale for run in analysis.runs):
        yield "A stale score was made by code that has changed since: run that row again."
    if any(r.barred for column in analysis.columns for r in column.rankings.values()):
        yield "A method with a collapsed seed cannot win a label-free column."
    if len(analysis.methods) > MOST_METHODS_FOR_ALL_PAIRS:
        yield f"Past {MOST_METHODS_FOR_ALL_PAIRS} methods, tests.csv has only the marked pairs."
    if "time" in analysis.fields:
        yield "Time is the mean for one seed, with shared steps counted in full."
        yield from (f"{tag} {name}." for name, tag in _machines(analysis).items())


def _marks(analysis: Analysis, standings: set[str]) -> Iterator[str]:
    options = analysis.options
    points = 100 * options.margin
    margin = f"{points:g} point{'s' * (points != 1)}" if options.percent else f"{options.margin:g}"
    meanings = {
        "↑": "better",
        "↓": "worse",
        "†": f"shown to be close (within {margin})",
        "?": "undecided, which is not a tie",
    }
    used = {MARKS.get(standing) for standing in standings}
    listed = "; ".join(f"{mark} {meaning}" for mark, meaning in meanings.items() if mark in used)
    yield (
        f"Against {options.baseline or 'the best'}: {listed}. By {_TESTS[options.test]} at "
        f"{stats.ALPHA:.0%}, Holm-corrected over each column's marks."
    )
    if options.test == "bootstrap":
        if any(r.metric.is_label_free for c in analysis.columns for r in c.rankings.values()):
            yield "Label-free scores are tested over seeds alone."
    elif "untestable" in standings:
        yield (
            "One seed, or no variance on either side, is not testable; --test bootstrap can "
            "compare deterministic methods."
        )
