"""Writing a report in each format that was asked for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..data.listing import OUTPUT_MARKER
from ..errors import unknown
from ..files.atomic import write_text
from ..store.view import View
from . import text_formats
from .analysis import Analysis, Options
from .charts import overview_charts, write_charts
from .csv_files import write_tables
from .document import compose
from .scores_table import scores_table

FORMATS = ("md", "csv", "tex", "html")


def write_report(results: View, format: str | Sequence[str], out: Path, **options: Any) -> str:
    formats = (
        {name.strip() for name in format.split(",")} if isinstance(format, str) else set(format)
    )
    for name in formats - set(FORMATS):
        raise unknown("--format", name, FORMATS)
    analysis = Analysis(results, Options(**options))
    blocks, figures = compose(analysis), out / "figures"
    if "csv" in formats:
        write_tables(analysis, out)
    if formats - {"csv"}:
        write_text(figures / OUTPUT_MARKER, "")
        charts = overview_charts(analysis, with_pairs=bool(formats & {"tex", "html"}))
        write_charts(charts, figures, ["png", "pdf"] if "tex" in formats else ["png"])
    if "md" in formats:
        write_text(out / "report.md", text_formats.as_markdown(blocks))
    if "tex" in formats:
        write_text(out / "table.tex", text_formats.as_latex_table(scores_table(analysis)))
        write_text(out / "report.tex", text_formats.as_latex(blocks))
    if "html" in formats:
        from .html import as_html

        write_text(out / "report.html", as_html(analysis, blocks, figures))
    return text_formats.as_terminal(blocks)
