"""`.npy` and `.npz` files, under the names that Keras, MedMNIST and people give their arrays."""

import math
import tokenize
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ..dataset import LABELS, PATHS, UNLABELLED, Dataset, plain_labels
from .heldout import SPLITS, flagged_split, hold_out, split_names
from .mapping import NamedArrays
from .remarks import ignored, some

_IMAGES = ("images", "image", "imgs", "img", "pixels")
_FEATURES = ("features", "feature", "feats", "embeddings", "embedding", "emb", "vectors")
_DATA = (*_IMAGES, *_FEATURES, "x", "data", "inputs", "", "arr0")
_LABELS = (*LABELS, "y", "arr1")
_CLASS_NAMES = ("classnames", "labelnames", "targetnames", "classes", "categories")
_NAMES = (*PATHS, "imagepaths", "names", "ids", "id")
_DAMAGE = (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error, tokenize.TokenError)


def read_numpy(path: Path, labelled: bool, scratch: Path) -> Dataset:
    try:
        content = np.load(path, mmap_mode="r")
        if isinstance(content, np.ndarray):
            dataset = _holding(content)
        else:
            with content:
                dataset = _read_named(NamedArrays(content.zip, scratch), labelled)
    except InputError:
        raise
    except _DAMAGE as error:
        is_pickle = "pickle" in str(error) or "Python objects" in str(error)
        cause = "it is damaged or holds Python objects" if is_pickle else error
        raise InputError(f"cannot read it as NumPy arrays: {cause}") from error
    dataset.sources = [path]
    return dataset


def _holding(data: np.ndarray) -> Dataset:
    return Dataset(features=data) if data.ndim == 2 else Dataset(data)


def _read_named(arrays: NamedArrays, labelled: bool) -> Dataset:
    parts = _data_names(arrays)
    counts = {role: arrays.shapes[name][0] for role, name in parts.items()}
    if len({arrays.shapes[name][1:] for name in parts.values()}) > 1:
        shapes = (f"{name} {arrays.shapes[name]}" for name in parts.values())
        raise InputError(f"the splits differ in shape: {some(shapes)}")
    dataset = _holding(arrays.join([arrays.take(name) for name in parts.values()]))
    name = arrays.find(_NAMES, None)
    if name and name not in arrays.pickled and arrays.shapes[name] == (sum(counts.values()),):
        dataset.names = plain_labels(arrays.take(name)).astype(str).tolist()
    if labelled:
        dataset.labels, dataset.class_names = _labels(arrays, counts)
        hold_out(dataset, _splits(arrays, parts, counts))
    dataset.remark(*ignored(list(arrays.left), "array"))
    return dataset


def _data_names(arrays: NamedArrays) -> dict[str | None, str]:
    """The name of the images or features, for each split that has its own."""
    roles = (None, "train", "validation", "test", "unlabelled")
    for rests in (_IMAGES, _FEATURES, _DATA):
        parts = {role: name for role in roles if (name := arrays.find(rests, role, ndim=2))}
        if parts:  # beside a train split, an array with no split in its name is the whole
            return {None: parts[None]} if {None, "train"} <= parts.keys() else parts
    large = [name for name, shape in arrays.shapes.items() if math.prod(shape[1:]) > 1]
    if len(large) == 1:
        return {None: large[0]}
    found = some(f"{name} {shape}" for name, shape in arrays.shapes.items()) or "none"
    objects = f"; {some(sorted(arrays.pickled))} holds Python objects" * bool(arrays.pickled)
    raise InputError(f"expected an array named images or features; found {found}{objects}")


def _labels(arrays: NamedArrays, counts: dict[str | None, int]) -> tuple[Any, list[str] | None]:
    class_names = None
    name = arrays.find(_CLASS_NAMES, None)
    if name and name not in arrays.pickled and arrays.shapes[name][0] != counts.get(None):
        class_names = plain_labels(arrays.take(name)).astype(str).tolist()
    found = {}
    for role, count in counts.items():
        if name := arrays.find(_LABELS, role):
            values = arrays.take(name)
            try:
                found[role] = plain_labels(values)
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
            if len(found[role]) != count:
                raise InputError(
                    f"there are {count} images but {len(found[role])} labels in {name}"
                )
    if not found:
        return None, None
    labels = [found.get(role, np.full(count, UNLABELLED)) for role, count in counts.items()]
    if len({part.dtype.kind == "U" for part in found.values()}) > 1:
        raise InputError("one split's labels are text, and another's are numbers")
    return np.concatenate(labels), class_names


def _splits(
    arrays: NamedArrays, parts: dict[str | None, str], counts: dict[str | None, int]
) -> list[str]:
    """Each image's split, from the arrays' names, an array of splits, masks or indices."""
    if list(parts) != [None]:
        return [name for role, name in parts.items() for _ in range(counts[role])]
    count = counts[None]
    if (name := arrays.find(SPLITS, None)) and arrays.shapes[name][0] == count:
        return split_names(plain_labels(arrays.take(name)).astype(str).tolist(), name)
    flags = {}
    for name, (role, rest) in list(arrays.left.items()):
        if role and rest in ("idx", "index", "indices", "inds"):
            rows = arrays.take(name)
            if rows.dtype.kind not in "iu" or not np.isin(rows, np.arange(count)).all():
                raise InputError(f"{name} must hold positions from 0 to {count - 1}")
            flags[name] = np.isin(np.arange(count), rows)
        elif role and rest in ("", "is", "mask"):
            values = arrays.take(name)
            if values.size != count or not np.isin(values, (0, 1)).all():
                raise InputError(f"{name} must hold true or false for each of the {count} images")
            flags[name] = values.ravel().astype(bool)
    return flagged_split(flags)
