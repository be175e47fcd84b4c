"""Writing a report: the formats that were asked for, and those that the folder already has."""

import dataclasses
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import unknown
from ..files.digest import digest
from ..files.manifest import MARKER, Manifest, Outputs
from ..store.view import View
from . import earlier, text_formats
from .analysis import Analysis, Options
from .blocks import Block, Picture
from .charts import Chart, charts_by_name
from .csv_files import CSV_NAMES, csv_texts
from .document import compose
from .scores_table import scores_table

GROUP = "report"
DEFAULT_FORMATS = ("md", "csv")
FILES = {
    "md": ("report.md",),
    "csv": CSV_NAMES,
    "tex": ("table.tex", "report.tex"),
    "html": ("report.html",),
}


def planned_names(out: Path) -> list[str]:
    """What a default report would write in `out`, as far as that is known before any run."""
    manifest = Manifest(out)
    formats = _formats(DEFAULT_FORMATS, manifest)
    names = [name for format in formats for name in FILES[format]]
    names += [name for name in manifest.names(GROUP) if name.startswith("figures/")]
    unlisted = earlier.unlisted_files(manifest, GROUP)
    return [name for name in names if name not in unlisted]


def write_report(results: View, format: str | Sequence[str], out: Path, **options: Any) -> str:
    manifest = Manifest(out)
    formats = _formats(format, manifest)
    analysis = Analysis(results, Options(**options))
    blocks = compose(analysis)
    earlier.take_over(manifest, GROUP)
    with manifest.writing(GROUP) as outputs:
        manifest.require_free(name for format in formats for name in FILES[format])
        linked = _with_figures(analysis, blocks, formats, manifest, outputs)
        if "csv" in formats:
            for name, text in csv_texts(analysis, out).items():
                outputs.write(name, text)
        if "md" in formats:
            outputs.write("report.md", text_formats.as_markdown(linked))
        if "tex" in formats:
            outputs.write("table.tex", text_formats.as_latex_table(scores_table(analysis)))
            outputs.write("report.tex", text_formats.as_latex(linked))
        if "html" in formats:
            from .html import as_html

            outputs.write("report.html", as_html(analysis, blocks, out))
    return text_formats.as_terminal(blocks)


def _formats(asked: str | Sequence[str], manifest: Manifest) -> list[str]:
    names = [name.strip() for name in (asked.split(",") if isinstance(asked, str) else asked)]
    for name in set(names) - set(FILES):
        raise unknown("--format", name, FILES)
    ours = manifest.names(GROUP) or earlier.unlisted_files(manifest, GROUP)
    present = {name for name in ours if (manifest.out / name).exists()}
    return [name for name, files in FILES.items() if name in names or present.intersection(files)]


def _with_figures(
    analysis: Analysis,
    blocks: list[Block],
    formats: list[str],
    manifest: Manifest,
    outputs: Outputs,
) -> list[Block]:
    """Stage the figures, and return the blocks with each picture named by where it will be."""
    kinds = ["png", "pdf"] if "tex" in formats else ["png"] if "md" in formats else []
    folder = manifest.out / "figures"
    # The user's own `figures` may be a class of the input, to which we must add no picture.
    prefix = "clusterbench/" if folder.is_dir() and not (folder / MARKER).exists() else ""
    charts = charts_by_name(analysis, with_pairs="tex" in formats) if kinds else {}
    files = {f"figures/{prefix}{name}.{kind}": charts[name] for name in charts for kind in kinds}
    manifest.require_free(files)  # or reusing an edited figure would make it ours
    for name, chart in files.items():
        _stage(chart, manifest.out / name, outputs.path(name))
    return [
        dataclasses.replace(block, name=prefix + block.name)
        if isinstance(block, Picture)
        else block
        for block in blocks
    ]


def _stage(chart: Chart, existing: Path, staged: Path) -> None:
    """A figure's file says what it shows, so that only a change costs importing matplotlib."""
    content = digest(repr(chart), __version__)
    if existing.is_file() and content.encode() in existing.read_bytes():
        shutil.copyfile(existing, staged)
    else:
        from .drawing import draw

        draw(chart, staged, content)
