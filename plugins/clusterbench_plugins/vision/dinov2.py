"""DINOv2's class token (Oquab et al. 2023), equal to transformers' but for rounding.

The default model is written out here because importing transformers takes seconds, and because the
last layer need not compute the patches.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from .checkpoint import Checkpoint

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
    def __init__(self, checkpoint: Checkpoint, device: torch.device, dtype: torch.dtype) -> None:
        from safetensors.torch import load_file

        self.weights = {
            name: weight.to(device, dtype)
            for file in checkpoint.weight_files
            for name, weight in load_file(file).items()
        }
        self.depth = checkpoint.config["num_hidden_layers"]
        self.heads = checkpoint.config["num_attention_heads"]
        self.epsilon = checkpoint.config["layer_norm_eps"]
        self.positions: dict[int, Tensor] = {}

    def __call__(self, pixels: Tensor) -> Tensor:
        weight, bias = self._affine(_STEM)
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
        normed = self._norm(f"{layer}.norm1", tokens)
        query, key, value = (
            self._linear(f"{layer}.{part}", source).unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part, source in zip(_ATTENTION, (normed[:, :wanted], normed, normed))
        )
        mixed = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        change = self._linear(f"{layer}.attention.output.dense", mixed)
        tokens = tokens[:, :wanted].addcmul_(change, self.weights[f"{layer}.layer_scale1.lambda1"])
        hidden = self._linear(f"{layer}.mlp.fc1", self._norm(f"{layer}.norm2", tokens))
        change = self._linear(f"{layer}.mlp.fc2", F.gelu(hidden, out=hidden))  # type: ignore[call-arg]
        return tokens.addcmul_(change, self.weights[f"{layer}.layer_scale2.lambda1"])

    def _positions(self, side: int) -> Tensor:
        if side not in self.positions:
            learnt = self.weights["embeddings.position_embeddings"]
            grid = learnt[:, 1:].mT.unflatten(2, (-1, round((learnt.shape[1] - 1) ** 0.5)))
            grid = F.interpolate(grid.float(), (side, side), mode="bicubic").to(learnt.dtype)
            self.positions[side] = torch.cat([learnt[:, :1], grid.flatten(2).mT], dim=1)
        return self.positions[side]

    def _affine(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def _linear(self, name: str, tokens: Tensor) -> Tensor:
        return F.linear(tokens, *self._affine(name))

    def _norm(self, name: str, tokens: Tensor) -> Tensor:
        return F.layer_norm(tokens, tokens.shape[-1:], *self._affine(name), self.epsilon)
