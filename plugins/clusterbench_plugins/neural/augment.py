"""Random changes that leave what an image shows the same."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

import clusterbench

from .noise import resample, uniform, warp

_SAMPLE, _THUMBNAIL = 1000, 16
# Snapshots score about 0.5, posed objects 0.4, letters and catalogues 0.25, and digits 0.05.
_LEAST_SYMMETRY = 0.45


@dataclass(frozen=True)
class Augmentation:
    """Sets whose subjects face either way are taken for photos: cropped and mirrored. The rest
    may be symbols, which a mirror would change: they are warped and partly erased."""

    strength: float
    mirrors: bool

    @classmethod
    def suiting(cls, images: np.ndarray, strength: float) -> Self:
        mirrors = mirror_symmetry(images) >= _LEAST_SYMMETRY
        clusterbench.note(mirrored=mirrors)
        return cls(strength, mirrors)

    def __call__(self, images: Tensor) -> Tensor:
        with torch.autocast("cuda" if images.is_cuda else "cpu", enabled=False):
            if self.mirrors:
                changed = _crop_and_mirror(images, self.strength)
            else:
                changed = _erase(warp(images, 0.2 * self.strength), 0.2 * self.strength)
            return recolour(changed) if images.shape[1] == 3 else _retone(changed)


def mirror_symmetry(images: np.ndarray) -> float:
    """The share of images that come closer to another image when they are mirrored.

    It is a half if mirror images are as likely as the originals, and near zero if they never occur.
    """
    grey = clusterbench.fixed_sample(images, _SAMPLE).mean(axis=3, dtype=np.float32)
    small = F.adaptive_avg_pool2d(torch.from_numpy(grey), _THUMBNAIL).unique(dim=0)
    small -= small.mean(dim=(1, 2), keepdim=True)
    plain, mirrored = (F.normalize(x.flatten(1)) for x in (small, small.flip(2)))
    before, after = ((x @ plain.T).fill_diagonal_(-1).amax(dim=1) for x in (plain, mirrored))
    return float((after > before).float().mean())


def _erase(images: Tensor, side: float) -> Tensor:
    """Half of the images lose a square, so that no single detail can decide what they are."""
    across, down = (
        (torch.linspace(-1, 1, length, device=images.device) - 0.6 * uniform(images, 1)).abs()
        < side
        for length in (images.shape[3], images.shape[2])
    )
    down &= uniform(images, 1) > 0
    return images.mul_(1 - down.float()[:, None, :, None] * across.float()[:, None, None])


def _crop_and_mirror(images: Tensor, strength: float) -> Tensor:
    zoom = 1 - 0.2 * strength * (uniform(images, 1) + 1)
    sides = (zoom * (1 + 0.15 * uniform(images, 2))).clamp(max=1)
    shift = (1 - sides) * uniform(images, 2)
    sides[:, 0] *= uniform(images).sign()
    return resample(images, torch.diag_embed(sides), shift)


def recolour(images: Tensor) -> Tensor:
    chroma = torch.eye(3, device=images.device) - 1 / 3
    saturation = (1 + 0.5 * uniform(images, 1, 1)) * (uniform(images, 1, 1) > -0.5)
    mixing = (chroma + 0.25 * uniform(images, 3, 3) @ chroma) * saturation + 1 / 3
    contrast, mean = 1 + 0.4 * uniform(images, 1, 1), images.mean((1, 2, 3))[:, None, None]
    mixed = torch.baddbmm(mean * (1 - contrast), mixing * contrast, images.flatten(2))
    return _relight(mixed.view_as(images).float())


def _retone(images: Tensor) -> Tensor:
    return _relight(images.pow(uniform(images, 1, 1, 1).mul(0.7).exp()))


def _relight(images: Tensor) -> Tensor:
    return images.mul_(1 + 0.4 * uniform(images, 1, 1, 1)).clamp_(0, 1)
