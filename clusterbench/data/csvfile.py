"""The rows of a CSV file, as people, spreadsheets, pandas and R save it."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from ..errors import InputError

HEAD = 50  # rows that are enough to tell a file's layout
_DELIMITERS = "\t;,|"  # on a tie the earlier wins: commas may be decimal marks
_NOT_UTF8 = "is not UTF-8 text: save the file as 'CSV UTF-8'"
_SPACED = re.compile(r'\s*\S+( +([-+]?\.?\d[-+.\deE]*|""))+\s*')  # numbers, or text in quotes


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        """Without the apostrophe that keeps a spreadsheet from taking text for a formula."""
        text = self.cells[column] if column < len(self.cells) else ""
        return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text


def read_rows(path: Path) -> Iterator[Row]:
    """Each row that is not empty. Bytes that are not UTF-8 are kept, as file names may hold them."""
    delimiter = find_delimiter(path)
    with _open(path) as file:
        reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
        line = 1
        try:
            for row in reader:
                cells = list(map(str.strip, row))
                if any(cells) and not (line == 1 and cells[0].startswith("sep=")):
                    yield Row(line, cells)
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"line {line} has a stray or unclosed quote ({error})") from error


def read_records(path: Path, required: Sequence[str]) -> list[tuple[int, dict[str, str]]]:
    """Each line below the header that has the `required` columns, with its cells by `column_key`."""
    rows = read_rows(path)
    for header in islice(rows, HEAD):
        keys = list(map(column_key, header.cells))
        if set(map(column_key, required)) <= set(keys):
            break
    else:
        raise InputError(f"expected a header with the columns {', '.join(required)}")
    if repeated := [name for name in required if keys.count(column_key(name)) > 1]:
        raise InputError(f"two columns are named {repeated[0]}")
    return [
        (row.line, {key: row.cell(column) for column, key in enumerate(keys)})
        for row in fitted(rows, len(keys))
    ]


def fitted(rows: Iterable[Row], width: int) -> Iterator[Row]:
    """The rows, with exactly `width` cells each."""
    for row in rows:
        if any(row.cells[width:]):
            raise InputError(
                f"line {row.line} has more than the table's {width} columns: "
                "put a value that holds the separator in double quotes"
            )
        yield row if len(row.cells) == width else Row(row.line, (row.cells + [""] * width)[:width])


def column_key(name: str) -> str:
    """`Image Path`, `image_path` and `imagePath` are all `imagepath`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def words_of(name: str) -> list[str]:
    """`CustomerNo2` and `customer_no_2` are both customer, no, 2."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def require_utf8(text: str, line: int) -> str:
    if not text.isascii() and re.search("[\udc80-\udcff]", text):
        raise InputError(f"line {line} {_NOT_UTF8}")
    return text


def _open(path: Path) -> TextIO:
    try:
        return path.open(encoding="utf-8-sig", errors="surrogateescape", newline="")
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from error


def find_delimiter(path: Path) -> str:
    """The one that cuts the most lines into equally many cells."""
    with _open(path) as file:
        head = list(islice(file, HEAD))
    if head and "\0" in head[0]:
        raise InputError(f"it {_NOT_UTF8}")
    lines = [re.sub(r'"[^"]*"', '""', line) for line in head if line.strip()]

    def agreement(delimiter: str) -> int:
        counts = Counter(line.count(delimiter) for line in lines if delimiter in line)
        return max(counts.values(), default=0) if 2 * counts.total() >= len(lines) else 0

    best = max(_DELIMITERS, key=agreement)
    is_spaced = not agreement(best) and lines and _SPACED.fullmatch(lines[-1])
    return " " if is_spaced else best
