"""Where a table's header is. Title lines may stand above it, and it may be missing."""

import math
import re
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from ...errors import InputError
from ..csvfile import HEAD, Row, column_key, find_delimiter, fitted, read_rows, require_utf8
from ..dataset import LABELS, PATHS
from ..imagefile import has_image_extension
from .heldout import SPLITS
from .remarks import ignored
from .values import is_fraction, is_number_like, rough_value

_KNOWN = {*PATHS, *LABELS, *SPLITS, "id", "index", "name", "sample"}


@dataclass
class CsvTable:
    header: list[str]  # all empty if the file has none
    head: list[Row]  # the first rows below the header
    rows: Iterator[Row]  # all of them, from the first
    delimiter: str
    remarks: list[str]

    @property
    def titles(self) -> list[str]:
        return [name or f"#{column + 1}" for column, name in enumerate(self.header)]

    def values(self, column: int) -> list[str]:
        """The first few that are not empty."""
        return [row.cells[column] for row in self.head if row.cells[column]]

    def named(self, keys: Iterable[str]) -> list[int]:
        own = list(map(column_key, self.header))
        return [column for key in keys for column, name in enumerate(own) if name == key]


def find_table(path: Path) -> CsvTable:
    rows, delimiter = read_rows(path), find_delimiter(path)
    head = list(islice(rows, HEAD))
    if not head:
        raise InputError("the file is empty")
    top, has_header = _find_top(head)
    remarks = ignored([str(row.line) for row in head[:top]], "title on line")
    first, head = head[top], head[top + has_header :]
    if not head:
        raise InputError("there are no rows below the header")
    if has_header:
        header = [require_utf8(name, first.line) for name in first.cells]
        if 2 * sum(map(is_number_like, header)) > len(header):
            remarks.append(f"The numbers on line {first.line} name the columns.")
        header[0] = re.sub(r"^# +", "", header[0])  # numpy.savetxt
        header = header[1:] if (header[0], delimiter) == ("#", " ") else header
        header = [""] * _has_row_names(header, head) + header
    else:
        remarks.append(f"No header was found, so line {first.line} is the first row of data.")
        header = [""] * statistics.mode(len(row.cells) for row in head)
    head = list(fitted(head, len(header)))
    rows = chain(head, fitted(rows, len(header)))
    return CsvTable(header, head, rows, delimiter, remarks)


def _find_top(head: list[Row]) -> tuple[int, bool]:
    """The position of the table's first row, and whether that is a header."""
    typical = sorted(head[len(head) // 2 :], key=_filled)[(len(head) + 1) // 4]
    start = next((n for n, row in enumerate(head) if _is_data(row, typical, head)), None)
    if start is None:  # so only names can tell
        for position, row in enumerate(head):
            if _known(row):
                return position, True
        raise InputError("expected the columns path,label, or columns of numbers")
    wide = [n for n in range(start) if 2 * _filled(head[n]) >= _filled(typical)]
    # A title does not reach past the first cell.
    wide = [n for n in wide if _extent(head[n]) > 1 or _known(head[n]) or _filled(typical) == 1]
    top = max(wide, key=lambda n: (_known(head[n]), len({*head[n].cells} - {""}), n), default=None)
    is_bare = top is None or _filled(head[top]) < _filled(head[start]) - 1
    if is_bare and _numbers_name_columns(head[start], head[start + 1 :]):
        return start, True
    return (start, False) if top is None else (top, True)


def _is_data(row: Row, typical: Row, head: list[Row]) -> bool:
    if any(map(has_image_extension, typical.cells)):
        return any(map(has_image_extension, row.cells))
    numbers = list(filter(is_number_like, row.cells))
    if not numbers or 2 * len(numbers) < sum(map(is_number_like, typical.cells)):
        return False
    others = [other for other in head if other.line > row.line]
    return not (others and _known(row) > max(map(_known, others)))  # such as id,400,410,420


def _numbers_name_columns(row: Row, below: list[Row]) -> bool:
    """Whether these are years, wavelengths or pandas' 0, 1, 2: orderly, and unlike what follows."""
    columns = [n for n, cell in enumerate(row.cells) if not math.isnan(rough_value(cell))]
    if not (below and columns) or any(map(has_image_extension, row.cells)):
        return False
    cells = [[other.cell(column) for column in columns] for other in (row, *below)]
    numbers = np.array([list(map(rough_value, line)) for line in cells])
    own, rest, count = numbers[0], numbers[1:], len(columns)
    steps = np.diff(numbers)
    is_sorted = np.abs(np.sign(steps).sum(axis=1)) == count - 1
    is_even = is_sorted & np.isclose(steps, steps[:, :1] if count > 2 else 1).all(axis=1)
    is_plain = all(map(str.isdigit, cells[0]))
    counts = is_plain and own.tolist() == list(range(count))
    if counts and (not row.cells[0] or (count == 2 and not (rest == own).all(axis=1).any())):
        return True
    if is_even[0] and (count > 4 or (counts and count > 2)) and is_even[1:].mean() < 0.5:
        return True
    if is_sorted[0] and count > 7 and not is_sorted[1:].any():
        return True
    if is_plain and ((rest % 1 > 0).mean(axis=0) > 0.8).all():
        return counts or (len(set(own)) == count > 2 - is_sorted[0])
    if len(rest) < 10 or count < 3 - is_even[0] or not is_sorted[0]:
        return False
    low, high = rest.min(axis=0), rest.max(axis=0)
    slack = 0 if is_even[0] and is_even[1:].mean() < 0.5 else high - low
    return bool(((own < low - slack) | (own > high + slack)).all())


def _has_row_names(header: list[str], head: list[Row]) -> bool:
    """R's write.table gives its first column no cell in the header."""
    names = {row.cells[0] for row in head if not is_fraction(row.cells[0])}
    is_short = all(_extent(row) == len(header) + 1 for row in head)
    return is_short and len(names) == len(head) and column_key(header[0]) not in (*PATHS, "id")


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _extent(row: Row) -> int:
    return max(column + 1 for column, cell in enumerate(row.cells) if cell)


def _known(row: Row) -> int:
    return len({column_key(cell) for cell in row.cells if cell[:1].isalpha()} & _KNOWN)
