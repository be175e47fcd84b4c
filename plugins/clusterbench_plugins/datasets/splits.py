"""Joining a publisher's two splits."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

import clusterbench

Split = tuple[np.ndarray, np.ndarray]  # images and labels


def join(
    batches: Sequence[Split], sources: Sequence[Path], class_names: Sequence[str] | None = None
) -> clusterbench.Dataset:
    """The last batch is the test split, and those before it are the train split."""
    images, labels = (np.concatenate(arrays) for arrays in zip(*batches))
    is_test = np.arange(len(images)) >= len(images) - len(batches[-1][0])
    return clusterbench.Dataset(images, labels, class_names, is_test, sources)
