"""A data set as its source gives it."""

import hashlib
import math
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from .listing import walk

UNLABELLED = -1
# What arrays and columns of files and of labels are called, the likeliest first.
PATHS = (
    *("path", "imagepath", "imgpath", "filepath", "file", "filename", "image", "img", "imagefile"),
    *("imagename", "imgname", "fname", "relpath", "fullpath", "paths", "files", "filenames"),
)
LABELS = (
    *("label", "labels", "class", "category", "target", "targets", "classname", "labelname"),
    *("classlabel", "truelabel", "trueclass", "ytrue", "groundtruth", "gt", "classes", "classid"),
    *("labelid", "classidx", "classindex", "categoryid", "finelabel", "finelabels"),
    *("species", "digit", "diagnosis", "outcome", "cluster"),
)


@dataclass
class Dataset:
    """Images, with labels and a split if there are any.

    images: an array in any usual layout and range, or a list of image files.
    labels: one for each image, numbers or text. -1 means unlabelled.
    class_names: what the labels 0, 1, 2... stand for.
    is_test: True for each image of the test split.
    sources: the files and folders that it was read from. While they stay unchanged, it is not
        read again; with none given, it is read by every command.
    features: in place of images, a table with a row for each; a 2-D `images` means the same.
    names: what to call each image or row in a sorting, if not its file or position.
    remarks: what the reader decided or passed over, to tell the user.
    feature_names: by which a fitted model finds the same columns in a DataFrame.
    """

    images: Any = None
    labels: Any = None
    class_names: Sequence[str] | None = None
    is_test: Any = None
    sources: Sequence[Path] = ()
    features: Any = None
    names: Sequence[str] | None = None
    remarks: Sequence[str] = ()
    feature_names: Sequence[str] = ()

    def remark(self, *sentences: str) -> None:
        self.remarks = [*self.remarks, *sentences]

    @property
    def is_files(self) -> bool:
        return isinstance(self.images, list | tuple) and all(
            isinstance(image, str | os.PathLike) for image in self.images
        )


def is_dataframe(data: Any) -> bool:
    pandas = sys.modules.get("pandas")  # slow to import, and whoever has a frame has done so
    return pandas is not None and isinstance(data, pandas.DataFrame)


def column_names(frame: Any) -> list[str]:
    return [str(name).strip() for name in frame.columns]


def number_labels(labels: Any, count: int, names: Sequence[str] | None) -> tuple[Any, list[str]]:
    """Labels of any kind as 0, 1, 2... with a name for each, and -1 for the unlabelled."""
    values = plain_labels(labels)
    if len(values) != count:
        raise InputError(f"there are {count} images but {len(values)} labels")
    classes, numbers = np.unique(values, return_inverse=True)
    texts = [str(value) for value in classes]
    is_class = np.array([text not in ("-1", "-1.0") for text in texts], bool)
    if len(texts) == 2 and {"1", "+1", "1.0"} & set(texts) and names is None:
        is_class[:] = True  # -1 and +1 are the two classes of a binary problem
    numbers = np.where(is_class, np.cumsum(is_class) - 1, UNLABELLED)[numbers]
    classes = classes[is_class]
    if names is None or values.dtype.kind not in "iu":
        return numbers, [str(value) for value in classes]
    if unnamed := [value for value in classes if not 0 <= value < len(names)]:
        raise InputError(f"there are {len(names)} class names, but a label is {unnamed[0]}")
    return numbers, [str(names[value]) for value in classes]


def plain_labels(labels: Any) -> np.ndarray:
    """One value for each image, from a list, a column or one-hot rows."""
    values = np.asarray(labels)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    elif values.ndim == 2 and np.isin(values, (0, 1)).all() and (values.sum(axis=1) == 1).all():
        values = values.argmax(axis=1)
    if values.ndim != 1:
        raise InputError(f"labels have shape {values.shape}; expected one for each image")
    if values.dtype.kind in "fO":
        for index, value in enumerate(values.tolist()):
            if value is None or (isinstance(value, float) and math.isnan(value)):
                raise InputError(f"label {index} is missing (NaN): use -1 for an unlabelled image")
    if values.dtype.kind == "S":
        return np.char.decode(values, errors="backslashreplace")
    return values.astype(str) if values.dtype.kind == "O" else values


def signature(sources: Sequence[str | Path]) -> str:
    """Changes whenever one of these files, or anything in one of these folders, does."""
    state = hashlib.sha256()
    for source in map(str, sources):
        for file in sorted(walk(source)) if os.path.isdir(source) else [source]:
            try:
                status = os.stat(file)
                entry = f"{file}\0{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}\0"
            except OSError:
                entry = f"{file}\0\0"
            state.update(entry.encode(errors="surrogatepass"))
    return state.hexdigest()
