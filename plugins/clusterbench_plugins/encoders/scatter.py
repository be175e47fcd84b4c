import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor
from torch.nn import functional as F

import clusterbench

from ..neural.device import as_float, to_tensor
from ..neural.pooling import pooling_weights

_CPU = torch.device("cpu")
_BATCH = 64
_SAMPLE = 2000


@dataclass
class Scatter(clusterbench.Encoder):
    """First-order wavelet scattering (Bruna and Mallat, 2013). Nothing is trained.

    The moduli of Morlet wavelets are averaged over a `grid` of regions. Their square roots are
    scaled so that every scale and angle has the same largest norm.
    """

    scales: PositiveInt = 3
    angles: PositiveInt = 8
    grid: PositiveInt = 4
    size: PositiveInt = 32

    deterministic = True

    @property
    def inputs(self) -> list[str]:
        return [f"wavelets[{','.join(f'{k}={v}' for k, v in self.get_params().items())}]"]

    def fit(self, inputs: list[np.ndarray], y: None = None) -> Self:
        sample = inputs[0][:: math.ceil(len(inputs[0]) / _SAMPLE)]
        norms = np.linalg.norm(sample.reshape(len(sample), -1, self.grid**2), axis=2)
        self.largest_ = norms.max(axis=0).clip(1e-6).repeat(self.grid**2)
        return self

    def transform(self, inputs: list[np.ndarray]) -> np.ndarray:
        return inputs[0] / self.largest_


@dataclass
class Wavelets(clusterbench.Encoder):
    """`scatter` before its scaling: the part that is done once for each image."""

    scales: PositiveInt = 3
    angles: PositiveInt = 8
    grid: PositiveInt = 4
    size: PositiveInt = 32

    deterministic = per_image = True
    upscale = False

    @property
    def image_size(self) -> int:
        return self.size

    def transform(self, images: np.ndarray) -> np.ndarray:
        filters = [_morlets(scale, self.angles) for scale in range(self.scales)]
        batches = clusterbench.batches(images, _BATCH)
        return torch.cat([self._scatter(batch, filters).flatten(1) for batch in batches]).numpy()

    def _scatter(self, images: np.ndarray, bank: list[Tensor]) -> Tensor:
        planes = as_float(to_tensor(images, _CPU)).flatten(0, 1)[:, None]  # (n x c, 1, h, w)
        maps = [planes]
        for scale, filters in enumerate(bank):
            padded = F.pad(planes, [filters.shape[-1] // 2] * 4, mode="replicate")
            real, imaginary = F.conv2d(padded, filters, stride=2**scale).square_().chunk(2, dim=1)
            maps.append((real + imaginary).sqrt_())
        pooled = [m.flatten(2) @ pooling_weights(*m.shape[2:], self.grid).T for m in maps]
        return torch.cat(pooled, dim=1).sqrt().view(len(images), -1, self.grid**2)


def _morlets(scale: int, angles: int) -> Tensor:
    """The real parts and then the imaginary parts, (2 x angles, 1, side, side)."""
    sigma, frequency, slant = 0.8 * 2**scale, 0.75 * math.pi / 2**scale, 4 / angles
    offsets = torch.arange(-math.ceil(3 * sigma), math.ceil(3 * sigma) + 1.0)
    angle = (torch.arange(angles) * math.pi / angles)[:, None, None]
    along = offsets * angle.cos() + offsets[:, None] * angle.sin()
    across = offsets[:, None] * angle.cos() - offsets * angle.sin()
    envelope = torch.exp(-(along**2 + (slant * across) ** 2) / (2 * sigma**2))
    envelope /= envelope.sum((1, 2), keepdim=True)
    wave = envelope * torch.exp(1j * frequency * along)
    wave -= envelope * wave.sum((1, 2), keepdim=True)  # no response to a flat image
    return torch.cat([wave.real, wave.imag])[:, None]
