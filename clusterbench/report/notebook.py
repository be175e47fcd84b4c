"""Tables and paragraphs as a fragment of HTML, in a notebook's own style."""

import html
from collections.abc import Iterator

from tabulate import tabulate

from .blocks import Block, Entry, Paragraph, Table


def as_fragment(blocks: list[Block]) -> str:
    return "\n".join(text for block in blocks for text in _elements(block))


def _elements(block: Block) -> Iterator[str]:
    if isinstance(block, Paragraph):
        yield f"<p>{html.escape(block.text)}</p>"
    for title, table in block.by_group() if isinstance(block, Table) else ():
        header = list(map(html.escape, [title or table.header[0], *table.header[1:]]))
        cells = [list(map(_cell, row)) for row in table.rows]
        yield tabulate(cells, header, "unsafehtml", disable_numparse=True)


def _cell(entry: Entry) -> str:
    return ("<b>{}</b>" if entry.bold else "{}").format(html.escape(entry.text))
