"""Data sets given by path: image folders, `.npz`, `.npy` and CSV files."""

import csv
import os
import zipfile
from pathlib import Path

import numpy as np

from ..errors import InputError
from .dataset import Dataset
from .imagefile import is_image
from .listing import normalise, sort_key, walk

_HELD_OUT = ("test", "val", "valid", "validation")
_PATH_COLUMNS = ("path", "file", "filename", "filepath", "image")
_LABEL_COLUMNS = ("label", "class", "category")


def read_path(
    path: Path, labelled: bool = True, scratch: Path | None = None, class_depth: int | None = None
) -> Dataset:
    if path.is_dir():
        return _read_folder(path, labelled)
    if path.suffix.lower() in (".npz", ".npy"):
        return _read_arrays(path)
    if path.suffix.lower() in (".csv", ".tsv"):
        return _read_table(path, labelled)
    raise InputError("expected a folder of images, or a .npz, .npy or .csv file")


def _read_folder(folder: Path, labelled: bool) -> Dataset:
    files = sorted(filter(is_image, walk(str(folder))), key=sort_key)
    dataset = Dataset(files, sources=[folder])
    if not labelled:
        return dataset
    prefix = len(os.path.join(folder, ""))
    folders = [normalise(file[prefix:]).split(os.sep)[:-1] for file in files]
    tops = [names[0].lower() if names else "" for names in folders]
    if "train" in tops and set(tops) <= {"train", *_HELD_OUT}:
        held_out = next((name for name in _HELD_OUT if name in tops), None)
        dataset.is_test = [top == held_out for top in tops] if held_out else None
        folders = [names[1:] for names in folders]
    if all(folders):
        labels = [names[0] for names in folders]
        if len(set(labels)) > 1:
            dataset.labels = labels
    elif any(folders):
        loose = next(file for file, names in zip(files, folders) if not names)
        raise InputError(
            f"some images are in class folders and some, such as {loose}, are not: "
            f"move those, or ignore the folders with {folder.name}[labels=false]"
        )
    return dataset


def _read_arrays(path: Path) -> Dataset:
    try:
        content = np.load(path, mmap_mode="r")
        if isinstance(content, np.ndarray):
            return Dataset(content, sources=[path])
        with content:
            strangers = sorted(set(content) - {"images", "labels"})
            if "images" not in content:
                raise InputError(f"expected arrays named images and labels; found {strangers}")
            return Dataset(content["images"], content.get("labels"), sources=[path])
    except InputError:
        raise
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        cause = "it is damaged or holds Python objects" if "pickle" in str(error) else error
        raise InputError(f"cannot read it as NumPy arrays: {cause}") from error


def _read_table(path: Path, labelled: bool) -> Dataset:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True)
    except UnicodeDecodeError as error:
        raise InputError("it is not UTF-8 text: save it as 'CSV UTF-8'") from error
    rows, path_column, label_column = _body(lines)
    files, labels = [], []
    for number, row in rows:
        name, label = (
            row[column] if column is not None and column < len(row) else ""
            for column in (path_column, label_column)
        )
        if not name:
            raise InputError(f"line {number} has no path")
        files.append(os.path.normpath(path.parent / os.path.expanduser(name.replace("\\", "/"))))
        labels.append(normalise(label))
    if not (labelled and any(labels)):
        return Dataset(files, sources=[path, *map(Path, files)])
    if not all(labels):
        raise InputError(f"line {rows[labels.index('')][0]} has no label")
    return Dataset(files, labels, sources=[path, *map(Path, files)])


def _body(lines: list[str]) -> tuple[list[tuple[int, list[str]]], int, int | None]:
    """The numbered rows below the header, and which columns hold the path and the label."""
    readings = []
    for delimiter in ",;\t":
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error as error:
            raise InputError(f"line {reader.line_num}: {error}") from error
        rows = [(number, row) for number, row in rows if any(row)]
        for position, (_, row) in enumerate(rows[:20]):
            names = [cell.lower() for cell in row]
            path_column, label_column = _find(names, _PATH_COLUMNS), _find(names, _LABEL_COLUMNS)
            if path_column is not None:
                if label_column is None and sum(map(bool, names)) > 1:
                    raise InputError(f"no column is named 'label'; found {', '.join(row)}")
                return rows[position + 1 :], path_column, label_column
        readings.append(rows)
    for rows in readings:
        if rows and os.path.splitext(rows[0][1][0])[1].lower() and is_image(rows[0][1][0]):
            return rows, 0, 1
    raise InputError("expected the columns path,label")


def _find(names: list[str], wanted: tuple[str, ...]) -> int | None:
    return next((names.index(name) for name in wanted if name in names), None)
