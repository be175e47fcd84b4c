"""Data sets given by path: folders and archives of images, NumPy files and CSV files."""

import os
import tempfile
from pathlib import Path

from ...errors import InputError
from ..dataset import Dataset
from ..imagefile import is_image
from .archives import is_archive, unpack
from .folders import read_folder
from .numpyfile import read_numpy
from .tables import read_table


def read_path(
    path: Path, labelled: bool = True, scratch: Path | None = None, class_depth: int | None = None
) -> Dataset:
    """Archives are unpacked in `scratch`, and large arrays lie there while they are in use."""
    scratch = scratch or Path(tempfile.gettempdir(), "clusterbench")
    scratch.mkdir(parents=True, exist_ok=True)
    if path.is_dir():
        return read_folder(path, labelled, class_depth)
    if is_archive(path):
        return _read_archive(path, labelled, scratch, class_depth)
    if path.suffix.lower() in (".npz", ".npy"):
        return read_numpy(path, labelled, scratch)
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        return _through_archive(read_table(path, labelled, scratch), scratch)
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


def _through_archive(dataset: Dataset, scratch: Path) -> Dataset:
    """A list may name an archive's members, as a sorting of that archive does."""
    parents = Path(dataset.images[0]).parents if dataset.images else ()
    if archive := next(filter(is_archive, parents), None):
        inside, folder = f"{archive}{os.sep}", unpack(archive, scratch)[0]
        dataset.names = dataset.images
        dataset.images = [os.path.join(folder, name.removeprefix(inside)) for name in dataset.names]
        dataset.sources = [*dataset.sources, archive]
    return dataset
