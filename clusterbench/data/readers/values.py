"""What the cells of a table say: numbers, labels, and yes or no."""

import contextlib
import math
import operator
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from itertools import product

import numpy as np

from ...errors import InputError
from ..csvfile import Row, require_utf8
from ..listing import normalise

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")
# Also what is meant as a number but cannot be read as one, since that must get a message.
_NUMBER_LIKE = re.compile(
    r"[-+(−$€£]{0,2}\.?\d[\d.．,\s']*([eE][-+]?\d+)?([-)%]|\s[^\W\d]{1,3})?|(?i:true|false)"
)
_DECIMAL_COMMA = re.compile(r"[-+−]?\d*,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_TRUTHS = {"true": True, "false": False}
_FLAGS = {**_TRUTHS, "1": True, "0": False, "1.0": True, "0.0": False, "yes": True, "no": False}
_MISSING = {"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "?"}


def is_number_like(cell: str) -> bool:
    return bool(_NUMBER_LIKE.fullmatch(cell))


def rough_value(cell: str) -> float:
    """For telling what a row or column holds; NaN if it is no number."""
    text = unicodedata.normalize("NFKC", cell).replace(",", ".").replace("−", "-")
    return float(text) if _NUMBER.fullmatch(text) else math.nan


def is_fraction(cell: str) -> bool:
    return rough_value(cell) % 1 > 0


class NumberParser:
    """Where `1,234` or `1.234` may be either kind of number, another cell must show which."""

    def __init__(
        self, titles: Sequence[str], columns: Sequence[int], head: Sequence[Row], delimiter: str
    ) -> None:
        self._titles, self._columns = titles, columns
        cells = {row.cells[column] for row in head for column in columns}
        clear = [cell for cell in cells if not _THOUSANDS.fullmatch(cell)]
        self._has_decimal_comma = any(map(_DECIMAL_COMMA.fullmatch, clear))
        # Semicolons come from the countries where points group thousands.
        self.remarks: list[str] = []
        if delimiter == ";" and not any("." in cell or "," in cell for cell in clear):
            if example := min((cell for cell in cells if "," in cell), default=""):
                self._has_decimal_comma = True
                self.remarks.append(f"The comma in numbers such as {example} is a decimal mark.")
            for row, column in product(head, columns):
                if "." in row.cells[column]:
                    raise InputError(
                        f"line {row.line}, column {titles[column]}: the point in "
                        f"{row.cells[column]} may group thousands: save the numbers without "
                        "grouping, or with commas between the columns"
                    )

    def parse(self, rows: Sequence[Row]) -> np.ndarray:
        if not self._has_decimal_comma:
            pick = operator.itemgetter(*self._columns)
            with contextlib.suppress(ValueError):
                block = np.array([pick(row.cells) for row in rows], float).reshape(len(rows), -1)
                if np.isfinite(block).all():
                    return block
        return np.array([[self._number(row, column) for column in self._columns] for row in rows])

    def _number(self, row: Row, column: int) -> float:
        cell = row.cells[column]
        text = cell.replace("−", "-")
        if self._has_decimal_comma:  # a point could then only group thousands
            text = "" if "." in text else text.replace(",", ".")
        try:
            if math.isfinite(value := float(text)):
                return value
        except ValueError:
            if cell.lower() in _TRUTHS:
                return float(_TRUTHS[cell.lower()])
        if not cell or cell in _MISSING:
            cause = "the value is missing: fill it in, or delete the row or the column"
        elif _THOUSANDS.fullmatch(cell) and "," in cell:
            cause = f"{cell!r} is unclear: save the numbers with decimal points, and no grouping"
        elif re.search(r"\d[.,\s']\d", cell):
            cause = f"{cell!r} is unclear: write numbers with one decimal mark, and nothing else"
        else:
            cause = f"{cell!r} is not a finite number"
        raise InputError(f"line {row.line}, column {self._titles[column]}: {cause}")


def parse_flag(cell: str, line: int, title: str) -> bool:
    if cell.lower() not in _FLAGS:
        raise InputError(f"line {line}, column {title}: expected true or false, not {cell!r}")
    return _FLAGS[cell.lower()]


def parse_labels(cells: list[str], lines: list[int]) -> tuple[np.ndarray, list[str]]:
    """Whole numbers, however they are written, or else text; and remarks on doubtful ones."""
    first_lines = dict(zip(reversed(cells), reversed(lines)))
    is_numeric = all(_NUMBER.fullmatch(cell) for cell in first_lines.keys() - _MISSING - {""})
    for cell, line in sorted(first_lines.items(), key=operator.itemgetter(1)):
        if not require_utf8(cell, line) or (is_numeric and cell in _MISSING):
            raise InputError(f"line {line} has no label: write -1 for an unlabelled row")
    if is_numeric and all(_is_small_and_whole(Decimal(cell)) for cell in first_lines):
        numbers = {cell: int(Decimal(cell)) for cell in first_lines}
        return np.array([numbers[cell] for cell in cells]), []
    texts = {cell: normalise(cell) for cell in first_lines}
    _require_one_spelling({texts[cell]: line for cell, line in first_lines.items()})
    remarks = [
        f"The label {text!r} counts as a class; -1 marks an unlabelled row."
        for text in sorted(_MISSING & texts.keys())
    ]
    return np.array([texts[cell] for cell in cells], object), remarks


def _require_one_spelling(lines: dict[str, int]) -> None:
    """`Cat` beside `cat` is probably a slip, where `A` beside `a` is not."""
    seen: dict[str, str] = {}
    for text in lines:
        key = " ".join(unicodedata.normalize("NFKC", text).casefold().rstrip(".").split())
        if len(key) > 2 and (other := seen.setdefault(key, text)) != text:
            raise InputError(
                f"the labels {text!r} (line {lines[text]}) and {other!r} (line {lines[other]}) "
                "differ only in spelling: write them alike, or give them clearly different names"
            )


def _is_small_and_whole(number: Decimal) -> bool:
    return abs(number) < 2**63 and number == int(number)
