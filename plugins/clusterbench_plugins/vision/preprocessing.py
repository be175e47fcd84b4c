"""What a model's own image processor does, read from its settings.

transformers' processors are not called: some need torchvision, and all are slow to import.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor

import clusterbench

from ..neural.device import to_tensor
from .checkpoint import Checkpoint
from .families import FAMILIES, HALVES, IMAGENET, OPENAI, Colour, architecture

_BILINEAR, _BICUBIC = Image.Resampling.BILINEAR, Image.Resampling.BICUBIC
# What each kind of processor assumes where its file is silent: filter, mean and deviation, side.
_ASSUMED = {
    "Bit": (_BICUBIC, OPENAI, 224),
    "CLIP": (_BICUBIC, OPENAI, 224),
    "ConvNext": (_BICUBIC, HALVES, 384),
    "DINOv3": (_BILINEAR, IMAGENET, 224),
    "Siglip": (_BICUBIC, HALVES, 224),
    "ViT": (_BILINEAR, HALVES, 224),
}


@dataclass(frozen=True)
class Preprocessing:
    """Resize to `resized`, keep the middle `side` pixels, and standardise."""

    side: int
    resized: int
    keeps_shape: bool  # `resized` is then the short side's length; otherwise both sides'
    resample: Image.Resampling
    mean: Colour  # of values in 0..255
    deviation: Colour
    rounding: Callable[[float], int] = math.floor  # of a margin that is no whole number of pixels

    def at(self, side: int | None, crop: bool | None) -> Self:
        """The same at another side, or with another framing. None changes nothing."""
        side = side or self.side
        if crop is False:
            return replace(self, side=side, resized=side, keeps_shape=False)
        resized = round(self.resized * side / self.side)
        return replace(self, side=side, resized=resized, keeps_shape=crop or self.keeps_shape)

    def __call__(self, images: np.ndarray, device: torch.device) -> Tensor:
        """uint8 (n, height, width, 1 or 3) becomes float32 (n, 3, side, side)."""
        framed = np.stack([self._frame(image) for image in images])
        pixels = to_tensor(framed, device).permute(0, 3, 1, 2).float()
        mean, deviation = (
            pixels.new_tensor(values).view(-1, 1, 1) for values in (self.mean, self.deviation)
        )
        return (pixels - mean) / deviation

    def _frame(self, image: np.ndarray) -> np.ndarray:
        picture = Image.fromarray(image[..., 0] if image.shape[2] == 1 else image).convert("RGB")
        shape = picture.size if self.keeps_shape else (1, 1)
        width, height = (self.resized * length // min(shape) for length in shape)
        left, top = (self.rounding((length - self.side) / 2) for length in (width, height))
        picture = picture.resize((width, height), self.resample)
        return np.asarray(picture.crop((left, top, left + self.side, top + self.side)))


def own_preprocessing(checkpoint: Checkpoint) -> Preprocessing:
    family = FAMILIES[architecture(checkpoint)]
    if family.processor == "timm":
        return _of_timm(checkpoint.config["pretrained_cfg"])
    settings = checkpoint.settings("processor_config.json").get("image_processor")
    if settings := settings or checkpoint.settings("preprocessor_config.json"):
        return _of_processor(settings, family.processor)
    side = _side(checkpoint.config.get("vision_config", checkpoint.config).get("image_size", 224))
    if family.processor == "Bit":
        side = min(side, 224)  # DINOv2's configuration names its largest side, not its usual one
    return Preprocessing(side, side, False, _BICUBIC, *_in_bytes(*family.scaling))


def _of_processor(settings: dict[str, Any], usual_kind: str) -> Preprocessing:
    settings = {name: value for name, value in settings.items() if value is not None}
    named = settings.get("image_processor_type", settings.get("feature_extractor_type", ""))
    kind = next((kind for kind in _ASSUMED if named.startswith(kind)), usual_kind)
    resample, (mean, deviation), usual_side = _ASSUMED[kind]
    crops = kind in ("Bit", "CLIP")

    size = settings.get("size", usual_side)
    side = resized = _side(size)
    keeps_shape = "shortest_edge" in size if isinstance(size, dict) else crops
    if kind == "ConvNext" and (keeps_shape := side < 384):
        resized = int(side / settings.get("crop_pct", 0.875))
    if settings.get("do_center_crop", crops):
        side = _side(settings.get("crop_size", usual_side))

    mean, deviation = settings.get("image_mean", mean), settings.get("image_std", deviation)
    if not settings.get("do_normalize", True):
        mean, deviation = 0, 1  # type: ignore[assignment]
    scale = settings.get("rescale_factor", 1 / 255) if settings.get("do_rescale", True) else 1
    resample = Image.Resampling(settings.get("resample", resample))
    return Preprocessing(side, resized, keeps_shape, resample, *_in_bytes(mean, deviation, scale))


def _of_timm(settings: dict[str, Any]) -> Preprocessing:
    side = _side(settings.get("input_size", [3, 224, 224])[1:])
    mode = settings.get("crop_mode", "center")
    if mode not in ("center", "squash"):
        raise clusterbench.InputError(f"timm's crop mode {mode!r} is not supported")
    return Preprocessing(
        side,
        int(side / settings.get("crop_pct", 0.875)),
        mode == "center",
        Image.Resampling[settings.get("interpolation", "bicubic").upper()],
        *_in_bytes(settings.get("mean", IMAGENET[0]), settings.get("std", IMAGENET[1])),
        rounding=round,
    )


def _side(size: int | list[int] | dict[str, int | None]) -> int:
    lengths = set(filter(None, size.values()) if isinstance(size, dict) else np.ravel(size))
    if len(lengths) != 1:
        raise clusterbench.InputError(f"the model's input size is {size}; it must be a square")
    return int(lengths.pop())


def _in_bytes(mean: Any, deviation: Any, scale: float = 1 / 255) -> tuple[Colour, Colour]:
    return tuple(np.ravel(mean) / scale), tuple(np.ravel(deviation) / scale)
