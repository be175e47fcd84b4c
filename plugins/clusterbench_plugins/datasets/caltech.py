"""Caltech-101 (Fei-Fei, Fergus and Perona), and the Multi-AE paper's ten of its classes."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

from pydantic import PositiveInt

import clusterbench

from .download import fetch, reading, unpack

_ARCHIVE = "caltech-101.zip"
_TEN_CLASSES = (
    *("airplanes", "bonsai", "faces_easy", "hawksbill", "ketch"),
    *("leopards", "motorbikes", "watch", "grand_piano", "chandelier"),
)


class Caltech101:
    """Colour photos of 101 kinds of object, in many sizes."""

    mirrors = ["https://data.caltech.edu/records/mzrjq-6wc02/files/"]
    checksum = "331234750fc7f77520e50d9565e8b6907b03565e30320da1401130db08c61f91"

    def load(self, data_dir: Path) -> clusterbench.Dataset:
        root = data_dir / "caltech101"
        folder = root / "101_ObjectCategories"
        if self._shortfall(_classes(folder)):
            try:
                self._download(root)
            except clusterbench.InputError as error:
                lack = (
                    f"{folder} {self._shortfall(_classes(folder))}, and " if folder.exists() else ""
                )
                raise clusterbench.InputError(f"{lack}{error}") from error
        classes = _classes(folder)
        if shortfall := self._shortfall(classes):
            raise clusterbench.InputError(f"{folder} {shortfall}")
        chosen = self._choose(classes)
        files = [file for name in chosen for file in chosen[name]]
        labels = [name for name in chosen for _ in chosen[name]]
        return clusterbench.Dataset(files, labels, sources=[folder])

    def _download(self, root: Path) -> None:
        fetch(root.parent, {_ARCHIVE: self.checksum}, self.mirrors, root.name)
        with (
            reading(root / _ARCHIVE),
            zipfile.ZipFile(root / _ARCHIVE) as outer,
            outer.open("caltech-101/101_ObjectCategories.tar.gz") as inner,
        ):
            unpack(inner, root)

    def _shortfall(self, classes: dict[str, list[Path]]) -> str:
        return "" if len(classes) == 101 else f"has {len(classes)} of the 101 classes"

    def _choose(self, classes: dict[str, list[Path]]) -> dict[str, list[Path]]:
        return classes


@dataclass
class Caltech10(Caltech101):
    """The first 90 photos of each of the Multi-AE paper's ten Caltech-101 classes."""

    per_class: PositiveInt = 90

    def _shortfall(self, classes: dict[str, list[Path]]) -> str:
        short = [name for name in _TEN_CLASSES if len(classes.get(name, [])) < self.per_class]
        return f"has under {self.per_class} images of {', '.join(short)}" if short else ""

    def _choose(self, classes: dict[str, list[Path]]) -> dict[str, list[Path]]:
        return {name: classes[name][: self.per_class] for name in _TEN_CLASSES}


def _classes(folder: Path) -> dict[str, list[Path]]:
    classes: dict[str, list[Path]] = {}
    for file in sorted(folder.glob("[!.]*/image_*.jpg"), key=lambda file: str(file).lower()):
        classes.setdefault(file.parent.name.lower(), []).append(file)
    classes.pop("background_google", None)
    return classes
