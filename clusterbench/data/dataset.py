"""A data set as its source gives it."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from .listing import sort_key, walk


@dataclass
class Dataset:
    """Images, with labels and a split if there are any.

    images: an array in any usual layout and range, or a list of image files.
    labels: one for each image, numbers or text.
    class_names: what the labels 0, 1, 2... stand for.
    is_test: True for each image of the test split.
    sources: the files and folders that it was read from. While they stay unchanged, it is not
        read again; with none given, it is read by every command.
    features: in place of images, a table with a row for each; a 2-D `images` means the same.
    names: what to call each image or row in a sorting, if not its file or position.
    remarks: what the reader decided or passed over, to tell the user.
    """

    images: Any = None
    labels: Any = None
    class_names: Sequence[str] | None = None
    is_test: Any = None
    sources: Sequence[Path] = ()
    features: Any = None
    names: Sequence[str] | None = None
    remarks: Sequence[str] = ()

    @property
    def is_files(self) -> bool:
        return isinstance(self.images, list | tuple) and all(
            isinstance(image, str | os.PathLike) for image in self.images
        )


def number_labels(labels: Any, count: int, names: Sequence[str] | None) -> tuple[Any, list[str]]:
    """Labels of any kind as 0, 1, 2..., with a name for each."""
    values = np.asarray(labels)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    elif values.ndim == 2 and np.isin(values, (0, 1)).all() and (values.sum(axis=1) == 1).all():
        values = values.argmax(axis=1)
    if values.ndim != 1:
        raise InputError(f"labels have shape {values.shape}; expected one for each image")
    if len(values) != count:
        raise InputError(f"there are {count} images but {len(values)} labels")
    if values.dtype.kind in "fO":
        for index, value in enumerate(values.tolist()):
            if value is None or (isinstance(value, float) and math.isnan(value)):
                raise InputError(f"label {index} is missing (NaN)")
    if values.dtype.kind in "OS":
        values = values.astype(str)
    classes, numbers = np.unique(values, return_inverse=True)
    if names is not None and values.dtype.kind in "iu":
        return numbers, [str(names[value]) for value in classes]
    return numbers, [str(value) for value in classes]


def signature(sources: Sequence[str | Path]) -> list[Any]:
    """Changes whenever one of these files, or anything in one of these folders, does."""
    entries: list[Any] = []
    for source in map(str, sources):
        for file in sorted(walk(source), key=sort_key) if os.path.isdir(source) else [source]:
            try:
                status = os.stat(file)
                entries.append([file, status.st_size, status.st_mtime_ns, status.st_ctime_ns])
            except OSError:
                entries.append([file])
    return entries
