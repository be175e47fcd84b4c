import math
from dataclasses import dataclass

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

import clusterbench

from ..copies import keeps_copies_together
from ..neural.device import Device, pick_device, to_tensor
from .base import Partitioner
from .lloyd import Totals, add_rows, cheapest, draw, nearest, seed_centres
from .race import MANY_CLUSTERS, NARROW, race

_SAMPLES_PER_CLUSTER = 30
_CROWD = 200  # clusters
_BORDER_SHARE = 0.08
_MOST_RELOCATIONS, _WORTHWHILE_GAIN = 12, 0.001


@dataclass
class FastKMeans(Partitioner):
    """k-means++ in torch, on a CPU or GPU: all restarts at once, then the winner on all the data.

    The restarts race on an importance sample of `sample_size` points, projected to
    `n_components` dimensions (more for large problems); `none` turns either off.
    The winner tries moving its least useful centres, and is then refined
    on every point in every dimension, with Hartigan's rule at the borders, until a pass gains
    under `tol`. Beyond 200 clusters, restarts hardly differ, so it makes proportionally fewer
    than `n_init`, and ends each stage at a larger gain.
    """

    n_init: PositiveInt = 10
    sample_size: PositiveInt | None = 12_000
    n_components: PositiveInt | None = 48
    max_iter: PositiveInt = 300
    tol: NonNegativeFloat = 5e-5
    device: Device = "auto"

    def check(self) -> None:
        pick_device(self.device)

    @keeps_copies_together
    def fit_predict(self, features: np.ndarray, y: None = None) -> np.ndarray:
        if len(features) < self.n_clusters:
            raise clusterbench.InputError(f"fewer points than the {self.n_clusters} clusters")
        device = pick_device(self.device)
        clusterbench.note(device=device.type)
        seed = np.random.default_rng(self.random_state).integers(2**31)
        self._generator = torch.Generator().manual_seed(int(seed))
        with torch.inference_mode():
            points, offset = _near_origin(to_tensor(np.asarray(features, np.float32), device))
            norms = torch.linalg.vector_norm(points, dim=1).square_()
            if not norms.isfinite().all():
                raise clusterbench.InputError("the features hold NaN or infinite values")
            labels, centres = self._refine(
                points, norms, self._search(*self._sample(points, norms))
            )
        self.cluster_centers_ = (centres + offset).cpu().numpy()
        return labels.cpu().numpy()

    @property
    def _thoroughness(self) -> float:
        return min(1, _CROWD / self.n_clusters)

    def _sample(self, points: Tensor, norms: Tensor) -> tuple[Tensor, Tensor]:
        """Weighted points that stand for all. Far and rare ones are the likeliest to be drawn."""
        size = max(
            self.sample_size or len(points),
            len(points) // 20,
            _SAMPLES_PER_CLUSTER * self.n_clusters,
        )
        if len(points) <= 1.5 * size:
            return points, torch.ones_like(norms)
        few = points[torch.randint(len(points), (size // 8,), generator=self._generator)]
        rough = seed_centres(few, few.new_ones(len(few)), self.n_clusters, 1, self._generator)
        (labels,), (scores,), _ = nearest(points, rough)
        costs = (scores + norms).clamp_(min=1e-30)
        rarity = 1 / (self.n_clusters * labels.bincount()[labels])
        chance = (costs / costs.sum() + rarity / 2 + 0.5 / len(points)).cpu().double()
        rows, repeats = draw(chance, size, self._generator).unique(return_counts=True)
        weights = (repeats / chance[rows]).float().to(points.device)
        return points.index_select(0, rows.to(points.device)), weights / weights.min()

    def _search(self, sample: Tensor, weights: Tensor) -> Tensor:
        """The best restart's centres, (1, k, d)."""
        k, mean = self.n_clusters, weights @ sample / weights.sum()
        points = self._project(sample - mean)
        # Seeding takes k passes, so with many clusters it reads only a few points for each.
        count = 6 * k if k > _CROWD else None
        few = torch.randperm(len(points), generator=self._generator)[:count]
        restarts = math.ceil(self.n_init * self._thoroughness)
        seeds = seed_centres(points[few], weights[few], k, restarts, self._generator)
        labels, totals = race(points, weights, seeds, self.max_iter)
        # Rounds are cheap beside the passes over wide data, but nearly all the work on narrow data.
        patience = 3 if k < MANY_CLUSTERS and sample.shape[1] > NARROW else 1
        for _ in range(_MOST_RELOCATIONS if k > 1 else 0):
            before = totals.explained()[0]
            centres, inertia = self._relocations(points, weights, totals.centres(points[:1]))
            labels, totals = race(points, weights, centres, self.max_iter)
            gain = totals.explained()[0] - before
            patience -= bool(gain * self._thoroughness**2 <= _WORTHWHILE_GAIN * inertia)
            if not patience:
                break
        return Totals(sample, weights, labels, k).centres(mean)

    def _relocations(
        self, points: Tensor, weights: Tensor, centres: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The centres, and copies in which the least useful have moved into the loosest clusters:
        the kind of mistake that Lloyd's iterations cannot undo. Also their present inertia."""
        k = self.n_clusters
        (labels,), (scores,), (margins,) = nearest(points, centres, with_margins=True)
        costs = weights * (scores + points.square().sum(dim=1)).clamp_(min=0)
        uses, errors = (add_rows(costs.new_zeros(k), labels, x) for x in (weights * margins, costs))
        chances = costs * (errors / errors.max().clamp(min=1e-30))[labels].square()
        copies, each = min(k, max(1, min(9, 300 // k))), k // 100 + 1
        centres = centres.repeat(copies + 1, 1, 1)
        # Dealt out in turn: two centres that share one cluster must not both leave it.
        spare = uses.argsort()[: 2 * copies * each]
        for number, copy in enumerate(centres[1:]):
            moved = spare[number :: max(2, copies)][:each]
            copy[moved] = points[draw(chances, len(moved), self._generator)]
        return centres, costs.sum()

    def _project(self, centred: Tensor) -> Tensor:
        width = max(self.n_components or centred.shape[1], min(2 * self.n_clusters, 128))
        if centred.shape[1] <= 1.5 * width or len(centred) <= width:
            return centred
        basis = torch.randn(centred.shape[1], width, generator=self._generator).to(centred.device)
        for _ in range(2):
            basis = torch.linalg.qr((centred.T @ (centred @ basis)).cpu()).Q.to(centred.device)
        return centred @ basis

    def _refine(self, points: Tensor, norms: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
        labels, scores, margins = nearest(points, centres, with_margins=True)
        totals = Totals(points, None, labels, self.n_clusters)
        self.inertia_ = float("inf")
        for _ in range(self.max_iter):
            centres = self._settle_borders(points, labels, margins[0], totals, centres)
            empty = (totals.masses[0] < 0.5).nonzero()[:, 0]
            if len(empty):
                centres[0, empty] = points[(scores[0] + norms).topk(len(empty)).indices]
            (labels, scores, margins), old = nearest(points, centres, with_margins=True), labels
            moved = totals.move(points, None, old, labels)
            previous, self.inertia_ = self.inertia_, (scores[0] + norms).clamp_(min=0).sum().item()
            gain = previous - self.inertia_
            if not moved or gain * self._thoroughness <= self.tol * self.inertia_:
                break
        return labels[0], centres[0]

    @staticmethod
    def _settle_borders(
        points: Tensor, labels: Tensor, margins: Tensor, totals: Totals, centres: Tensor
    ) -> Tensor:
        """Iterations on only the points near a border, since the rest would not move."""
        some = margins[:: max(1, len(margins) // 2000)].sort().values
        rows = (margins <= some[int(_BORDER_SHARE * len(some))]).nonzero()[:, 0]
        border, own = points.index_select(0, rows), labels[:, rows]
        for _ in range(12 if centres.shape[1] <= _CROWD else 6):
            centres = totals.centres(centres)
            own, old = cheapest(border, centres[0], totals.masses[0], own[0])[None], own
            if totals.move(border, None, old, own) <= len(points) // 5000:
                break
        labels[:, rows] = own
        return totals.centres(centres)


def _near_origin(points: Tensor) -> tuple[Tensor, Tensor]:
    """Distances come from products, which lose their precision far from the origin."""
    some = points[:: max(1, len(points) // 500)]
    mean = some.mean(dim=0)
    is_far = mean.square().sum() > 10 * (some - mean).square().sum(dim=1).mean()
    return (points - mean, mean) if is_far else (points, torch.zeros_like(mean))
