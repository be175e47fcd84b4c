import hashlib
import importlib.util
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor
from torch.nn import functional as F

import clusterbench

from ..neural.device import Device, Precision, as_float, pick_device, pick_dtype, to_tensor

_FILES = ["*config.json", "model*.safetensors*"]
_IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
_BATCH = {"cpu": 4}  # a few images stay in the processor's cache; a GPU wants many


@dataclass
class Pretrained(clusterbench.Encoder):
    """Unit-length features of a DINOv2, ViT or ResNet model, by Hugging Face name or folder.

    Only safetensors weights are read, and none of the model's own code is run.
    """

    model: str = "facebook/dinov2-small"
    revision: str = "main"
    size: PositiveInt = 224
    precision: Precision = "auto"
    device: Device = "auto"

    deterministic = True
    upscale = False  # small images are enlarged a batch at a time, rather than in the cache

    @property
    def image_size(self) -> int:
        return self.size

    @property
    def outside_data(self) -> str:
        folder = self._folder()
        if not Path(self.model).expanduser().is_dir():
            return f"{self.model} at revision {folder.name}"
        content = hashlib.sha256()
        for path in sorted(path for pattern in _FILES for path in folder.glob(pattern)):
            with path.open("rb") as file:
                content.update(hashlib.file_digest(file, "sha256").digest())
        return f"{self.model} with sha256 {content.hexdigest()[:16]}"

    def check(self) -> None:
        if not importlib.util.find_spec("transformers"):
            raise clusterbench.InputError('it needs an extra: pip install ".[pretrained]"')
        pick_device(self.device)
        if not any(self._folder().glob("model*.safetensors")):
            raise clusterbench.InputError(f"{self.model} has no safetensors weights")

    def _folder(self) -> Path:
        import huggingface_hub.utils

        if (folder := Path(self.model).expanduser()).is_dir():
            return folder
        huggingface_hub.utils.disable_progress_bars()  # they appear even when nothing is missing
        try:
            return Path(
                huggingface_hub.snapshot_download(
                    self.model, revision=self.revision, allow_patterns=_FILES
                )
            )
        except Exception as error:
            cause = str(error).partition("\n")[0]
            message = f"'{self.model}' is no folder, and Hugging Face did not supply it: {cause}"
            raise clusterbench.InputError(message) from error

    def fit(self, images: np.ndarray, y: None = None) -> Self:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        folder = self._folder()
        self.device_ = pick_device(self.device)
        self.dtype_ = pick_dtype(self.precision, self.device_)
        network = transformers.AutoModel.from_pretrained(
            folder, use_safetensors=True, trust_remote_code=False
        )
        self.network_: Any = network.eval().to(
            self.device_, self.dtype_, memory_format=torch.channels_last
        )
        settings = folder / "preprocessor_config.json"
        scaling = _IMAGENET | (json.loads(settings.read_bytes()) if settings.is_file() else {})
        self.mean_, self.deviation_ = (
            torch.tensor(scaling[name], device=self.device_).view(-1, 1, 1) for name in _IMAGENET
        )
        clusterbench.note(device=self.device_.type, precision=str(self.dtype_))
        return self

    def transform(self, images: np.ndarray) -> np.ndarray:
        features, size = [], _BATCH.get(self.device_.type, 128)
        with torch.inference_mode():
            for number, batch in enumerate(clusterbench.batches(images, size), 1):
                pixels = as_float(to_tensor(clusterbench.resize(batch, self.size), self.device_))
                features.append(self._features(pixels).cpu().numpy())
                clusterbench.report_progress(
                    min(number * size, len(images)), len(images), stage="image"
                )
        return np.concatenate(features)

    def _features(self, pixels: Tensor) -> Tensor:
        is_vit = self.network_.config.model_type == "vit"
        options = {"interpolate_pos_encoding": True} if is_vit else {}
        output = self.network_(((pixels - self.mean_) / self.deviation_).to(self.dtype_), **options)
        states = output.last_hidden_state.float()
        # A transformer's class token, or the mean of a convolutional network's last map.
        return F.normalize(states[:, 0] if states.ndim == 3 else states.mean((2, 3)), dim=1)
