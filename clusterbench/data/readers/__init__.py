"""Data sets given by path: folders and archives of images, NumPy files and CSV files."""

import os
import re
from pathlib import Path

import numpy as np

from ...errors import InputError
from ..dataset import Dataset
from ..imagefile import has_image_extension, is_image
from .archives import is_archive, unpack
from .folders import read_folder
from .numpyfile import read_numpy
from .tables import read_table

_ROW = re.compile(r"(?i)(.+\.(?:np[yz]|[ct]sv|txt))#\d+")


def read_path(path: Path, labelled: bool, scratch: Path, class_depth: int | None = None) -> Dataset:
    """Archives are unpacked in `scratch`, and large arrays lie there while they are in use."""
    scratch.mkdir(parents=True, exist_ok=True)
    if path.is_dir():
        return read_folder(path, labelled, class_depth)
    if is_archive(path):
        return _read_archive(path, labelled, scratch, class_depth)
    if path.suffix.lower() in (".npz", ".npy"):
        return read_numpy(path, labelled, scratch)
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        return _look_inside(read_table(path, labelled, scratch), scratch)
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise InputError("save the sheet as 'CSV UTF-8' first")
    if is_image(str(path)):
        raise InputError("this is one image: name the folder that holds the images")
    raise InputError("expected a folder of images, or a .zip, .tar, .npz, .npy or .csv file")


def _read_archive(archive: Path, labelled: bool, scratch: Path, class_depth: int | None) -> Dataset:
    folder, remarks = unpack(archive, scratch)
    dataset = read_folder(folder, labelled, class_depth)
    dataset.names = [f"{archive}{file.removeprefix(str(folder))}" for file in dataset.images]
    dataset.sources = [archive]
    dataset.remark(*remarks)
    return dataset


def _look_inside(dataset: Dataset, scratch: Path) -> Dataset:
    """A sorting's list names what lies in other files: `photos.zip/1.jpg`, or the row `x.npz#1`."""
    names = dataset.images or [""]
    if archive := next(filter(is_archive, Path(names[0]).parents), None):
        inside, folder = f"{archive}{os.sep}", unpack(archive, scratch)[0]
        dataset.images = [os.path.join(folder, name.removeprefix(inside)) for name in names]
        dataset.names, dataset.sources = names, [*dataset.sources, archive]
    elif (match := _ROW.fullmatch(names[0])) and Path(file := match[1]) != dataset.sources[0]:
        try:
            whole = read_path(Path(file), False, scratch)
        except InputError as error:
            raise InputError(f"{file}: {error}") from None
        rows = np.asarray(whole.images if whole.features is None else whole.features)
        positions = {f"{file}#{position}": position for position in range(len(rows))}
        if stranger := next((name for name in names if name not in positions), None):
            raise InputError(f"{stranger} is none of the {len(rows)} rows of {file}")
        rows = rows[[positions[name] for name in names]]
        dataset.images, dataset.features = (None, rows) if rows.ndim == 2 else (rows, None)
        dataset.names, dataset.sources = names, [dataset.sources[0], Path(file)]
    elif names[0] and not any(has_image_extension(n) or os.path.exists(n) for n in names):
        raise InputError(f"none of its paths names an image file; the first is {names[0]}")
    return dataset
