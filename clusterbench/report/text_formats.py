"""A report as Markdown, as LaTeX, and for the terminal."""

import textwrap
from collections.abc import Callable, Iterator

from tabulate import tabulate

from ..files.text import for_latex, for_markdown, one_line, printable
from .blocks import Block, Bullets, Code, Entry, Heading, Paragraph, Picture, Table

_TERMINAL_WIDTH = 100
_ROWS_A_PAGE = 45


def as_markdown(blocks: list[Block]) -> str:
    return "\n\n".join(map(_markdown, blocks)) + "\n"


def _markdown(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * level} {for_markdown(text)}"
        case Paragraph(text):
            return for_markdown(text)
        case Bullets(items):
            return "\n".join(f"- {for_markdown(item)}" for item in items)
        case Code(text):
            return textwrap.indent(printable(text), "    ")
        case Picture(name, caption):
            return f"![{for_markdown(caption)}](figures/{name}.png)"
        case Table(header, rows, groups):
            above = [title for title, width in groups for title in [title] * width]
            titles = [f"{group} {name}".strip() for group, name in zip(["", *above], header)]
            cells = [[_entry(entry, for_markdown, "**{}**") for entry in row] for row in rows]
            return _grid(cells, list(map(for_markdown, titles if groups else header)), "github")


def _entry(entry: Entry, escape: Callable[[str], str], bold: str) -> str:
    return (bold if entry.bold else "{}").format(escape(entry.text))


def _grid(cells: list[list[str]], header: list[str], style: str) -> str:
    return tabulate(cells, header, style, disable_numparse=True)


def as_terminal(blocks: list[Block]) -> str:
    return "\n\n".join(text for block in blocks for text in _terminal(block)) + "\n"


def _terminal(block: Block) -> Iterator[str]:
    match block:
        case Heading(text):
            yield one_line(text)
        case Paragraph(text):
            marked = one_line(text).replace("best is in bold", "best is marked *")
            yield textwrap.fill(
                marked, _TERMINAL_WIDTH, break_on_hyphens=False, break_long_words=False
            )
        case Bullets(items):
            yield "\n".join(f"- {one_line(item)}" for item in items)
        case Code(text):
            yield textwrap.indent(printable(text), "    ")
        case Table():
            for title, table in block.by_group():
                cells = [[_entry(entry, one_line, "{} *") for entry in row] for row in table.rows]
                yield _grid(
                    cells, [one_line(title or table.header[0]), *table.header[1:]], "simple"
                )


def as_latex_table(table: Table) -> str:
    """A booktabs `tabular`, for \\input into a paper."""
    lines = [rf"\begin{{tabular}}{{l{'c' * (len(table.header) - 1)}}}", r"\toprule"]
    spans, rules, start = [""], [], 2
    for title, width in table.groups:
        spans.append(rf"\multicolumn{{{width}}}{{c}}{{{for_latex(title)}}}")
        rules.append(rf"\cmidrule(lr){{{start}-{start + width - 1}}}")
        start += width
    lines += [_latex_row(spans), " ".join(rules)] if table.groups else []
    lines += [_latex_row(list(map(for_latex, table.header))), r"\midrule"]
    lines += [
        _latex_row([_entry(e, for_latex, r"\textbf{{{}}}") for e in row]) for row in table.rows
    ]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"]) + "\n"


def _latex_row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def as_latex(blocks: list[Block]) -> str:
    """A whole document."""
    preamble = [
        r"\documentclass{article}",
        r"\usepackage[T1]{fontenc}",
        r"\usepackage[margin=2cm]{geometry}",
        r"\usepackage{booktabs,graphicx}",
        r"\setlength{\parindent}{0pt}\setlength{\parskip}{1ex}\sloppy",
        r"\newsavebox{\content}",
        r"\newcommand{\fit}[1]{\sbox{\content}{#1}\ifdim\wd\content>\linewidth",
        r"  \resizebox{\linewidth}{!}{\usebox{\content}}\else\usebox{\content}\fi}",
        r"\begin{document}",
    ]
    body = "\n\n".join(map(_latex, blocks))
    return "\n".join([*preamble, body, r"\end{document}"]) + "\n"


def _latex(block: Block) -> str:
    match block:
        case Heading(text, level):
            return rf"\{'sub' * (level - 1)}section*{{{for_latex(text)}}}"
        case Paragraph(text):
            return for_latex(text)
        case Bullets(items):
            entries = [rf"\item {for_latex(item)}" for item in items]
            return "\n".join([r"\begin{itemize}", *entries, r"\end{itemize}"])
        case Code(text):
            return "\n\n".join(rf"\texttt{{{for_latex(line)}}}" for line in text.splitlines())
        case Picture(name):
            return rf"\fit{{\includegraphics{{figures/{name}.pdf}}}}"
        case Table(header, rows, groups):  # a tabular cannot break between pages
            pages = (rows[i : i + _ROWS_A_PAGE] for i in range(0, len(rows), _ROWS_A_PAGE))
            tables = (as_latex_table(Table(header, page, groups)) for page in pages)
            return "\n\n".join(rf"\fit{{{table}}}" for table in tables)
