"""`assignments.csv`: writing it, and reading it as a person has saved it."""

import contextlib
import itertools
import re
from dataclasses import dataclass, field
from pathlib import Path

from ..data.csvfile import HEAD, column_key, fitted, read_rows, require_utf8
from ..data.listing import normalise
from ..errors import InputError
from ..report.csv_files import csv_text
from ..scores.metrics import NOISE
from .findings import Findings

ASSIGNMENTS = "assignments.csv"
_NUMBER = re.compile(r"(?:cluster[- ]?)?(\d{1,9})(?:[.,]00?)?", re.IGNORECASE)
_NO_NAME = re.compile(r"[-+−()\d.,\s]+(e[-+]?\d+)?|#.*[!?]|#N/A|NaN?|N/A", re.IGNORECASE)
_NOISE = re.compile(r"noise|[-−]1([.,]00?)?", re.IGNORECASE)
_NO_PATH = re.compile(r"`*|(grand |sub)?total:?", re.IGNORECASE)
_OUR_KEYS = ("path", "cluster", "name", "typicality", "duplicateof")


@dataclass
class Saved:
    """The file's columns. A cluster is a number, or a group's name, or empty."""

    lines: list[int] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    clusters: list[int | str] = field(default_factory=list)
    names: list[str] | None = None
    notes: dict[str, list[str]] = field(default_factory=dict)


def assignments_bytes(findings: Findings) -> bytes:
    columns = findings.table()
    # A file name that is not UTF-8 opens only by its own bytes.
    return csv_text(list(columns), zip(*columns.values())).encode(errors="surrogateescape")


def read_assignments(path: Path) -> Saved:
    rows = read_rows(path)
    for header in itertools.islice(rows, HEAD):
        keys = list(map(column_key, header.cells))
        if "path" in keys and "cluster" in keys:
            break
    else:
        raise InputError("expected a header with the columns path and cluster")
    titles = [require_utf8(header.cell(column), header.line) for column in range(len(keys))]
    for title, key in zip(titles, keys):
        if title and (keys.count(key) if key in _OUR_KEYS else titles.count(title)) > 1:
            raise InputError(f"two columns are named {title}")
    ours = {key: keys.index(key) for key in _OUR_KEYS if key in keys}
    # An untitled first column is the row number that pandas and R add.
    added = {
        title or f"column {column + 1}": column
        for column, title in enumerate(titles)
        if column not in ours.values() and (title or column)
    }
    saved = Saved(names=[] if "name" in ours else None, notes={title: [] for title in added})
    for row in fitted(rows, len(keys)):
        if _NO_PATH.fullmatch(row.cell(ours["path"])) or row.cells == header.cells:
            continue
        saved.lines.append(row.line)
        saved.paths.append(row.cell(ours["path"]))
        saved.clusters.append(_cluster(row.cell(ours["cluster"]), row.line))
        if saved.names is not None:
            saved.names.append(normalise(unmangled(require_utf8(row.cell(ours["name"]), row.line))))
        for title, column in added.items():
            saved.notes[title].append(unmangled(require_utf8(row.cell(column), row.line)))
    return saved


def unmangled(text: str) -> str:
    """Excel opens UTF-8 as Windows-1252, and then saves `café` as `cafÃ©`."""
    with contextlib.suppress(UnicodeError):
        return text.encode("cp1252").decode()
    return text


def _cluster(cell: str, line: int) -> int | str:
    if number := _NUMBER.fullmatch(cell):
        return int(number[1])
    if _NOISE.fullmatch(cell):
        return NOISE
    if _NO_NAME.fullmatch(cell):
        raise InputError(
            f"line {line}: the cluster '{cell}' is not a whole number from -1 up, nor a name"
        )
    return normalise(require_utf8(cell, line))
