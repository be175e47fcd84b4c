"""Partitions with the count given or chosen, which may be one."""

import itertools

import numpy as np

from .knots import with_knots
from .proposals import MANY, MOST_POLISH_GAIN, PartitionSearch, Proposal, best_of
from .terrain import Terrain, is_narrow, means, squared_distances, squared_norms

_COUNT_STEP, _COUNT_PRECISION = 1.35, 0.015
_VERY_MANY = 200  # clusters, past which a steep fall in merit ends the search
# Halves of a Gaussian lie 2.7 deviations apart, and those of a uniform cloud 3.5.
_CLEAR_GAP = 4.4
# In merit, over a Gaussian cloud. Pictures of one subject have more structure than that has.
_NARROW_LEAD, _WIDE_LEAD = 0.25, 0.55


def with_count(search: PartitionSearch, count: int) -> np.ndarray:
    proposals = [search.at(count)]
    rest = 2 * count - (with_knots(search, proposals[0].labels).max() + 1)
    if 0 < rest < count:  # the same count, with the knots among it
        labels = search.at(rest).labels if rest > 1 else np.zeros_like(proposals[0].labels)
        if (labels := with_knots(search, labels)).max() + 1 == count:
            proposals.append(search.judged(labels))
    return best_of(proposals).labels


def with_any_count(search: PartitionSearch) -> np.ndarray:
    """One cluster, knots aside, unless there are clear gaps or chance would do much worse."""
    found, points = _best_over_counts(search), search.terrain.points
    luck = 2 * (found.count + 2) / len(points)  # few points for each cluster can group by chance
    bar = found.merit - luck - (_NARROW_LEAD if is_narrow(points) else _WIDE_LEAD)
    is_real = _usual_gap(points, found.labels) > _CLEAR_GAP * (1 + luck / 2)
    is_real = is_real or _search_of_a_cloud(points).at(found.count).merit < bar
    return with_knots(search, found.labels if is_real else np.zeros_like(found.labels))


def _best_over_counts(search: PartitionSearch) -> Proposal:
    """Counts grow by steps. Then the gaps beside the two best are halved, again and again."""
    tried: dict[int, Proposal] = {}

    def leader() -> Proposal:
        return max(tried.values(), key=lambda proposal: proposal.standing)

    count, most = 2, len(search.terrain.points) // 2
    while count not in tried:
        tried[count] = search.roughly_at(count)
        lately = max(proposal.standing for other, proposal in tried.items() if 4 * other > count)
        if count > _VERY_MANY and tried[count].standing < lately - MOST_POLISH_GAIN:
            break
        count = min(most, max(count + 1, int(count * _COUNT_STEP)))
    wanted = sorted(tried, key=lambda count: -tried[count].standing)
    while wanted:
        for count in wanted:
            if count <= MANY:
                tried[count] = search.at(count, to_beat=leader().standing)
            elif count not in tried:
                tried[count] = search.roughly_at(count)
        leaders = sorted(tried, key=lambda count: -tried[count].standing)[:2]
        wanted = [
            (low + high) // 2
            for low, high in itertools.pairwise(sorted(tried))
            if (low in leaders or high in leaders) and high - low > max(1, _COUNT_PRECISION * low)
        ]
    found = leader()
    return found if found.count <= MANY else search.at(found.count)


def _usual_gap(points: np.ndarray, labels: np.ndarray) -> float:
    """How many deviations a cluster lies from the nearest, along the line between them."""
    centres = means(points, labels)
    apart = squared_distances(centres, centres)
    np.fill_diagonal(apart, np.inf)

    def margins(own: int, other: int) -> np.ndarray:
        members = points[labels == own]
        # Each is left out of its own centre: in many dimensions, any split would else look clear.
        rest = (centres[own] * len(members) - members) / max(len(members) - 1, 1)
        lead = squared_norms(members - centres[other]) - squared_norms(members - rest)
        return lead / np.sqrt(squared_norms(rest - centres[other]) + 1e-12)

    pairs = [(margins(a, b), margins(b, a)) for a, b in enumerate(apart.argmin(axis=1))]
    gaps = [2 * (a.mean() + b.mean()) / (a.std() + b.std() + 1e-9) for a, b in pairs]
    return float(np.median(np.array(gaps)[labels]))


def _search_of_a_cloud(points: np.ndarray) -> PartitionSearch:
    """One Gaussian cloud of the same size and variances."""
    noise = np.random.default_rng(0).normal(size=(len(points), min(points.shape)))
    cloud = np.zeros_like(points)
    cloud[:, : noise.shape[1]] = np.linalg.qr(noise - noise.mean(axis=0))[0]
    cloud *= points.std(axis=0) * np.sqrt(len(points))
    return PartitionSearch(Terrain.of(cloud), 0)
