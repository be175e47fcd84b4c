"""Fully connected networks."""

import itertools
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

import clusterbench

from .noise import add_noise, drop


def mlp(widths: Sequence[int], activation: Callable[[], nn.Module] = nn.ReLU) -> nn.Sequential:
    """Linear layers with the activation between them, and none after the last."""
    layers = [(nn.Linear(a, b), activation()) for a, b in itertools.pairwise(widths)]
    return nn.Sequential(*list(itertools.chain(*layers))[:-1])


def on_sphere(code: Tensor) -> Tensor:
    """Rows of one length, with entries of about 1."""
    return F.normalize(code.float(), dim=1) * code.shape[1] ** 0.5


class Coordinates(nn.Module):
    """What a dense network reads and reconstructs: its input, centred and of unit variance.

    With `n_components`, these are principal components, the strongest of them damped. The first
    and last layers of a network, which hold most of its weights, shrink to match.
    """

    mean: Tensor
    scale: Tensor
    axes: Tensor | None

    def __init__(
        self, sample: Tensor, standardise: bool = True, n_components: int | None = None
    ) -> None:
        super().__init__()
        flat = sample.flatten(1)
        mean, axes = flat.mean(dim=0) * standardise, None
        variances = (flat - mean).square().mean(dim=0)
        scale = torch.ones_like(mean)
        if n_components:
            found = clusterbench.principal_components(flat.cpu().numpy(), n_components)
            axes, variances = flat.new_tensor(found.axes), flat.new_tensor(found.variances)
            # The fourth root whitens halfway; the median spares the weak ones, which are noise.
            scale = (variances + variances.median() + 1e-6 * variances[0] + 1e-24) ** 0.25
        scale = scale * (variances / scale.square()).mean().sqrt().clamp(min=1e-12)
        self.register_buffer("mean", mean)
        self.register_buffer("axes", axes)
        self.register_buffer("scale", scale if standardise else torch.ones_like(scale))

    def forward(self, x: Tensor) -> Tensor:
        centred = x.flatten(1) - self.mean
        return (centred if self.axes is None else centred @ self.axes).float().div_(self.scale)

    def restore(self, coordinates: Tensor) -> Tensor:
        scaled = coordinates * self.scale
        return (scaled if self.axes is None else scaled @ self.axes.T) + self.mean


class DenseNetwork(nn.Module):
    """A mirrored autoencoder, from `Coordinates` through `widths` and back."""

    def __init__(
        self,
        sample: Tensor,
        widths: Sequence[int],
        activation: Callable[[], nn.Module] = nn.ReLU,
        unit_code: bool = False,
        standardise: bool = True,
        n_components: int | None = None,
    ) -> None:
        super().__init__()
        self.coordinates = Coordinates(sample, standardise, n_components)
        widths = [len(self.coordinates.scale), *widths]
        self.encoder = mlp(widths, activation)
        self.decoder = mlp(widths[::-1], activation)
        self.unit_code = unit_code

    def standardise(self, x: Tensor) -> Tensor:
        return self.coordinates(x)

    def encode(self, x: Tensor, noise: float = 0, dropout: float = 0) -> Tensor:
        code = self.encoder(add_noise(drop(self.standardise(x), dropout), noise))
        return on_sphere(code) if self.unit_code else code

    def squared_error(self, code: Tensor, x: Tensor) -> Tensor:
        return F.mse_loss(self.decoder(code).float(), self.standardise(x))

    def restore(self, code: Tensor) -> Tensor:
        """What `squared_error` compares with the input, back on the input's scale."""
        return self.coordinates.restore(self.decoder(code))
