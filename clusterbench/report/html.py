"""The report as one page that needs nothing else."""

import base64
from pathlib import Path

import jinja2

from ..files.text import printable
from . import panels
from .analysis import Analysis
from .blocks import Block

MOST_PANELS = 60  # for each data set


def as_html(analysis: Analysis, blocks: list[Block], figures: Path) -> str:
    results, sections = analysis.results, []
    for number, column in enumerate(analysis.columns, 1):
        if gallery := panels.gallery(results, column):
            metric = column.lead.metric.name
            methods = column.lead.order[:MOST_PANELS]
            pictures = [
                panels.panel(results, column.cells[m].runs, gallery, metric) for m in methods
            ]
            sections.append((number, column, gallery, pictures))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    page = environment.get_template("page.html").render(
        blocks=[(type(block).__name__, block) for block in blocks],
        sections=sections,
        failures={(run.method, run.traceback): None for run in results.runs if run.traceback},
        figure=lambda name: base64.b64encode((figures / f"{name}.png").read_bytes()).decode(),
        sprite_columns=panels.SPRITE_COLUMNS,
    )
    return printable(page)
