"""Features from a dictionary of whitened patches (Coates, Lee and Ng, 2011)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .pooling import pooling_weights

_PATCHES = 50_000
_KMEANS_ITERATIONS = 5
_CPU_BATCH = 16  # keeps the responses in the processor's cache


def learn_filters(images: Tensor, count: int, side: int) -> Tensor:
    """Spherical k-means on whitened patches, with the whitening folded into the result."""
    patches = F.unfold(images, side, stride=2).mT.flatten(0, 1)
    patches = patches[torch.randint(len(patches), (_PATCHES,))]
    patches -= patches.mean(dim=1, keepdim=True)
    variances, axes = torch.linalg.eigh(patches.T @ patches / len(patches))
    whitening = axes / (variances.clamp(min=0) + 0.1 * variances.mean() + 1e-9).sqrt() @ axes.T
    patches = patches @ whitening
    atoms = F.normalize(patches[torch.multinomial(patches.norm(dim=1) + 1e-9, count)])
    for _ in range(_KMEANS_ITERATIONS):
        responses = patches @ atoms.T
        best = responses.abs().argmax(dim=1, keepdim=True)
        atoms = F.normalize(atoms.index_add(0, best[:, 0], patches * responses.gather(1, best)))
    filters = atoms @ whitening
    return (filters - filters.mean(dim=1, keepdim=True)).view(count, -1, side, side)


class PatchFeatures(nn.Module):
    """How much each filter stands out from the others, in each of `grid` x `grid` regions."""

    filters: Tensor
    pooling: Tensor

    def __init__(self, sample: Tensor, count: int, grid: int, dtype: torch.dtype) -> None:
        super().__init__()
        side = min(6, max(1, min(sample.shape[2:]) // 2))
        self.stride = 2 if min(sample.shape[2:]) > 16 else 1
        positions = [(length - side) // self.stride + 1 for length in sample.shape[2:]]
        filters = learn_filters(sample, count, side).to(dtype, memory_format=torch.channels_last)
        self.register_buffer("filters", filters)
        self.register_buffer("pooling", pooling_weights(*positions, grid).to(dtype, copy=True))

    def forward(self, images: Tensor) -> Tensor:
        centred = (images - 0.5).to(self.filters.dtype, memory_format=torch.channels_last)
        batches = centred.split(_CPU_BATCH if images.is_cpu else len(images))
        return F.normalize(torch.cat([self._pooled(batch) for batch in batches]).float().sqrt_())

    def _pooled(self, images: Tensor) -> Tensor:
        responses = F.conv2d(images, self.filters, stride=self.stride).flatten(2).mT.abs_()
        responses.sub_(responses.mean(dim=2, keepdim=True)).relu_()
        return torch.bmm(self.pooling.expand(len(images), -1, -1), responses).flatten(1)
