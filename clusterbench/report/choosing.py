"""For each sweep, the setting that is chosen without labels, beside the one that they choose."""

import collections
from collections.abc import Iterator

from ..store.sweeps import method_recipe
from .analysis import Analysis, Column
from .blocks import Block, Entry, Heading, Paragraph, Table
from .cells import Cell
from .scoring import Metric

_MERIT = Metric("merit")


def choices(analysis: Analysis) -> Iterator[Block]:
    rows = [
        [Entry(column.title), Entry(name), *_choice(column, cells)]
        for column in analysis.columns
        for name, cells in _contests(column).items()
    ]
    if not rows:
        return
    header = ["Data set", "Among", "Chosen", _MERIT.title]
    text = (
        "The setting with the highest merit, a score that uses no labels, by the mean of all "
        "seeds. One that collapsed on any seed is never chosen."
    )
    leads = [column.lead.metric for column in analysis.columns]
    if metric := next((metric for metric in leads if not metric.is_label_free), None):
        header += [f"Its {metric.heading}", "Best by labels", "Shortfall"]
        text += " The shortfall is what that choice costs against one made by the labels."
    if unrated := [
        f"{method} on {column.title}"
        for column in analysis.columns
        for method, cell in column.cells.items()
        if not _has_merit(cell)
    ]:
        text += f" These lack merit on some seed, and cannot be chosen: {', '.join(unrated)}."
    yield Heading("Choosing without labels")
    yield Paragraph(text)
    yield Table(header, [row + [Entry("")] * (len(header) - len(row)) for row in rows])


def families(column: Column) -> dict[str, dict[str, Cell]]:
    """The methods that differ only in their parameters."""
    found: dict[str, dict[str, Cell]] = collections.defaultdict(dict)
    for method, cell in column.cells.items():
        if cell.runs:
            found[method_recipe(cell.runs[0]).family][method] = cell
    return found


def chosen(cells: dict[str, Cell]) -> str | None:
    merits = {method: cell.mean(_MERIT.name) for method, cell in cells.items() if _has_merit(cell)}
    sound = {
        m: merit for m, merit in merits.items() if merit is not None and not cells[m].collapsed
    }
    return max(sound, key=sound.__getitem__, default=None)


def _contests(column: Column) -> dict[str, dict[str, Cell]]:
    contests = families(column)
    if len(contests) > 1:
        contests["all methods"] = {m: cell for m, cell in column.cells.items() if cell.runs}
    return {
        name: rivals
        for name, rivals in contests.items()
        if len(rivals) > 1 and any(map(_has_merit, rivals.values()))
    }


def _has_merit(cell: Cell) -> bool:
    return len(cell.values(_MERIT.name)) == len(cell.runs)


def _choice(column: Column, cells: dict[str, Cell]) -> list[Entry]:
    if (winner := chosen(cells)) is None:
        are_rated = all(map(_has_merit, cells.values()))
        return [Entry("none: all collapsed" if are_rated else "none: all with merit collapsed")]
    merit = float(cells[winner].values(_MERIT.name).mean())
    entries = [_named(winner, cells), Entry(_MERIT.format(merit), value=merit)]
    metric = column.lead.metric
    means = {m: mean for m, cell in cells.items() if (mean := cell.mean(metric.name)) is not None}
    if metric.is_label_free or winner not in means:
        return entries
    best = max(means, key=lambda method: (metric.sign * means[method], method == winner))
    shortfall = abs(means[best] - means[winner])
    return [
        *entries,
        Entry(metric.format(means[winner]), value=means[winner]),
        Entry("the same") if best == winner else _named(best, cells),
        Entry(metric.format(shortfall), value=shortfall),
    ]


def _named(method: str, cells: dict[str, Cell]) -> Entry:
    cell = cells[method]
    is_whole = cell.is_exact or len(cell.runs) == len(cell.attempts)
    return Entry(
        method if is_whole else f"{method} ({len(cell.runs)} of {len(cell.attempts)} seeds)"
    )
