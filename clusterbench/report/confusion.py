"""What one run's clusters hold. A cluster is described by its images, never by its matched class."""

from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np

from ..scores import metrics

MOST_CLUSTERS = 100
MOST_ROWS = 26
_MOST_COLUMNS = 30
_MOST_MIXUPS = 5
_CLASSES_NAMED = 3


@dataclass(frozen=True)
class Cluster:
    number: int
    name: str  # letters where there are classes, which are often named by numbers
    size: int
    labelled: int
    classes: list[tuple[int, int]]  # the commonest, each with its count


@dataclass(frozen=True)
class Matrix:
    rows: list[int]  # classes
    columns: list[Cluster]
    counts: list[list[int]]
    matched: list[int | None]  # for each row, the column that ACC counts


@dataclass(frozen=True)
class Confusion:
    matrix: Matrix
    hits: list[int]  # for each class, its images in the cluster that ACC matches it with
    strays: int  # images in a cluster where another class is the commonest
    mixups: list[tuple[int, int, int]]  # the strays' class, that commonest class, and how many


def unlabelled_clusters(predicted: np.ndarray) -> list[Cluster]:
    numbers, sizes = np.unique(predicted, return_counts=True)
    largest = np.argsort(-sizes, kind="stable")[:MOST_CLUSTERS]
    return [Cluster(int(numbers[i]), str(numbers[i]), int(sizes[i]), 0, []) for i in largest]


def labelled_clusters(
    true: np.ndarray, predicted: np.ndarray, n_classes: int
) -> tuple[list[Cluster], Confusion]:
    """The largest clusters, in the order of the classes that they are matched with."""
    numbers, column_of, sizes = np.unique(predicted, return_inverse=True, return_counts=True)
    table = np.zeros((n_classes, len(numbers)), int)
    np.add.at(table, (true[true >= 0], column_of[true >= 0]), 1)
    partner = _partners(table, numbers)
    matched = partner[partner >= 0]
    others = np.setdiff1d(np.arange(len(numbers)), matched)
    order = [*matched, *others[np.lexsort((-sizes[others], numbers[others] == metrics.NOISE))]]
    place = np.argsort(order)

    def describe(columns: np.ndarray) -> list[Cluster]:
        return [
            Cluster(
                int(numbers[i]),
                _letters(int(place[i])),
                int(sizes[i]),
                int(table[:, i].sum()),
                [(k, int(table[k, i])) for k in _largest(table[:, i], _CLASSES_NAMED).tolist()],
            )
            for i in columns
        ]

    strays = _strays(table[:, numbers != metrics.NOISE])
    pairs = zip(*np.unravel_index(_largest(strays.ravel(), _MOST_MIXUPS), strays.shape))
    rows = _rows_shown(table, strays)
    weight = table[rows].sum(axis=0) + np.isin(np.arange(len(numbers)), partner[rows]) * len(true)
    columns = sorted(_largest(weight, _MOST_COLUMNS).tolist(), key=place.__getitem__)
    matrix = Matrix(
        rows.tolist(),
        describe(np.array(columns)),
        table[np.ix_(rows, columns)].tolist(),
        [columns.index(column) if column >= 0 else None for column in partner[rows]],
    )
    confusion = Confusion(
        matrix,
        np.where(partner >= 0, table[np.arange(n_classes), partner], 0).tolist(),
        int(strays.sum()),
        [(int(own), int(host), int(strays[own, host])) for own, host in pairs],
    )
    largest = _largest(sizes, MOST_CLUSTERS)
    return describe(largest[np.argsort(place[largest])]), confusion


def _partners(table: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """The column that ACC matches with each class, or -1 if it counts none of the class."""
    classes, clusters = np.flatnonzero(table.any(axis=1)), np.flatnonzero(table.any(axis=0))
    rows, columns = metrics.match(table[np.ix_(classes, clusters)], numbers[clusters])
    rows, columns = classes[rows], clusters[columns]
    partner = np.full(len(table), -1)
    partner[rows] = np.where(table[rows, columns] > 0, columns, -1)
    return partner


def _strays(table: np.ndarray) -> np.ndarray:
    """Images of each class (rows) in the clusters where each other class is the commonest."""
    by_host = np.zeros((len(table), len(table)), int)
    np.add.at(by_host, table.argmax(axis=0), table.T)
    np.fill_diagonal(by_host, 0)
    return by_host.T


def _rows_shown(table: np.ndarray, strays: np.ndarray) -> np.ndarray:
    """Every class that has images or, of too many, those that lose and host the most strays."""
    involvement = table.any(axis=1) + strays.sum(axis=0) + strays.sum(axis=1)
    return np.sort(_largest(involvement, MOST_ROWS))


def _largest(counts: np.ndarray, most: int) -> np.ndarray:
    present = np.flatnonzero(counts)
    return present[np.argsort(-counts[present], kind="stable")[:most]]


def _letters(place: int) -> str:
    """A to Z, then AA, as in a spreadsheet."""
    before, last = divmod(place, len(ascii_uppercase))
    return (_letters(before - 1) if before else "") + ascii_uppercase[last]
