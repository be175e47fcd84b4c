"""The architectures that `pretrained` knows, and where each keeps its image embedding."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

import clusterbench

from .checkpoint import Checkpoint

Colour = tuple[float, ...]
IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
HALVES = (0.5, 0.5, 0.5), (0.5, 0.5, 0.5)
OPENAI = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)


def _pooled(model: Any, pixels: Tensor) -> Tensor:
    return model(pixels).pooler_output.flatten(1)


def _pooled_at_any_size(model: Any, pixels: Tensor) -> Tensor:
    return model(pixels, interpolate_pos_encoding=True).pooler_output


def _class_token(model: Any, pixels: Tensor, **options: Any) -> Tensor:
    return model(pixels, interpolate_pos_encoding=True, **options).last_hidden_state[:, 0]


def _unshuffled_class_token(model: Any, pixels: Tensor) -> Tensor:
    order = torch.arange((pixels.shape[-1] // model.config.patch_size) ** 2, device=pixels.device)
    return _class_token(model, pixels, noise=order.expand(len(pixels), -1))


def _vision_tower(model: Any, pixels: Tensor) -> Tensor:
    pooled = _pooled_at_any_size(getattr(model, "vision_model", model), pixels)
    return model.visual_projection(pooled) if hasattr(model, "visual_projection") else pooled


@dataclass(frozen=True)
class Family:
    embed: Callable[[Any, Tensor], Tensor]
    processor: str  # the kind of image processor, where the checkpoint names none
    scaling: tuple[Colour, Colour] = IMAGENET  # mean and deviation, where it has no processor
    options: dict[str, Any] = field(default_factory=dict)  # for `from_pretrained`


FAMILIES = {
    "dinov2": Family(_pooled, "Bit"),
    "dinov2_with_registers": Family(_pooled, "Bit"),
    "dinov3_vit": Family(_pooled, "DINOv3"),
    "dinov3_convnext": Family(_pooled, "DINOv3"),
    # A classifier's checkpoint has no pooler, and a masked autoencoder hides patches at random.
    "vit": Family(_class_token, "ViT", options={"add_pooling_layer": False}),
    "vit_mae": Family(_unshuffled_class_token, "ViT", options={"mask_ratio": 0.0}),
    "clip": Family(_vision_tower, "CLIP", OPENAI),
    "clip_vision_model": Family(_vision_tower, "CLIP", OPENAI),
    "siglip": Family(_vision_tower, "Siglip", HALVES),
    "siglip_vision_model": Family(_vision_tower, "Siglip", HALVES),
    "swin": Family(_pooled_at_any_size, "ViT"),
    "swinv2": Family(_pooled_at_any_size, "ViT"),
    "convnext": Family(_pooled, "ConvNext"),
    "convnextv2": Family(_pooled, "ConvNext"),
    "resnet": Family(_pooled, "ConvNext"),
    "timm_wrapper": Family(_pooled, "timm"),
}


def architecture(checkpoint: Checkpoint) -> str:
    """Its key in FAMILIES."""
    config = checkpoint.config
    name = "timm_wrapper" if "pretrained_cfg" in config else config.get("model_type")
    if not isinstance(name, str) or name not in FAMILIES:
        raise clusterbench.InputError(
            f"{checkpoint.name} has the architecture {name!r}, whose image embedding is unknown. "
            f"The known ones are {', '.join(FAMILIES)}"
        )
    return name
