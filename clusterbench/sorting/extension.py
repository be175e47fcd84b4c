"""Where new images go: to the group of their nearest sorted neighbours, or to new groups."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..plugin.arrays import fixed_sample
from ..scores.metrics import NOISE
from .ledger import UNSORTED, Ledger
from .neighbours import members_of, nearest, vectors

_MOST_REFERENCES, _MOST_VALUES = 20_000, 40_000_000
_VOTERS, _SHARPNESS, _WEIGHT_OF_A_PERSON = 10, 12, 3
_SMALLEST_GROUP, _WORTH_SPLITTING = 3, 12
_NEAREST, _OUTNUMBERED = 3, 8
# New images stand apart if they are this much nearer to each other than to any old group,
# and this much farther from that group than its members are from each other.
_APART, _BEYOND = 1.12, 1.12


@dataclass(frozen=True)
class Voters:
    """A bounded sample of sorted images, with every group in it."""

    rows: np.ndarray
    vectors: np.ndarray
    clusters: np.ndarray
    weights: np.ndarray

    @classmethod
    def among(cls, features: np.ndarray, clusters: np.ndarray, is_placed: np.ndarray) -> "Voters":
        # Sampled apart, so that a few corrections are not lost in a large group.
        parts = [rows for key, rows in members_of(2 * clusters + is_placed).items() if key >= -2]
        sizes = np.sort(list(map(len, parts)))
        # The largest share that fits; small groups leave the rest of theirs to the others.
        room = _capacity(features) - (np.cumsum(sizes) - sizes)
        share = max(1, int((room // np.arange(len(sizes), 0, -1)).max()))
        rows = np.sort(np.concatenate([fixed_sample(part, share) for part in parts]))
        weights = np.where(is_placed[rows], _WEIGHT_OF_A_PERSON, 1)
        return cls(rows, vectors(features, rows), clusters[rows], weights)

    def vote(self, features: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cluster for each row, and its mean distance to that cluster's nearest images."""
        distances, voters = nearest(features, rows, self.vectors, _VOTERS)
        distances += 1e-30
        clusters = self.clusters[voters]
        weights = self.weights[voters] * (distances[:, :1] / distances) ** _SHARPNESS
        support = [(weights * (clusters == column[:, None])).sum(axis=1) for column in clusters.T]
        chosen = clusters[np.arange(len(rows)), np.argmax(support, axis=0)]
        counts = clusters == chosen[:, None]
        counts &= counts.cumsum(axis=1) <= _NEAREST
        return chosen, (distances * counts).sum(axis=1) / counts.sum(axis=1)


def extend(
    ledger: Ledger,
    features: np.ndarray,
    originals: np.ndarray,
    cluster: Callable[[np.ndarray], np.ndarray],
) -> None:
    """Give a cluster to each unsorted image. `cluster` labels features, choosing their count."""
    clusters, is_placed = ledger.entries.clusters, ledger.entries.is_placed
    pictures = np.where(originals < 0, np.arange(len(clusters)), originals)
    _follow_copies(clusters, is_placed, pictures)
    new = np.unique(pictures[clusters == UNSORTED])
    if not len(new):
        return
    voters = Voters.among(features, clusters, is_placed)
    sample = fixed_sample(new, _capacity(features) // 2)
    founders = sorted(_new_groups(features, sample, voters, pictures, cluster), key=len)[::-1]
    if founders:
        for rows, number in zip(founders, ledger.new_numbers(len(founders))):
            clusters[rows] = number
        voters = Voters.among(features, clusters, is_placed)
    new = new[clusters[new] == UNSORTED]
    clusters[new] = voters.vote(features, new)[0]
    _follow_copies(clusters, is_placed, pictures)


def _follow_copies(clusters: np.ndarray, is_placed: np.ndarray, pictures: np.ndarray) -> None:
    """An unsorted copy of a sorted picture goes where that is; best of all, where a person put it."""
    of_picture = np.full(len(clusters), UNSORTED)
    for is_guide in (clusters != UNSORTED, is_placed):
        of_picture[pictures[is_guide]] = clusters[is_guide]
    np.copyto(clusters, of_picture[pictures], where=clusters == UNSORTED)


def _new_groups(
    features: np.ndarray,
    new: np.ndarray,
    voters: Voters,
    pictures: np.ndarray,
    cluster: Callable[[np.ndarray], np.ndarray],
) -> Iterator[np.ndarray]:
    if len(new) < _SMALLEST_GROUP:
        return
    homes, gaps = voters.vote(features, new)
    distances, others = nearest(features, new, vectors(features, new), _VOTERS, (new, new))
    row, rank = np.nonzero(_APART * distances < np.minimum(gaps[:, None], gaps[others]))
    links = coo_array((np.ones(len(row)), (row, others[row, rank])), shape=(len(new), len(new)))
    bands = connected_components(links, directed=False)[1]
    if np.bincount(bands).max() >= _WORTH_SPLITTING:
        # Beside the old images, so that the clusterer cuts about as finely as it did before.
        context = fixed_sample(voters.vectors, _capacity(features) // 2)
        labels = cluster(np.concatenate([vectors(features, new), context]))[: len(new)]
        bands = np.where(labels == NOISE, -1, bands * (labels.max() + 1) + labels)
    for band, members in members_of(bands).items():
        if band < 0 or len(members) < _SMALLEST_GROUP:
            continue
        spread, excesses = _reach(features, fixed_sample(new[members], 100), pictures, 100), []
        for home, own in members_of(homes[members]).items():
            old = voters.rows[voters.clusters == home]
            reach = _reach(features, old, pictures, _NEAREST)
            # A group that is far outnumbered may be a mere handful of unrelated images.
            is_outnumbered = np.sum(homes == home) >= _OUTNUMBERED * len(old) or np.isinf(reach)
            excesses.append(gaps[members[own]] / (min(reach, spread) if is_outnumbered else reach))
        # Where most images are new, a few neighbours are all new by chance: ask for more.
        margin = _BEYOND + (len(new) / (len(new) + len(voters.rows))) ** len(members) / 2
        if np.median(np.concatenate(excesses)) > margin:
            yield new[members]


def _reach(features: np.ndarray, group: np.ndarray, pictures: np.ndarray, count: int) -> float:
    """How far a group's images usually are from their `count` nearest fellows."""
    count = min(count, len(np.unique(pictures[group])) - 1)
    if count == 0:
        return np.inf
    rows = fixed_sample(group, 100)
    kin = pictures[rows], pictures[group]
    distances, _ = nearest(features, rows, vectors(features, group), count, kin)
    return float(np.median(distances.mean(axis=1))) + 1e-30


def _capacity(features: np.ndarray) -> int:
    return min(_MOST_REFERENCES, max(1000, _MOST_VALUES // features[0].size))
