from pathlib import Path

import numpy as np

import clusterbench

from .download import fetch_and_unpack, reading
from .splits import Split, join


class STL10:
    """The 13,000 labelled colour photos of STL-10, 96 x 96 (Coates, Lee and Ng)."""

    mirrors = ["http://ai.stanford.edu/~acoates/stl10/"]
    checksum = "f31fd99273a1acb8609c8db427cebb1de3f71de77758cdc0e22956e1289b9866"

    def load(self, data_dir: Path) -> clusterbench.Dataset:
        names = ("train_X.bin", "train_y.bin", "test_X.bin", "test_y.bin", "class_names.txt")
        files = [data_dir / "stl10_binary" / name for name in names]
        if not all(file.is_file() for file in files):
            fetch_and_unpack(data_dir, "stl10_binary.tar.gz", self.checksum, self.mirrors)
        return join([_read(*files[:2]), _read(*files[2:4])], files, files[4].read_text().split())


def _read(images: Path, labels: Path) -> Split:
    with reading(images):
        numbers = np.fromfile(labels, np.uint8) - 1
        columns_first = np.fromfile(images, np.uint8).reshape(len(numbers), 3, 96, 96)
    return columns_first.transpose(0, 3, 2, 1), numbers
