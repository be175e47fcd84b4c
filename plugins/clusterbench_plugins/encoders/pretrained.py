import contextlib
import importlib.util
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor
from torch.nn import functional as F

import clusterbench

from ..neural.device import Device, Precision, pick_device, pick_dtype
from ..vision.checkpoint import Checkpoint
from ..vision.dinov2 import Dinov2, is_plain_dinov2
from ..vision.int8 import has_int8
from ..vision.library import LibraryNetwork
from ..vision.preprocessing import Preprocessing, own_preprocessing

# Pixels in a batch: a few images stay in the processor's cache, and a GPU wants many.
_CPU_BATCH, _GPU_BATCH = 4 * 224**2, 128 * 224**2


@dataclass
class Pretrained(clusterbench.Encoder):
    """A vision model's own image embedding, at unit length, by Hugging Face name or folder.

    It knows DINOv2 and v3, ViT, MAE, CLIP, SigLIP, Swin, ConvNeXt and ResNet, and timm's models
    where timm is installed. Any other architecture is refused, as are weights that do not fit.
    Only safetensors weights are read, and none of the model's own code is run.

    By default the images are prepared as the model's own processor would. `size` is another side
    for the network. `crop=false` stretches the whole image, and `crop=true` takes its centre.
    `photo_size` saves time: it is the side for images at least that large. Smaller ones are still
    enlarged to `size`, since they lose far more without it. `precision=reduced` saves more: where
    `auto` would be float32, DINOv2 multiplies 8-bit integers if the processor is an x86.
    """

    model: str = "facebook/dinov2-small"
    revision: str = "main"
    size: PositiveInt | None = None
    photo_size: PositiveInt | None = None
    crop: bool | None = None
    precision: Literal[Precision, "reduced"] = "auto"
    device: Device = "auto"

    deterministic = True
    per_image = True
    upscale = False  # small images are enlarged a batch at a time, rather than in the cache

    @property
    def image_size(self) -> int:
        return self._preprocessing(self.photo_size).resized

    @property
    def framing(self) -> str:
        return "crop" if self._preprocessing().keeps_shape else "stretch"

    @property
    def outside_data(self) -> str:
        return self._checkpoint().identity()

    def pinned(self) -> dict[str, Any]:
        return {"revision": commit} if (commit := self._checkpoint().commit) else {}

    def check(self) -> None:
        if not importlib.util.find_spec("transformers"):
            raise clusterbench.InputError('it needs an extra: pip install ".[pretrained]"')
        with self._refusing("cannot be read"):
            self._dtype(pick_device(self.device))
            sides = {self._preprocessing(side).side for side in (None, self.photo_size)}
        network = self._load(torch.device("cpu"), torch.float32)
        for side in sides:
            with self._refusing(f"does not run on colour images of {side} px"):
                network(torch.zeros(1, 3, side, side))

    def fit(self, images: np.ndarray, y: None = None) -> Self:
        self.identity_ = self.outside_data
        self.__dict__.pop("_network", None)
        device, dtype, _ = self._network
        clusterbench.note(device=device.type, precision=str(dtype))
        return self

    def transform(self, images: np.ndarray) -> np.ndarray:
        device, _, network = self._network
        is_photo = min(images.shape[1:3]) >= self.image_size
        prepare = self._preprocessing(self.photo_size if is_photo else None)
        size = max(1, (_CPU_BATCH if device.type == "cpu" else _GPU_BATCH) // prepare.side**2)
        features, done = [], 0
        with torch.inference_mode():
            for batch in clusterbench.batches(images, min(size, 256)):
                embeddings = network(prepare(batch, device))
                features.append(F.normalize(embeddings.float()).cpu().numpy())
                done += len(batch)
                clusterbench.report_progress(done, len(images), stage="image")
        return np.concatenate(features)

    def __getstate__(self) -> dict[str, Any]:
        """A saved encoder names its weights rather than holding them."""
        return {
            key: value for key, value in self.__dict__.items() if key not in ("_found", "_network")
        }

    @cached_property
    def _network(self) -> tuple[torch.device, torch.dtype, Callable[[Tensor], Tensor]]:
        if self.outside_data != self.identity_:
            raise clusterbench.InputError(f"the fitted weights, {self.identity_}, have changed")
        device = pick_device(self.device)
        dtype = self._dtype(device)
        return device, dtype, self._load(device, dtype)

    def _dtype(self, device: torch.device) -> torch.dtype:
        if self.precision != "reduced":
            return pick_dtype(self.precision, device)
        dtype = pick_dtype("auto", device)
        gains = dtype == torch.float32 and has_int8(device) and is_plain_dinov2(self._checkpoint())
        return torch.int8 if gains else dtype

    def _checkpoint(self) -> Checkpoint:
        """A branch is resolved once, so that it cannot move between the key and the work."""
        asked = self.model, self.revision
        commits, found = (self.__dict__.setdefault(name, {}) for name in ("_commits", "_found"))
        if asked not in found:
            found[asked] = Checkpoint.find(self.model, commits.get(asked, self.revision))
            commits[asked] = found[asked].commit
        return found[asked]

    def _preprocessing(self, side: int | None = None) -> Preprocessing:
        return own_preprocessing(self._checkpoint()).at(side or self.size, self.crop)

    def _load(self, device: torch.device, dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
        checkpoint = self._checkpoint()
        with self._refusing("did not load"):
            if is_plain_dinov2(checkpoint):
                return Dinov2(checkpoint, device, dtype)
            network = LibraryNetwork(checkpoint, dtype).eval().requires_grad_(False)
            return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @contextlib.contextmanager
    def _refusing(self, fault: str) -> Iterator[None]:
        try:
            yield
        except clusterbench.InputError:
            raise
        except Exception as error:  # the libraries raise many kinds for a checkpoint's faults
            cause = str(error).strip().partition("\n")[0]
            raise clusterbench.InputError(f"{self.model} {fault}: {cause}") from error
