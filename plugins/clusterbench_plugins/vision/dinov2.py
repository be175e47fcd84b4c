"""DINOv2's class token (Oquab et al. 2023), equal to transformers' but for rounding.

The default model is written out here because importing transformers takes seconds, and because the
last layer need not compute the patches.
"""

import functools
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from .checkpoint import Checkpoint
from .int8 import Int8Linear

Linear = Callable[[Tensor], Tensor]
_STEM = "embeddings.patch_embeddings.projection"
_ATTENTION = [f"attention.attention.{part}" for part in ("query", "key", "value")]
_LAYER = [*_ATTENTION, "attention.output.dense", "norm1", "norm2", "mlp.fc1", "mlp.fc2"]


def is_plain_dinov2(checkpoint: Checkpoint) -> bool:
    """Whether it has exactly the published small, base and large models' parts."""
    config = checkpoint.config
    if (config.get("model_type"), config.get("hidden_act")) != ("dinov2", "gelu"):
        return False
    layers = [f"encoder.layer.{number}" for number in range(config.get("num_hidden_layers", 0))]
    affine = [_STEM, "layernorm", *(f"{layer}.{part}" for layer in layers for part in _LAYER)]
    names = {
        *(f"embeddings.{name}" for name in ("cls_token", "mask_token", "position_embeddings")),
        *(f"{name}.{kind}" for name in affine for kind in ("weight", "bias")),
        *(f"{layer}.layer_scale{number}.lambda1" for layer in layers for number in (1, 2)),
    }
    stem = [config.get(name) for name in ("hidden_size", "num_channels", *["patch_size"] * 2)]
    return set(checkpoint.shapes) == names and checkpoint.shapes[f"{_STEM}.weight"] == stem


class Dinov2:
    """With a `dtype` of int8, only the linear layers use it, and the rest is float32."""

    def __init__(self, checkpoint: Checkpoint, device: torch.device, dtype: torch.dtype) -> None:
        from safetensors.torch import load_file

        self.floats = torch.float32 if dtype == torch.int8 else dtype
        self.weights = {
            name: weight.to(device, self.floats)
            for file in checkpoint.weight_files
            for name, weight in load_file(file).items()
        }
        self.depth = checkpoint.config["num_hidden_layers"]
        self.heads = checkpoint.config["num_attention_heads"]
        self.epsilon = checkpoint.config["layer_norm_eps"]
        self.positions: dict[int, Tensor] = {}
        self.linear = {
            layer: self._take_linear_layers(layer, Int8Linear if dtype == torch.int8 else _plain)
            for layer in (f"encoder.layer.{number}" for number in range(self.depth))
        }

    def __call__(self, pixels: Tensor) -> Tensor:
        weight, bias = self._affine(_STEM)
        pixels = pixels.to(self.floats)
        patches = F.conv2d(pixels, weight, bias, stride=weight.shape[-1])  # (n, width, side, side)
        first = self.weights["embeddings.cls_token"].expand(len(pixels), 1, -1)
        tokens = torch.cat([first, patches.flatten(2).mT], dim=1)  # (n, 1 + patches, width)
        tokens += self._positions(patches.shape[-1])
        for number in range(self.depth):
            wanted = 1 if number == self.depth - 1 else tokens.shape[1]
            tokens = self._layer(f"encoder.layer.{number}", tokens, wanted)
        return self._norm("layernorm", tokens[:, 0])

    def _layer(self, layer: str, tokens: Tensor, wanted: int) -> Tensor:
        """The first `wanted` tokens after this layer."""
        attend, output, widen, narrow = self.linear[layer]
        joined = attend(self._norm(f"{layer}.norm1", tokens))
        query, key, value = joined.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(query[:, :, :wanted], key, value)
        tokens = tokens[:, :wanted].add_(output(mixed.transpose(1, 2).flatten(2)))
        hidden = widen(self._norm(f"{layer}.norm2", tokens))
        return tokens.add_(narrow(F.gelu(hidden, out=hidden)))  # type: ignore[call-arg]

    def _take_linear_layers(
        self, layer: str, make: Callable[[Tensor, Tensor], Linear]
    ) -> list[Linear]:
        """Query, key and value become one product, and each layer scale joins its weights."""

        def take(*parts: str, scale: str = "") -> Linear:
            weight, bias = (
                torch.cat([self.weights.pop(f"{layer}.{part}.{kind}") for part in parts])
                for kind in ("weight", "bias")
            )
            factor = self.weights[f"{layer}.{scale}.lambda1"] if scale else torch.ones_like(bias)
            return make(weight * factor[:, None], bias * factor)

        return [
            take(*_ATTENTION),
            take("attention.output.dense", scale="layer_scale1"),
            take("mlp.fc1"),
            take("mlp.fc2", scale="layer_scale2"),
        ]

    def _positions(self, side: int) -> Tensor:
        if side not in self.positions:
            learnt = self.weights["embeddings.position_embeddings"]
            grid = learnt[:, 1:].mT.unflatten(2, (-1, round((learnt.shape[1] - 1) ** 0.5)))
            grid = F.interpolate(grid.float(), (side, side), mode="bicubic").to(learnt.dtype)
            self.positions[side] = torch.cat([learnt[:, :1], grid.flatten(2).mT], dim=1)
        return self.positions[side]

    def _affine(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def _norm(self, name: str, tokens: Tensor) -> Tensor:
        return F.layer_norm(tokens, tokens.shape[-1:], *self._affine(name), self.epsilon)


def _plain(weight: Tensor, bias: Tensor) -> Linear:
    return functools.partial(F.linear, weight=weight, bias=bias)
