"""Nearest neighbours among a bounded set, so that the cost is linear in the number of images."""

import numpy as np

from ..plugin.arrays import batches, flatten, take

_BLOCK_VALUES = 4_000_000


def members_of(labels: np.ndarray) -> dict[int, np.ndarray]:
    order = np.argsort(labels, kind="stable")
    values, starts = np.unique(labels[order], return_index=True)
    return dict(zip(values.tolist(), np.split(order, starts[1:])))


def nearest(
    features: np.ndarray,
    rows: np.ndarray,
    references: np.ndarray,
    count: int,
    kin: tuple[np.ndarray, np.ndarray] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """For each of `rows`: the distances to its nearest `references`, rising, and which they are.

    `kin` has a number for each row and each reference; equal ones are infinitely far apart.
    """
    centre = references.mean(axis=0)  # far from the origin, float32 would lose the differences
    references = references - centre
    lengths = np.einsum("ij,ij->i", references, references)
    count = min(count, len(references))
    distances = np.empty((len(rows), count), np.float32)
    indices = np.empty((len(rows), count), np.int32)
    for block in batches(np.arange(len(rows)), max(1, _BLOCK_VALUES // max(references.shape))):
        points = vectors(features, rows[block]) - centre
        squares = (-2 * points) @ references.T
        squares += lengths
        if kin:
            squares[kin[0][block, None] == kin[1]] = np.inf
        best = np.argpartition(squares, count - 1, axis=1)[:, :count]
        squares = np.take_along_axis(squares, best, axis=1)
        order = np.argsort(squares, axis=1, kind="stable")
        indices[block] = np.take_along_axis(best, order, axis=1)
        squares = np.sort(squares, axis=1) + np.einsum("ij,ij->i", points, points)[:, None]
        distances[block] = np.sqrt(squares.clip(0))
    return distances, indices


def vectors(features: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return flatten(take(features, rows))
