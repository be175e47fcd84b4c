"""Random changes that leave what an image shows the same."""

import torch
from torch import Tensor

from .noise import resample, uniform, warp


def augment(images: Tensor, strength: float) -> Tensor:
    """Colour images are taken for photos: cropped, mirrored and recoloured. Grey ones may be
    symbols, which a mirror would change: they are warped, dimmed and partly erased."""
    with torch.autocast("cuda" if images.is_cuda else "cpu", enabled=False):
        if images.shape[1] == 3:
            changed = _recolour(_crop_and_mirror(images, strength))
        else:
            changed = warp(images, 0.2 * strength).pow_(uniform(images, 1, 1, 1).mul(0.7).exp())
            changed = _erase(changed, 0.2 * strength)
        return changed.mul_(1 + 0.4 * uniform(images, 1, 1, 1)).clamp_(0, 1)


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


def _recolour(images: Tensor) -> Tensor:
    chroma = torch.eye(3, device=images.device) - 1 / 3
    saturation = (1 + 0.5 * uniform(images, 1, 1)) * (uniform(images, 1, 1) > -0.5)
    mixing = (chroma + 0.25 * uniform(images, 3, 3) @ chroma) * saturation + 1 / 3
    contrast, mean = 1 + 0.4 * uniform(images, 1, 1), images.mean((1, 2, 3))[:, None, None]
    return torch.baddbmm(mean * (1 - contrast), mixing * contrast, images.flatten(2)).view_as(
        images
    )
