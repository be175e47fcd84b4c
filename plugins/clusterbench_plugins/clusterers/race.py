"""Lloyd's iterations for many restarts at once. After each round, the worst third are dropped."""

import torch
from torch import Tensor
from torch.nn import functional as F

from .lloyd import Totals, block_size, nearest

MANY_CLUSTERS, NARROW = 50, 16
_ROUND, _NARROW_ROUND = 10, 5  # iterations
_OVERSHOOT = 1.7  # centres that move this many times the way to their means settle sooner


def race(points: Tensor, weights: Tensor, centres: Tensor, max_iter: int) -> tuple[Tensor, Totals]:
    """The best restart's labels, (1, n), and its totals."""
    k = centres.shape[1]
    if k < MANY_CLUSTERS and points.shape[1] <= NARROW:
        labels = nearest(points, _narrow_race(points, weights, centres, max_iter))[0]
        return labels, Totals(points, weights, labels, k)
    labels = nearest(points, centres)[0]
    totals = Totals(points, weights, labels, k)
    # With many clusters, restarts keep their order from the start; with few, they overtake.
    round_length = _ROUND if k < MANY_CLUSTERS else 2
    for iteration in range(1, max_iter):
        centres = totals.centres(centres)
        labels, old = nearest(points, centres)[0], labels
        if totals.move(points, weights, old, labels) <= labels.numel() // 1000:
            break
        if iteration % round_length == 0:
            best = _survivors(totals.explained())
            totals.keep(best)
            labels, centres = labels[best], centres[best]
            if len(best) == 1:
                break
    winner = totals.explained().topk(1).indices
    totals.keep(winner)
    return labels[winner], totals


def _narrow_race(points: Tensor, weights: Tensor, centres: Tensor, max_iter: int) -> Tensor:
    """The best restart's centres, (1, k, d).

    With few dimensions and clusters, summing every point anew in one product is cheaper than
    finding out which have moved.
    """
    extended, step = F.pad(points, (0, 1), value=1).T, block_size(points, centres)
    blocks = [
        (columns.contiguous(), (columns * mass).contiguous(), mass)
        for columns, mass in zip(extended.split(step, dim=1), weights.split(step))
    ]
    for iteration in range(1, max_iter + 1):
        planes = torch.cat([-2 * centres, centres.square().sum(dim=2, keepdim=True)], dim=2)
        totals, costs = torch.zeros_like(planes), planes.new_zeros(len(planes))
        for columns, weighted, mass in blocks:
            scores = planes @ columns  # (restarts, k, points)
            lowest = scores.amin(dim=1)
            members = torch.eq(scores, lowest[:, None], out=scores).flatten(0, 1)
            totals += (weighted @ members.T).T.view_as(totals)
            costs += lowest @ mass
        masses = totals[..., -1:]
        means = torch.where(masses > 0, totals[..., :-1] / masses, centres)
        centres = centres.lerp(means, _OVERSHOOT)
        if iteration % _NARROW_ROUND == 0:
            best = _survivors(-costs)
            centres, means, costs = centres[best], means[best], costs[best]
            if len(best) == 1:
                break
    return means[costs.argmin()][None]


def _survivors(merits: Tensor) -> Tensor:
    return merits.topk(max(1, len(merits) * 2 // 3)).indices
