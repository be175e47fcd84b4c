"""A contact sheet for each group, with the name of each file under its picture."""

import functools
import importlib.util
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..files.text import one_line
from .findings import Findings, count_of
from .thumbnails import Thumbnails

SHEETS = "sheets"
_MOST, _N_LEAST_TYPICAL, _COLUMNS = 120, 20, 10
_SIDE, _GAP, _LINE, _HEADING = 120, 10, 14, 40
_CAPTION_LINES = 2


def draw_sheet(findings: Findings, number: int, thumbnails: Thumbnails) -> Image.Image:
    rows = findings.groups[number]
    heading = f"{findings.title(number)}: {count_of(len(rows), 'image')}, the most typical first"
    if len(rows) > _MOST:
        rows = np.concatenate([rows[: _MOST - _N_LEAST_TYPICAL], rows[-_N_LEAST_TYPICAL:]])
        heading += f" (the first {_MOST - _N_LEAST_TYPICAL} and the last {_N_LEAST_TYPICAL})"
    width, height = _SIDE + _GAP, _SIDE + _CAPTION_LINES * _LINE + _GAP
    size = _COLUMNS * width + _GAP, _HEADING + -(-len(rows) // _COLUMNS) * height
    sheet = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(sheet)
    pen.text((_GAP, _GAP), one_line(heading), "black", _font(17))
    for place, (row, picture) in enumerate(zip(rows, thumbnails.pictures(rows, _SIDE))):
        left, top = _GAP + place % _COLUMNS * width, _HEADING + place // _COLUMNS * height
        sheet.paste(picture, (left + (_SIDE - picture.width) // 2, top + _SIDE - picture.height))
        for line, text in enumerate(caption(findings.paths[row][len(findings.root) :])):
            middle = left + _SIDE / 2, top + _SIDE + 2 + line * _LINE
            pen.text(middle, text, "black", _font(11), anchor="ma")
    return sheet


def caption(name: str) -> list[str]:
    """Lines that fit under a picture. A name that is too long keeps its end."""
    rest = one_line(name)
    lines: list[str] = []
    while rest and len(lines) < _CAPTION_LINES:
        widths = np.cumsum([_width(character) for character in reversed(rest)])
        start = len(rest) - int(np.count_nonzero(widths <= _SIDE))
        if start and not lines and 0 < (slash := rest.find("/", start - 1)) < len(rest) - 1:
            start = slash + 1
        rest, lines = rest[:start], [rest[start:], *lines]
    return ["…" + lines[0][1:], *lines[1:]] if rest else lines


@functools.cache
def _width(character: str) -> float:
    return _font(11).getlength(character)


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's has far more letters than Pillow's own. Importing it would take a second."""
    package = Path(str(getattr(importlib.util.find_spec("matplotlib"), "origin", ""))).parent
    return ImageFont.truetype(package / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)
