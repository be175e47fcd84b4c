"""For each sweep, the setting that is chosen without labels, beside the one that they choose."""

import collections
from collections.abc import Iterator

from ..store.sweeps import method_recipe
from .ablations import family_name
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
    yield Heading("Choosing without labels")
    yield Paragraph(text)
    yield Table(header, [row + [Entry("")] * (len(header) - len(row)) for row in rows])


def _contests(column: Column) -> dict[str, dict[str, Cell]]:
    """The methods of each sweep, and all of the methods."""
    cells = {method: cell for method, cell in column.cells.items() if cell.runs}
    families: dict[str, dict[str, Cell]] = collections.defaultdict(dict)
    for method, cell in cells.items():
        families[family_name(method_recipe(cell.runs[0]))][method] = cell
    contests = families | {"all methods": cells} if len(families) > 1 else families
    return {
        name: rivals
        for name, rivals in contests.items()
        if len(rivals) > 1 and all(cell.mean(_MERIT.name) is not None for cell in rivals.values())
    }


def _choice(column: Column, cells: dict[str, Cell]) -> list[Entry]:
    merits = {m: cell.values(_MERIT.name).mean() for m, cell in cells.items() if not cell.collapsed}
    if not merits:
        return [Entry("none: all collapsed")]
    chosen = max(merits, key=merits.__getitem__)
    entries = [_named(chosen, cells), Entry(_MERIT.format(merits[chosen]), value=merits[chosen])]
    metric = column.lead.metric
    means = {m: mean for m, cell in cells.items() if (mean := cell.mean(metric.name)) is not None}
    if metric.is_label_free or chosen not in means:
        return entries
    best = max(means, key=lambda method: (metric.sign * means[method], method == chosen))
    shortfall = abs(means[best] - means[chosen])
    return [
        *entries,
        Entry(metric.format(means[chosen]), value=means[chosen]),
        Entry("the same") if best == chosen else _named(best, cells),
        Entry(metric.format(shortfall), value=shortfall),
    ]


def _named(method: str, cells: dict[str, Cell]) -> Entry:
    cell = cells[method]
    is_whole = cell.is_exact or len(cell.runs) == len(cell.attempts)
    return Entry(
        method if is_whole else f"{method} ({len(cell.runs)} of {len(cell.attempts)} seeds)"
    )
