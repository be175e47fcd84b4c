"""The pieces of k-means in torch, for many restarts at once. Centres are (restarts, k, d)."""

import math

import torch
from torch import Tensor

_BLOCK = {"cpu": 1 << 18}  # distances at a time: what fits a processor's cache, or fills a GPU


def block_size(points: Tensor, centres: Tensor) -> int:
    """How many points to compare with all the centres at once."""
    return max(256, _BLOCK.get(points.device.type, 1 << 26) // centres.shape[:2].numel())


def nearest(
    points: Tensor, centres: Tensor, with_margins: bool = False
) -> tuple[Tensor, Tensor, Tensor]:
    """For each restart and point: the nearest centre, the squared distance to it less the point's
    own squared norm, and how much further the runner-up is."""
    restarts, k, _ = centres.shape
    flat = centres.flatten(0, 1)
    norms = flat.square().sum(dim=1, keepdim=True)
    numbers = torch.arange(k, device=points.device, dtype=points.dtype)[:, None]
    labels, best, margins = points.new_empty(3, restarts, len(points))
    step = block_size(points, centres)
    for start in range(0, len(points), step):
        rows = slice(start, start + step)
        scores = torch.addmm(norms, flat, points[rows].T, alpha=-2).view(restarts, k, -1)
        best[:, rows] = lowest = scores.amin(dim=1)
        # Four passes that vectorise are several times faster than one argmin, which does not.
        is_best = torch.eq(
            scores, lowest[:, None], out=torch.empty_like(scores) if with_margins else scores
        )
        if with_margins:
            margins[:, rows] = scores.add_(is_best, alpha=1e30).amin(dim=1) - lowest
        labels[:, rows] = is_best.mul_(numbers).amax(dim=1)
    return labels.long(), best, margins


def cheapest(points: Tensor, centres: Tensor, masses: Tensor, own: Tensor) -> Tensor:
    """Hartigan's rule, for one restart: the cluster where each point adds the least inertia.

    A point pulls its own centre towards itself, so in small clusters that is often not the nearest.
    """
    costs = torch.addmm(centres.square().sum(dim=1), points, centres.T, alpha=-2)
    costs += torch.linalg.vector_norm(points, dim=1, keepdim=True).square_()
    staying = costs.gather(1, own[:, None])[:, 0] * (masses / (masses - 1).clamp(min=1))[own]
    joining, labels = costs.mul_(masses / (masses + 1)).scatter_(1, own[:, None], math.inf).min(1)
    return torch.where(joining < staying, labels, own)


def add_rows(total: Tensor, places: Tensor, rows: Tensor) -> Tensor:
    if total.is_cuda:  # index_add_ there sums in a different order every time
        return total.index_put_((places,), rows, accumulate=True)
    return total.index_add_(0, places, rows)


class Totals:
    """Each cluster's weighted sum and mass, kept up to date from only the points that move."""

    def __init__(self, points: Tensor, weights: Tensor | None, labels: Tensor, k: int) -> None:
        self.sums = points.new_zeros(len(labels), k, points.shape[1])
        self.masses = points.new_zeros(len(labels), k)
        for start in range(0, len(points), 1 << 14):  # in blocks, or long float32 sums would drift
            rows = slice(start, start + (1 << 14))
            mass = points.new_ones(len(points[rows])) if weights is None else weights[rows]
            weighted = points[rows] if weights is None else points[rows] * mass[:, None]
            for sums, masses, own in zip(self.sums, self.masses, labels[:, rows]):
                sums += add_rows(torch.zeros_like(sums), own, weighted)
                add_rows(masses, own, mass)

    def move(self, points: Tensor, weights: Tensor | None, old: Tensor, new: Tensor) -> int:
        restart, row = (old != new).nonzero().T
        mass = points.new_ones(len(row)) if weights is None else weights[row]
        moved = points.index_select(0, row).mul_(mass[:, None])
        for labels in (new, old):
            places = restart * self.sums.shape[1] + labels[restart, row]
            add_rows(self.sums.flatten(0, 1), places, moved)
            add_rows(self.masses.flatten(), places, mass)
            moved.neg_()
            mass = -mass
        return len(row)

    def centres(self, fallback: Tensor) -> Tensor:
        masses = self.masses[..., None]
        return torch.where(masses > 0.05, self.sums / masses, fallback)

    def explained(self) -> Tensor:
        """For each restart, the points' sum of squares less its inertia."""
        return (self.sums.square().sum(dim=2) / self.masses.clamp(min=0.05)).sum(dim=1)

    def keep(self, restarts: Tensor) -> None:
        self.sums, self.masses = self.sums[restarts], self.masses[restarts]


def draw(weights: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """`count` positions for each row of `weights`, in proportion to them, with replacement."""
    # In whole numbers, since CUDA's running sums of floats differ from call to call.
    shares = weights / weights.amax(dim=-1, keepdim=True).clamp_(min=1e-30)
    cumulative = shares.mul_(1 << 36).long().cumsum_(dim=-1)
    levels = torch.rand(*weights.shape[:-1], count, generator=generator).to(weights.device)
    positions = torch.searchsorted(cumulative, (levels * cumulative[..., -1:]).long(), right=True)
    return positions.clamp_(max=weights.shape[-1] - 1)


def seed_centres(
    points: Tensor, weights: Tensor, k: int, restarts: int, generator: torch.Generator
) -> Tensor:
    """Greedy k-means++: each centre is the best of a few candidates."""
    norms, ones = points.square().sum(dim=1, keepdim=True), points.new_ones(len(points), 1)
    # left @ right is a weighted squared distance, in one product.
    left = torch.cat([-2 * points, ones, norms], dim=1)
    right = (torch.cat([points, norms, ones], dim=1) * weights[:, None]).T.contiguous()
    trials, each = 2 + int(math.log(k)), torch.arange(restarts, device=points.device)
    chosen = [draw(weights, restarts, generator)]
    costs = (left[chosen[0]] @ right).clamp_(min=0)
    for _ in range(1, k):
        candidates = draw(costs, trials, generator)
        options = (left[candidates] @ right).clamp_(max=costs[:, None])
        winner = options.sum(dim=2).argmin(dim=1)
        costs = options[each, winner].clamp_(min=0)
        chosen.append(candidates[each, winner])
    return points[torch.stack(chosen, dim=1)]
