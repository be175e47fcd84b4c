"""A pandas DataFrame, whose columns mean what they would in a CSV file."""

import dataclasses
import re
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ..csvfile import HEAD, Row
from ..dataset import Dataset, column_names
from .headers import CsvTable
from .tables import TableReader


def read_dataframe(given: Dataset, labelled: bool, scratch: Path) -> Dataset:
    """Labels, a split and names that are given beside the frame win over its columns."""
    frame = given.images if given.features is None else given.features
    if frame.empty:
        raise InputError("the DataFrame is empty")
    scratch.mkdir(parents=True, exist_ok=True)
    try:
        found = _FrameReader(frame).read(labelled and given.labels is None, scratch)
    except InputError as error:
        raise InputError(re.sub(r"\bline (?=\d)", "row ", str(error))) from None
    found.remark(*given.remarks)
    fields = ("labels", "class_names", "is_test", "names", "sources")
    own = {name: value for name in fields if (value := getattr(given, name)) is not None}
    return dataclasses.replace(found, **own)


class _FrameReader(TableReader):
    def __init__(self, frame: Any) -> None:
        self.frame = frame
        starts = range(0, len(frame), HEAD)
        rows = (row for start in starts for row in self._rows(start))
        super().__init__(CsvTable(column_names(frame), self._rows(0), rows, ",", []), Path())

    def _rows(self, start: int) -> list[Row]:
        block = self.frame.iloc[start : start + HEAD].astype(object)
        return [Row(start + n, _as_text(block.iloc[n])) for n in range(len(block))]

    def _numbers(self, scratch: Path) -> np.ndarray:
        """Plain numbers need not pass through text."""
        part = self.frame.iloc[:, self.columns.features]
        if any(dtype.kind not in "buif" for dtype in part.dtypes) or part.isna().any(axis=None):
            return super()._numbers(scratch)
        self.lines = list(range(len(part)))
        self.texts = {column: _as_text(self.frame.iloc[:, column]) for column in self.texts}
        return part.to_numpy("f4" if all(dtype == "f4" for dtype in part.dtypes) else float)


def _as_text(series: Any) -> list[str]:
    cells = zip(series.tolist(), series.isna().tolist())
    return ["" if is_missing else str(cell).strip() for cell, is_missing in cells]
