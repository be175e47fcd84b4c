"""Fully connected networks."""

import itertools
from collections.abc import Callable, Sequence

from torch import Tensor, nn
from torch.nn import functional as F

from .noise import add_noise, drop


def mlp(widths: Sequence[int], activation: Callable[[], nn.Module] = nn.ReLU) -> nn.Sequential:
    """Linear layers with the activation between them, and none after the last."""
    layers = [(nn.Linear(a, b), activation()) for a, b in itertools.pairwise(widths)]
    return nn.Sequential(*list(itertools.chain(*layers))[:-1])


def on_sphere(code: Tensor) -> Tensor:
    """Rows of one length, with entries of about 1."""
    return F.normalize(code.float(), dim=1) * code.shape[1] ** 0.5


class DenseNetwork(nn.Module):
    """A mirrored autoencoder. It centres its input, and scales it as a whole to unit variance."""

    mean: Tensor
    scale: Tensor

    def __init__(
        self,
        sample: Tensor,
        widths: Sequence[int],
        activation: Callable[[], nn.Module] = nn.ReLU,
        unit_code: bool = False,
    ) -> None:
        super().__init__()
        flat = sample.flatten(1)
        self.register_buffer("mean", flat.mean(dim=0))
        self.register_buffer("scale", (flat - self.mean).square().mean().sqrt().clamp(min=1e-12))
        self.encoder = mlp([flat.shape[1], *widths], activation)
        self.decoder = mlp([*widths[::-1], flat.shape[1]], activation)
        self.unit_code = unit_code

    def standardise(self, x: Tensor) -> Tensor:
        return (x.flatten(1) - self.mean).div_(self.scale)

    def encode(self, x: Tensor, noise: float = 0, dropout: float = 0) -> Tensor:
        code = self.encoder(add_noise(drop(self.standardise(x), dropout), noise))
        return on_sphere(code) if self.unit_code else code

    def squared_error(self, code: Tensor, x: Tensor) -> Tensor:
        return F.mse_loss(self.decoder(code).float(), self.standardise(x))

    def restore(self, code: Tensor) -> Tensor:
        """What `squared_error` compares with the input, back on the input's scale."""
        return self.decoder(code) * self.scale + self.mean
