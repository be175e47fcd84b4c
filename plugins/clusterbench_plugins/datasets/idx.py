"""MNIST and the sets that share its file format."""

import gzip
from pathlib import Path

import numpy as np

import clusterbench

from .download import KERAS_MIRROR, fetch, reading
from .splits import join

FILES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)


class MNIST:
    """70,000 handwritten digits, 28 x 28 (LeCun, Cortes and Burges)."""

    folder = "MNIST"
    class_names: list[str] | None = None
    mirrors = [
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        "https://storage.googleapis.com/cvdf-datasets/mnist/",
    ]
    checksums = [
        "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
        "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
        "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
        "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
    ]

    def load(self, data_dir: Path) -> clusterbench.Dataset:
        subfolder = f"{self.folder}/raw"
        folder = data_dir / subfolder
        paths = [folder / (name if (folder / name).is_file() else f"{name}.gz") for name in FILES]
        checksums = {path.name: checksum for path, checksum in zip(paths, self.checksums)}
        fetch(data_dir, checksums, self.mirrors, subfolder)
        arrays = [_read(path, dimensions) for path, dimensions in zip(paths, (3, 1, 3, 1))]
        return join([(arrays[0], arrays[1]), (arrays[2], arrays[3])], paths, self.class_names)


class FashionMNIST(MNIST):
    """70,000 pictures of clothes, 28 x 28 (Xiao, Rasul and Vollgraf)."""

    folder = "FashionMNIST"
    class_names = [
        *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
        *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
    ]
    mirrors = [KERAS_MIRROR, "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"]
    checksums = [
        "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
        "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
        "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
        "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
    ]


class KMNIST(MNIST):
    """70,000 cursive Japanese characters, 28 x 28 (Center for Open Data in the Humanities)."""

    folder = "KMNIST"
    mirrors = ["http://codh.rois.ac.jp/kmnist/dataset/kmnist/"]
    checksums = [
        "51467d22d8cc72929e2a028a0428f2086b092bb31cfb79c69cc0a90ce135fde4",
        "e38f9ebcd0f3ebcdec7fc8eabdcdaef93bb0df8ea12bee65224341c8183d8e17",
        "edd7a857845ad6bb1d0ba43fe7e794d164fe2dce499a1694695a792adfac43c5",
        "20bb9a0ef54c7db3efc55a92eef5582c109615df22683c380526788f98e42a1c",
    ]


def _read(path: Path, dimensions: int) -> np.ndarray:
    with reading(path):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        magic, *shape = np.frombuffer(content, ">i4", count=1 + dimensions)
        if magic != 2048 + dimensions:
            raise ValueError("it is not an IDX file")
        return np.frombuffer(content, np.uint8, offset=4 * (1 + dimensions)).reshape(shape)
