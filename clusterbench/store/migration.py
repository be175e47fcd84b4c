"""Format 1 is read as it is. It named a data set by another hash, which is worked out here."""

import numpy as np

from ..files.digest import array_digest, digest
from ..files.mapped import batches


def format_1_key(
    test: np.ndarray, train: np.ndarray, labels: np.ndarray | None, class_names: list[str]
) -> str:
    """With it, runs of both formats on the same images and labels share a column."""

    def name(array: np.ndarray) -> str:
        return f"data-{array_digest(batches(array), array.shape, array.dtype)}"

    images = {"test": name(test), "train": name(train)}
    return digest(images, None if labels is None else name(labels), class_names)
