"""A CSV file as a data set: a list of image files, or a table of features."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...plugin.arrays import batches
from ..csvfile import HEAD, Row, column_key, require_utf8
from ..dataset import UNLABELLED, Dataset
from ..listing import normalise
from .columns import find_columns, locate
from .disguises import counts_rows, label_copies, may_be_ids, may_be_labels
from .headers import CsvTable, find_table
from .heldout import flagged_split, hold_out, split_names
from .mapping import mapped
from .remarks import ignored, some
from .values import NumberParser, is_number_like, parse_flag, parse_labels

_BLOCK_CELLS = 20_000
_TOTALS = {"total", "totals", "grandtotal", "sum", "mean", "average"}


def read_table(path: Path, labelled: bool, scratch: Path) -> Dataset:
    dataset = TableReader(find_table(path), path.parent).read(labelled, scratch)
    dataset.sources = [path, *(dataset.images or ())]
    return dataset


class TableReader:
    """Reads the rows once. Each step takes its columns out of `texts`, which leaves the ignored."""

    def __init__(self, table: CsvTable, folder: Path) -> None:
        self.table, self.folder, self.titles = table, folder, table.titles
        self.columns = find_columns(table, folder)
        self.dataset = Dataset(remarks=table.remarks)
        self.lines: list[int] = []
        others = sorted(set(range(len(table.header))) - set(self.columns.features))
        self.texts: dict[int, list[str]] = {column: [] for column in others}

    def read(self, labelled: bool, scratch: Path) -> Dataset:
        if self.columns.path is None:
            self.take_features(scratch)
        else:
            self.take_files(self.columns.path)
        if labelled:
            self.take_labels()
            self.take_split()
        left = [c for c, cells in self.texts.items() if self.table.header[c] or any(cells)]
        self.dataset.remark(*ignored([self.titles[column] for column in left], "column"))
        return self.dataset

    def _blocks(self) -> Iterator[list[Row]]:
        while rows := list(islice(self.table.rows, _BLOCK_CELLS // len(self.titles) + 1)):
            self.lines += [row.line for row in rows]
            for column, cells in self.texts.items():
                cells += [row.cell(column) for row in rows]
            yield rows
        for cells in self.texts.values():
            if column_key(cells[-1]) in _TOTALS and cells.count(cells[-1]) == 1:
                raise InputError(f"line {self.lines[-1]} looks like a row of totals: delete it")

    def take_files(self, column: int) -> None:
        for _ in self._blocks():
            pass
        names = self.texts.pop(column)
        self.dataset.images = [locate(name, self.folder) for name in names]
        for name, file, line in zip(names, self.dataset.images, self.lines):
            if not name:
                raise InputError(f"line {line} has no path")
            if not name.isascii() and not os.path.exists(file):
                require_utf8(name, line)

    def take_features(self, scratch: Path) -> None:
        columns, dataset = self.columns.features, self.dataset
        if not columns:
            raise InputError(
                f"expected image paths or numbers; the columns are {some(self.titles)}"
            )
        numbers = self._numbers(scratch)
        self._refuse_late_numbers()
        if 0 < len(reasons := self._disguised(numbers)) < len(columns):
            for column, reason in reasons.items():
                dataset.remark(f"Ignored the column {self.titles[column]}, which {reason}.")
            is_kept = [column not in reasons for column in columns]
            numbers = mapped((b[:, is_kept] for b in batches(numbers)), numbers.dtype, scratch)
            columns = np.compress(is_kept, columns).tolist()
        titles = [self.titles[column] for column in columns]
        dataset.features, dataset.feature_names = numbers, titles if any(self.table.header) else ()
        dataset.remark(f"Features: {some(titles, 5)}.")
        for column in self.columns.ids:
            cells = self.texts[column]
            is_position = all(cell == str(row) for row, cell in enumerate(cells))
            if len(set(cells) - {""}) == len(cells) and not is_position:
                dataset.names = self.texts.pop(column)
                dataset.remark(f"The column {self.titles[column]} names the rows.")
                break
        for position in () if self.columns.labels else sorted({0, len(columns) - 1}):
            if may_be_labels(numbers, position):
                title = titles[position]
                dataset.remark(f"The column {title} is a feature; to score by it, name it label.")
        if may_be_ids(numbers):
            dataset.remark(f"The column {titles[0]} is a feature; if it names rows, name it id.")

    def _numbers(self, scratch: Path) -> np.ndarray:
        table, columns = self.table, self.columns.features
        parser = NumberParser(self.titles, columns, table.head, table.delimiter)
        self.dataset.remark(*parser.remarks)
        return mapped(map(parser.parse, self._blocks()), float, scratch)

    def _disguised(self, numbers: np.ndarray) -> dict[int, str]:
        """What each of the columns does that only look like features."""
        columns = self.columns.features
        titles = [self.titles[column] for column in columns]
        reasons = {
            column: "numbers the rows"
            for position, column in enumerate(columns)
            if counts_rows(numbers[:, position], column == 0)
        }
        for label in self.columns.labels or self._likely_labels():
            copies = label_copies(numbers, titles, self.texts[label], self.titles[label])
            reasons |= {columns[position]: f"encodes {self.titles[label]}" for position in copies}
        return reasons

    def _refuse_late_numbers(self) -> None:
        """A column that starts with a long gap did not look like a feature."""
        for column, cells in self.texts.items():
            if column not in self.columns.labels and len(set(cells[:HEAD])) == 1 < len(set(cells)):
                rest = set(cells) - {cells[0]}
                if not is_number_like(cells[0]) and all(map(is_number_like, rest)):
                    where = f"line {self.lines[0]}, column {self.titles[column]}"
                    raise InputError(f"{where}: the value is missing")

    def take_labels(self) -> None:
        column = next((c for c in self.columns.labels if any(self.texts[c])), None)
        if column is None:
            if len(likely := self._likely_labels()) != 1:
                return
            column = likely[0]
        if column not in self.table.named(["label", "labels"]):
            self.dataset.remark(f"The labels are those of the column {self.titles[column]}.")
        self.dataset.labels, remarks = parse_labels(self.texts.pop(column), self.lines)
        self.dataset.remark(*remarks)
        if column in self.table.named(["cluster"]):
            self._name_clusters()

    def _name_clusters(self) -> None:
        """A sorting's `name` column says what its clusters are, unless it names single rows."""
        labels = self.dataset.labels
        for column in self.table.named(["name"]):
            cells = map(normalise, self.texts.get(column, ()))
            pairs = {(label, name) for label, name in zip(labels.tolist(), cells) if name}
            if pairs and len(names := dict(pairs)) == len(pairs):
                names[UNLABELLED] = str(UNLABELLED)
                self.dataset.labels = [names.get(label, str(label)) for label in labels.tolist()]
                del self.texts[column]

    def _likely_labels(self) -> list[int]:
        """What follows the paths in a list without a header; or any text that repeats."""
        used = (*self.columns.ids, *self.columns.splits, *self.columns.flags)
        free = [column for column, cells in self.texts.items() if column not in used and any(cells)]
        if self.columns.path is not None and not any(self.table.header):
            return free[:1]
        distinct = {column: set(self.texts[column]) for column in free}
        return [
            column
            for column, values in distinct.items()
            if "" not in values
            and 1 < len(values) <= 2 * len(self.lines) / 3
            and not all(map(is_number_like, values))
        ]

    def take_split(self) -> None:
        if given := [column for column in self.columns.splits if any(self.texts.get(column, ()))]:
            splits = split_names(self.texts.pop(given[0]), f"the column {self.titles[given[0]]}")
        else:
            flags = {}
            for column in self.columns.flags:
                title, cells = self.titles[column], zip(self.texts.pop(column), self.lines)
                flags[title] = np.array([parse_flag(cell, line, title) for cell, line in cells])
            splits = flagged_split(flags)
        hold_out(self.dataset, splits)
