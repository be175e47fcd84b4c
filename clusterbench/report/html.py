"""The report as one page that needs nothing else, ordered by the reader's questions."""

import datetime
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .. import __version__
from ..pages.render import render_page
from .analysis import Analysis, Column
from .blocks import Block, Entry, Heading, Picture, Table
from .charts import charts_by_name
from .comparisons import VERDICTS
from .panels import MOST_PAIRED, MOST_PICTURED, Panels
from .rerun import page_commands
from .scores_table import MARKS, legend, scores_table
from .summary import seeds_advice, summary

_LAID_OUT_HERE = ("Summary", "Too close to call", "To run it again")
_STANDINGS = ("best", "better", "close", "undecided", "untestable", "worse")


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]

    @property
    def is_analysis(self) -> bool:
        return any(isinstance(block, Table | Picture) for block in self.blocks)


@dataclass(frozen=True)
class Standings:
    """One data set's part of the main table, best first."""

    column: Column
    header: list[str]
    rows: dict[str, list[Entry]]  # by method, starting with its name
    lead: int  # where the lead metric is in a row

    @functools.cached_property
    def places(self) -> dict[str, int]:
        return {method: place for place, method in enumerate(self.rows)}

    @functools.cached_property
    def rivals(self) -> dict[str, list[str]]:
        """The methods that have each verdict, with the most telling verdict first."""
        found: dict[str, list[str]] = {standing: [] for standing in _STANDINGS}
        for method, row in self.rows.items():
            if method != self.column.lead.reference:
                found.get(row[self.lead].standing, []).append(method)
        return {standing: methods for standing, methods in found.items() if methods}

    @property
    def summary(self) -> str:
        return summary(self.column).removeprefix(f"{self.column.title}: ")

    @functools.cached_property
    def advice(self) -> str:
        return (seeds_advice(self.column) or "").removeprefix(f"{self.column.title}: ")


def as_html(analysis: Analysis, blocks: list[Block], out: Path) -> str:
    table = scores_table(analysis)
    standings = list(_standings(analysis, table))
    panels = Panels(analysis.results)
    datasets = [panels.dataset(each.column, list(each.rows)) for each in standings]
    title, *sections = _sections(blocks)
    return render_page(
        __package__,
        "assets/report.html",
        title=title.title,
        sections=[section for section in sections if section.title not in _LAID_OUT_HERE],
        analysis=analysis,
        standings=standings,
        names=[row[0].text for row in table.rows],
        legend=legend(analysis, table),
        commands=page_commands(analysis, out),
        written=datetime.datetime.now().astimezone(),
        version=__version__,
        verdicts=VERDICTS,
        data={
            "datasets": datasets,
            "charts": charts_by_name(analysis),
            "sprites": panels.sprites,
            "steps": {key: step.model_dump() for key, step in panels.steps.items()},
            "verdicts": VERDICTS,
            "marks": MARKS,
            "mostPictured": MOST_PICTURED,
            "mostPaired": MOST_PAIRED,
        },
    )


def _sections(blocks: list[Block]) -> list[Section]:
    sections: list[Section] = []
    for block in blocks:
        if isinstance(block, Heading) and block.level <= 2:
            sections.append(Section(block.text, []))
        else:
            sections[-1].blocks.append(block)
    return sections


def _standings(analysis: Analysis, table: Table) -> Iterator[Standings]:
    row_of, start = dict(zip(analysis.methods, table.rows)), 1
    for column, (_, width) in zip(analysis.columns, table.groups):
        keep = [0, *range(start, start + width)]
        start += width
        methods = list(dict.fromkeys([*column.lead.order, *column.cells]))
        header = [table.header[i] for i in keep]
        yield Standings(
            column,
            header,
            {method: [row_of[method][i] for i in keep] for method in methods},
            header.index(column.lead.metric.heading, 1),
        )
