"""Where a table's header is. Title lines may stand above it, and it may be missing."""

import re
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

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
        header[0] = re.sub(r"^# +", "", header[0])  # numpy.savetxt
        header = header[1:] if (header[0], delimiter) == ("#", " ") else header
        header = [""] * _has_row_names(header, head) + header
    else:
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
    top = max(wide, key=lambda n: (_known(head[n]), _filled(head[n]), n), default=None)
    return (start, False) if top is None else (top, True)


def _is_data(row: Row, typical: Row, head: list[Row]) -> bool:
    if any(map(has_image_extension, typical.cells)):
        return any(map(has_image_extension, row.cells))
    numbers = list(filter(is_number_like, row.cells))
    if not numbers or 2 * len(numbers) < sum(map(is_number_like, typical.cells)):
        return False
    others = [other for other in head if other.line > row.line]
    if others and _known(row) > max(map(_known, others)):
        return False  # such as id,400,410,420
    # pandas numbers the columns that have no name; but a short row may count up by chance.
    values = list(map(rough_value, numbers))
    counts = any(values == list(range(base, base + len(values))) for base in (0, 1))
    is_unlike = any(is_fraction(cell) for other in others[:5] for cell in other.cells)
    has_index = not row.cells[0] and values[0] == 0
    is_sure = len(values) > 4 or has_index or (is_unlike and len(values) == _extent(row) > 1)
    return not (counts and is_sure)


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
