"""The main table: a row for each method, and a group of columns for each data set."""

from . import stats
from .analysis import MOST_METHODS_FOR_ALL_PAIRS, Analysis, Cell, Ranking
from .blocks import Entry, Table

_MARKS = {"tied": " †", "untestable": " ‡"}
_OUTSIDE = " §"


def scores_table(analysis: Analysis) -> Table:
    header, groups = ["Method"], []
    outside = {run.method for run in analysis.results.runs if run.outside_data}
    rows = [[Entry(method + _OUTSIDE * (method in outside))] for method in analysis.methods]
    for column in analysis.columns:
        titles = [ranking.metric.title for ranking in column.rankings.values()] + ["Time", "Seeds"]
        header += titles
        groups.append((column.title, len(titles)))
        for method, row in zip(analysis.methods, rows):
            if cell := column.cells.get(method):
                row += [_score(method, cell, ranking) for ranking in column.rankings.values()]
                row += [Entry(format_seconds(cell.seconds), value=cell.seconds), _seeds(cell)]
            else:
                row += [Entry("")] * len(titles)
    return Table(header, rows, groups)


def _score(method: str, cell: Cell, ranking: Ranking) -> Entry:
    if method not in ranking.shown:
        return Entry("–" if cell.runs else cell.attempts[0].status)
    value, spread = ranking.shown[method], cell.spread(ranking.metric.name)
    text = f"{value:.3f}"
    if (
        spread is not None
        and ranking.options.aggregate == "mean"
        and not cell.runs[0].deterministic
    ):
        text += f" ± {spread:.3f}"
    standing = ranking.standing(method)
    return Entry(text + _MARKS.get(standing, ""), standing == "best", value)


def _seeds(cell: Cell) -> Entry:
    done, tried = len(cell.runs), len(cell.attempts)
    if done == tried and cell.runs[0].deterministic:
        return Entry("deterministic", value=1)
    return Entry(str(done) if done == tried else f"{done} of {tried}", value=done)


def format_seconds(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    if seconds >= 600:
        return f"{seconds / 60:.0f} min"
    return f"{seconds:.{2 if seconds < 1 else 1 if seconds < 100 else 0}f} s"


def legend(analysis: Analysis, table: Table) -> str:
    options = analysis.options
    marks = {entry.text[-2:] for row in table.rows for entry in row}
    reference = options.baseline or "the best"
    test = "paired t-test" if options.test == "paired" else "Welch's t-test"
    sentences = [
        "Mean ± standard deviation over seeds; the best is in bold."
        if options.aggregate == "mean"
        else "Each row shows the one seed with the best ACC. It was chosen by the labels (without "
        "labels, by silhouette), so the figures are optimistic. The best is in bold."
    ]
    if _MARKS["tied"] in marks:
        sentences.append(
            f"† Not significantly worse than {reference} ({test}, Holm-corrected, "
            f"p ≥ {stats.ALPHA})."
        )
    if _MARKS["untestable"] in marks:
        sentences.append(f"‡ Against {reference}: not testable (one seed, or no variance).")
    if _OUTSIDE in marks:
        used = {text: None for run in analysis.results.runs for text in run.outside_data}
        sentences.append(f"§ Uses outside data: {'; '.join(used)}.")
    if len(analysis.methods) > MOST_METHODS_FOR_ALL_PAIRS and not options.baseline:
        sentences.append(
            f"Past {MOST_METHODS_FOR_ALL_PAIRS} methods, only pairs with the best are tested."
        )
    sentences.append("Time is for one seed, with shared steps counted in full.")
    return " ".join(sentences)
