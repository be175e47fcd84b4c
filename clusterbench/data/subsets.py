"""Which of a data set's images are used. The choice is the same for every seed."""

import numpy as np

from ..errors import InputError
from ..plugin.arrays import fixed_sample, fixed_shuffle
from .source import Options


def choose_rows(
    is_test: np.ndarray, labels: np.ndarray | None, options: Options, limit: int | None
) -> np.ndarray:
    """Sorted positions. Each split is sampled by itself."""
    splits = [np.flatnonzero(~is_test), np.flatnonzero(is_test)]
    if options.first:
        if options.first > len(splits[0]):
            raise InputError(
                f"first={options.first}, but there are {len(splits[0])} training images"
            )
        splits = [splits[0][: options.first]]
    splits = [rows for rows in splits if len(rows)]
    if options.classes or options.imbalance:
        if labels is None:
            raise InputError("classes and imbalance need labels")
        classes = _classes(labels[np.concatenate(splits)], options.classes)
        splits = [rows[np.isin(labels[rows], classes)] for rows in splits]
        if options.imbalance:
            splits = [_uneven(rows, labels, classes, options.imbalance, limit) for rows in splits]
    return np.sort(np.concatenate([fixed_sample(rows, limit) for rows in splits]))


def _classes(labels: np.ndarray, count: int | None) -> np.ndarray:
    """A fixed random choice, in which fewer are among more. The largest come first."""
    classes, sizes = np.unique(labels[labels >= 0], return_counts=True)
    if count and count > len(classes):
        raise InputError(f"classes={count}, but there are {len(classes)}")
    chosen = fixed_shuffle(len(classes))[:count]
    return classes[chosen[np.argsort(-sizes[chosen], kind="stable")]]


def _uneven(
    rows: np.ndarray, labels: np.ndarray, classes: np.ndarray, ratio: float, limit: int | None
) -> np.ndarray:
    """As many as can be had while the classes' sizes fall geometrically, by `ratio` in all."""
    members = [own for own in (rows[labels[rows] == label] for label in classes) if len(own)]
    if len(members) < 2:
        raise InputError("imbalance needs two classes or more in each split")
    shares = np.geomspace(ratio, 1, len(members))
    smallest = min(np.array([len(own) for own in members]) / shares)
    # A whole number, so that the ratio is exact even where the smallest class is tiny.
    smallest = int(min(smallest, limit / shares.sum() if limit else smallest) + 1e-9)
    if smallest < 1:
        raise InputError(
            f"imbalance={ratio:g} would leave the smallest class empty: there are too few images"
            + " under --limit" * bool(limit)
        )
    sizes = (smallest * shares + 1e-6).astype(int)
    return np.concatenate([fixed_sample(own, size) for own, size in zip(members, sizes)])
