from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import clusterbench

from ..neural.augment import Augmentation
from ..neural.autoencoder import Share
from ..neural.contrast import contrastive_loss
from ..neural.device import as_float, to_tensor
from ..neural.noise import drop
from ..neural.patches import PatchFeatures
from ..neural.trained import Trained, sample
from ..neural.training import Trainer

_FEWEST_VIEWS, _MOST_VIEWS = 5, 24
_MOST_DETAIL = 4
_BATCH = 128
_CONDENSED, _CONDENSING_SAMPLE = 384, 2000


@dataclass
class PatchContrastive(Trained, clusterbench.Encoder):
    """Contrastive learning for a CPU: a small head on fixed patch-dictionary features.

    The features of `n_views` augmented views are computed once, and the head learns to match the
    views of each image. Sets whose subjects face either way are mirrored, and get `n_filters` in
    3 x 3 regions; the others get half as many in 4 x 4. Sets too small to fill `n_views` spend the
    rest on finer detail: up to four times the filters, at half the `temperature`, and as many heads,
    whose codes of `code_size` are joined. Their features are condensed to 384 that augmentation
    disturbs alike, on which a head learns far sooner.
    """

    n_filters: PositiveInt = 256
    n_views: PositiveInt = 150_000
    code_size: PositiveInt = 64
    size: PositiveInt = 32
    temperature: PositiveFloat = 1.0
    strength: NonNegativeFloat = 1.0
    dropout: Share = 0.1
    weight_decay: NonNegativeFloat = 0.05

    upscale = False
    usual_steps = 4000
    budgets = {"quick": {"effort": 0.25, "n_views": 40_000}}

    @property
    def image_size(self) -> int:
        return self.size

    def fit(self, images: np.ndarray, y: None = None) -> Self:
        with self.fitting():
            each = int(np.clip(self.n_views // len(images), _FEWEST_VIEWS, _MOST_VIEWS))
            data = to_tensor(sample(images, max(2, self.n_views // each)), self.device_)
            detail = int(np.clip(self.n_views // (each * len(data)), 1, _MOST_DETAIL))
            count = detail * self.n_filters
            self.augment_ = Augmentation.suiting(images, self.strength)
            count, grid = (count, 3) if self.augment_.mirrors else (-(-count // 2), 4)
            some = as_float(data[torch.randperm(len(data))[:2000]])
            self.patches_ = PatchFeatures(some.cpu(), count, grid, self.dtype_).to(self.device_)
            plain = self.patches_(some)
            self.mean_, self.spread_ = plain.mean(dim=0), plain.std(dim=0, correction=0) + 1e-4
            self.basis_: Tensor | None = None
            views = self._views(data, each)
            if detail > 1:
                self.basis_, views = _condense(views)
            self._learn(views, self.temperature / detail**0.5, n_heads=detail)
        return self

    def _features(self, images: Tensor) -> Tensor:
        features = self.patches_(images).sub_(self.mean_).div_(self.spread_)
        return features if self.basis_ is None else features @ self.basis_

    def _views(self, data: Tensor, each: int) -> Tensor:
        """(views, images, features), in half the memory of float32. The first view is unchanged."""
        views = torch.empty(
            each, len(data), len(self.mean_), dtype=torch.bfloat16, device=data.device
        )
        for number, view in enumerate(views):
            for target, batch in zip(view.split(_BATCH), map(as_float, data.split(_BATCH))):
                target.copy_(self._features(self.augment_(batch) if number else batch))
            clusterbench.report_progress(number + 1, each, stage="view")
        return views

    def _learn(self, views: Tensor, temperature: float, n_heads: int) -> None:
        each, count, width = views.shape
        heads = (_head(width, self.code_size) for _ in range(n_heads))
        self.heads_ = nn.ModuleList(heads).to(self.device_)

        def loss_of(head: nn.Module, indices: Tensor) -> Tensor:
            first = torch.randint_like(indices, each)
            second = (first + torch.randint_like(indices, 1, each)) % each
            rows = torch.cat([first, second]) * count + indices.repeat(2)
            features = views.flatten(0, 1).index_select(0, rows).to(self.dtype_)
            return contrastive_loss(head(drop(features, self.dropout)), temperature)

        def loss(indices: Tensor) -> Tensor:
            return torch.stack([loss_of(head, indices) for head in self.heads_]).mean()

        trainer = Trainer(self.heads_, self.dtype_)
        trainer.train(loss, count, self.schedule(count))
        self.loss_curve_ = trainer.losses

    def transform(self, images: np.ndarray) -> np.ndarray:
        def joined_codes(batch: Tensor) -> Tensor:
            features = self._features(batch)
            codes = [F.normalize(head(features).float()) for head in self.heads_]
            return F.normalize(torch.cat(codes, dim=1))

        return self.apply(joined_codes, images)


def _head(width: int, code_size: int) -> nn.Module:
    hidden = nn.Linear(width, 512), nn.BatchNorm1d(512), nn.ReLU()
    return nn.Sequential(*hidden, nn.Linear(512, code_size))


def _condense(views: Tensor) -> tuple[Tensor, Tensor]:
    """A basis of the main components that partly whitens the differences between the views of an
    image, as discriminant analysis would, and the views in it."""
    rows = views.flatten(0, 1)
    some = rows[torch.randperm(len(rows))[:_CONDENSING_SAMPLE]].float().cpu().numpy()
    axes = to_tensor(clusterbench.principal_components(some, _CONDENSED).axes, views.device)
    reduced = torch.stack([view.float() @ axes for view in views])
    changes = (reduced - reduced.mean(dim=0)).flatten(0, 1)
    variances, turn = torch.linalg.eigh((changes.T @ changes / len(changes)).cpu())
    whitening = (turn / (variances + variances.mean() + 1e-9).sqrt()).to(views.device)
    return axes @ whitening, reduced @ whitening
