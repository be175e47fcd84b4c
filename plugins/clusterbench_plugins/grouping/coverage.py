"""Which points are searched, and how the others follow them."""

import numpy as np

import clusterbench

from .polish import NEIGHBOR_SAY, Discriminant
from .proposals import SMALLEST_GROUP
from .terrain import (
    Terrain,
    bearings,
    for_polishing,
    is_narrow,
    membership,
    squared_distances,
    squared_norms,
)

_BLOCK = 1024
_POOL, _ROUNDS = 2000, 8
_SURE_MARGIN = 8  # log odds, past which the classifier needs no second opinion
_CLOSER = 0.5  # of the squared distance to the sample: nearer than this, points are companions


def distinct_rows(features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct row's first place, which of them each row is, and their numbers of copies.

    They come in the order of a hash, which shuffles them by their content alone.
    """
    factors = np.random.RandomState(0).randint(2**63, size=features.shape[1], dtype=np.uint64)
    hashes = []
    for block in clusterbench.batches(features, _BLOCK):
        if not np.isfinite(block).all():
            raise clusterbench.InputError("the features hold NaN or infinite values")
        bits = (block + np.float32(0)).view(np.uint32)  # adding 0 turns -0 into 0
        hashes.append(bits @ (2 * factors + 1))
    return np.unique(np.concatenate(hashes), True, True, True)[1:]


def condensed(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows to cluster, and each original row's place among them.

    The distinct rows come first. Much-copied ones come again, just often enough to make a group.
    """
    firsts, places, copies = distinct_rows(features)
    if np.median(copies) < len(copies):  # three of everything is a backup, and no sign of groups
        copies = copies // int(np.median(copies))
    again = firsts[copies >= SMALLEST_GROUP].repeat(SMALLEST_GROUP - 1)
    return np.concatenate([firsts, again]), places


def _nearest(points: np.ndarray, sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Squared distance to, and row of, the nearest in the sample; thrice scikit-learn's speed."""
    distances, rows = [], []
    halves = squared_norms(sample) / 2
    for block in map(bearings, clusterbench.batches(points, _BLOCK)):
        scores = block @ sample.T
        scores -= halves
        rows.append(scores.argmax(axis=1))
        distances.append(squared_norms(block - sample[rows[-1]]))
    return np.concatenate(distances), np.concatenate(rows)


def covering_sample(points: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Rows: a random sample, and a few from each group that it missed, up to twice as many."""
    if len(points) <= 2 * size:
        return np.arange(len(points))
    rows = rng.choice(len(points), size, replace=False)
    # A point is covered once each of three parts of the sample has a point near it.
    parts = np.array_split(bearings(points[rows]), SMALLEST_GROUP)
    gaps = np.max([_nearest(points, part)[0] for part in parts], axis=0)
    for _ in range(_ROUNDS):
        gaps[rows] = -1
        order = np.argsort(-gaps)[: len(points) - len(rows)]
        # The farthest hold the tiny groups whole; the rest stop large groups from hiding others.
        pool = np.concatenate(
            [order[:_POOL], order[_POOL :: len(order) // _POOL + 1][: _POOL // 2]]
        )
        found = _missed(bearings(points[pool]), bearings(points[rows])) if len(pool) else []
        added = pool[found][: 3 * size - len(rows)]
        rows = np.concatenate([rows, added])
        if len(added) < size // 50:
            break
        gaps = np.minimum(gaps, _nearest(points, bearings(points[added]))[0])
    return rows


def _missed(pool: np.ndarray, sample: np.ndarray) -> list[int]:
    """A handful from each knot of points that are much nearer to each other than to the sample."""
    known = np.partition(squared_distances(pool, sample), SMALLEST_GROUP - 1)[:, :SMALLEST_GROUP]
    distances, reach = squared_distances(pool, pool), _CLOSER * known[:, -1:]
    is_close = distances < reach
    companions = is_close.sum(axis=1) + (known < reach).sum(axis=1)
    is_open, chosen = np.ones(len(pool), bool), []
    for row in np.flatnonzero(companions >= SMALLEST_GROUP):
        if is_open[row]:
            knot = np.flatnonzero(is_close[row] & is_open)
            chosen += list(knot[distances[row, knot].argsort()[: SMALLEST_GROUP + 1]])
            is_open[knot] = False
    return chosen


def extended(terrain: Terrain, labels: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Labels for any points, by the rule of the polish, with the sample as their neighbours."""
    sample = bearings(terrain.points)
    if is_narrow(points):
        return labels[_nearest(points, sample)[1]]
    rule = Discriminant.fit(terrain.reduced, membership(labels))
    theirs = terrain.walk @ rule.scores(terrain.reduced)
    found = []
    for block in clusterbench.batches(points, 8 * _BLOCK):
        scores = rule.scores(for_polishing(block))
        is_unsure = (scores > scores.max(axis=1, keepdims=True) - _SURE_MARGIN).sum(axis=1) > 1
        if is_unsure.any():
            closest = _nearest(block[is_unsure], sample)[1]
            scores[is_unsure] += NEIGHBOR_SAY * (theirs[closest] - scores[is_unsure])
        found.append(scores.argmax(axis=1))
    return np.concatenate(found)
