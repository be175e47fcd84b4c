"""From a data set as given to the checked rows that are used, with their labels."""

import os
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..errors import InputError
from ..files.mapped import batches
from .convert import as_images, scale_of
from .dataset import UNLABELLED, Dataset, number_labels
from .frames import Conversion
from .source import Options
from .subsets import choose_rows

MAX_IMAGES = 10_000_000
# Past this many deviations from zero, distances in float32 lose most of a column's digits.
_FAR_FROM_ZERO = 1000

Kind = Literal["files", "images", "table"]


@dataclass
class Selection:
    kind: Kind
    everything: np.ndarray  # paths as bytes, uint8 images or a table, before any is left out
    indices: np.ndarray  # the rows of it that are used; what follows has an entry for each
    labels: np.ndarray | None
    is_test: np.ndarray | None
    names: np.ndarray | None
    class_names: list[str]
    conversion: Conversion
    remarks: list[str]


def select(dataset: Dataset, options: Options, limit: int | None) -> Selection:
    kind, everything, conversion = _content(dataset, options)
    count = len(everything)
    if not 0 < count <= MAX_IMAGES:
        raise InputError(
            f"there are over {MAX_IMAGES:,} images" if count else "there are no images"
        )
    labels, class_names = None, list[str]()
    if dataset.labels is not None and options.labels:
        labels, class_names = number_labels(dataset.labels, count, dataset.class_names)
        labels = labels if class_names else None
    is_test = np.zeros(count, bool)
    if dataset.is_test is not None:
        is_test = np.asarray(dataset.is_test, bool)
        if is_test.shape != (count,) or is_test.all() or not is_test.any():
            raise InputError("is_test must have a value for each image, some true and some false")
    if dataset.names is not None and len(dataset.names) != count:
        raise InputError(f"there are {count} images but {len(dataset.names)} names")

    indices = choose_rows(is_test, labels, options, limit)
    is_test = is_test[indices]
    labels = None if labels is None else labels[indices]
    if labels is not None and options.classes:
        kept, labels = np.unique(labels, return_inverse=True)
        class_names = [class_names[label] for label in kept if label != UNLABELLED]
    remarks = list(dataset.remarks)
    if conversion.origin:
        remarks.append(
            f"{len(conversion.origin)} columns lie so far from zero that float32 would blur them: "
            "their means are subtracted"
        )
    return Selection(
        kind,
        everything,
        indices,
        labels,
        is_test if is_test.any() and not is_test.all() else None,
        None if dataset.names is None else _as_bytes(list(map(str, dataset.names)))[indices],
        class_names,
        conversion,
        remarks,
    )


def _content(dataset: Dataset, options: Options) -> tuple[Kind, np.ndarray, Conversion]:
    if dataset.features is not None and dataset.images is not None:
        raise InputError("give images or features, not both")
    if dataset.is_files:
        paths = _as_bytes([os.path.abspath(path) for path in dataset.images])
        return "files", paths, Conversion(scale=options.value_range)
    try:
        array = np.asarray(dataset.images if dataset.features is None else dataset.features)
    except ValueError as error:
        raise InputError("the images differ in size: resize them, or pass them as files") from error
    if dataset.features is None and array.ndim != 2:
        scale = scale_of(array, options.layout, options.value_range)
        conversion = Conversion(array.dtype.str, options.layout, (float(scale[0]), float(scale[1])))
        return "images", as_images(array, options.layout, scale), conversion
    if options.size or options.layout or options.value_range:
        raise InputError("size, layout and value_range are for images, and this is a feature table")
    return "table", array, Conversion(origin=_origin(checked_table(array)))


def checked_table(table: np.ndarray) -> np.ndarray:
    if table.ndim != 2 or not table.size:
        raise InputError(f"features have shape {table.shape}; expected (rows, columns)")
    if table.dtype.kind not in "buif":
        raise InputError(f"features must be numbers, not {table.dtype}: drop text and id columns")
    start = 0
    for block in batches(table):
        if not (is_usable := np.abs(block, dtype=float) < 1e18).all():
            row, column = np.argwhere(~is_usable)[0]
            raise InputError(
                f"row {start + row}, column {column} (counting from 0) holds {block[row, column]}: "
                "features must be finite, and under 1e18"
            )
        start += len(block)
    return table


def _origin(table: np.ndarray) -> dict[str, float]:
    if table.dtype.itemsize <= 4 and table.dtype.kind == "f":
        return {}
    first = table[0].astype(float)
    sums = sum(np.stack([(d := block - first).sum(0), (d**2).sum(0)]) for block in batches(table))
    shift, squares = np.asarray(sums) / len(table)
    means, deviations = first + shift, np.sqrt(np.maximum(squares - shift**2, 0))
    far = np.flatnonzero((np.abs(means) > _FAR_FROM_ZERO * deviations) & (deviations > 0))
    # To a few digits, so that the order of the rows makes no difference.
    digits = -np.floor(np.log10(deviations[far])).astype(int)
    return {str(c): round(float(means[c]), int(places)) for c, places in zip(far, digits)}


def _as_bytes(texts: list[str]) -> np.ndarray:
    return np.array([os.fsencode(text) for text in texts], bytes)
