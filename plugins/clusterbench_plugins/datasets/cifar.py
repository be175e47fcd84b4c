"""CIFAR-10 and CIFAR-100, from the binary or the Python edition."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np

import clusterbench

from .download import KERAS_MIRROR, fetch_and_unpack, reading
from .splits import Split, join

_HOME = "https://www.cs.toronto.edu/~kriz/"
_PIXELS = 3 * 32 * 32


class _ArraysOnly(pickle.Unpickler):
    """A pickle can name any function to call. This admits only what builds a numpy array."""

    def find_class(self, module: str, name: str) -> Any:
        if module in ("numpy.core.multiarray", "numpy._core.multiarray") and name == "_reconstruct":
            return np.empty(0).__reduce__()[0]
        if (module, name) in {("numpy", "ndarray"), ("numpy", "dtype"), ("_codecs", "encode")}:
            return super().find_class(module, name)
        raise pickle.UnpicklingError(f"it would run {module}.{name}")


def _unpickle(path: Path) -> dict[str, Any]:
    with reading(path), path.open("rb") as file:
        content = _ArraysOnly(file, encoding="latin1").load()
    return {key.decode() if isinstance(key, bytes) else key: content[key] for key in content}


class CIFAR10:
    """60,000 colour photos in ten classes, 32 x 32 (Krizhevsky)."""

    folders: ClassVar = {"binary": "cifar-10-batches-bin", "python": "cifar-10-batches-py"}
    batches: ClassVar = [*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"]
    archives: ClassVar = {
        "cifar-10-python.tar.gz": "6d958be074577803d12ecdefd02955f39262c83c16fe9348329d7fe0b5c001ce",
        "cifar-10-binary.tar.gz": "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",
    }
    label_keys: ClassVar = ["labels"]

    def load(self, data_dir: Path) -> clusterbench.Dataset:
        if not self._files(data_dir):
            # The Python edition has the fast mirror, but an archive that is here already wins.
            name = max(self.archives, key=lambda name: (data_dir / name).exists())
            fetch_and_unpack(data_dir, name, self.archives[name], [KERAS_MIRROR, _HOME])
        files = self._files(data_dir)
        if not files:
            raise clusterbench.InputError(f"the archive in {data_dir} lacks some of {self.batches}")
        return join(list(map(self._read, files)), files, self._class_names(files[0].parent))

    def _files(self, data_dir: Path) -> list[Path]:
        for edition, suffix in (("binary", ".bin"), ("python", "")):
            files = [data_dir / self.folders[edition] / (name + suffix) for name in self.batches]
            if all(file.is_file() for file in files):
                return files
        return []

    def _label_key(self) -> str:
        return "labels"

    def _read(self, path: Path) -> Split:
        batch = None if path.suffix else _unpickle(path)
        with reading(path):
            if batch:
                pixels, labels = batch["data"], np.array(batch[self._label_key()])
            else:
                records = np.fromfile(path, np.uint8).reshape(-1, len(self.label_keys) + _PIXELS)
                pixels, labels = (
                    records[:, -_PIXELS:],
                    records[:, self.label_keys.index(self._label_key())],
                )
            return pixels.reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1), labels

    def _class_names(self, folder: Path) -> list[str] | None:
        return [
            "airplane",
            "automobile",
            "bird",
            "cat",
            "deer",
            "dog",
            "frog",
            "horse",
            "ship",
            "truck",
        ]


@dataclass
class CIFAR100(CIFAR10):
    """60,000 colour photos, 32 x 32, in 20 coarse or 100 fine classes (Krizhevsky)."""

    classes: Literal["coarse", "fine"] = "coarse"

    folders: ClassVar = {"binary": "cifar-100-binary", "python": "cifar-100-python"}
    batches: ClassVar = ["train", "test"]
    archives: ClassVar = {
        "cifar-100-python.tar.gz": "85cd44d02ba6437773c5bbd22e183051d648de2e7d6b014e1ef29b855ba677a7",
        "cifar-100-binary.tar.gz": "58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec",
    }
    label_keys: ClassVar = ["coarse_labels", "fine_labels"]

    def _label_key(self) -> str:
        return f"{self.classes}_labels"

    def _class_names(self, folder: Path) -> list[str] | None:
        key = f"{self.classes}_label_names"
        if (folder / f"{key}.txt").is_file():
            return (folder / f"{key}.txt").read_text().split()
        return _unpickle(folder / "meta")[key] if (folder / "meta").is_file() else None
