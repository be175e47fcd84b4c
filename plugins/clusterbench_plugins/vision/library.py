"""A network that transformers builds, with every one of its weights from the checkpoint."""

import importlib.util
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

import clusterbench

from .checkpoint import Checkpoint
from .families import FAMILIES, architecture

# Counters, index tables and parts of pretraining or captioning: no image embedding reads them.
_UNUSED = ("num_batches_tracked", "position_ids", "position_index", "mask_token", "text_", "logit_")


class LibraryNetwork(nn.Module):
    def __init__(self, checkpoint: Checkpoint, dtype: torch.dtype) -> None:
        import transformers

        super().__init__()
        name = architecture(checkpoint)
        if name == "timm_wrapper" and not importlib.util.find_spec("timm"):
            raise clusterbench.InputError(f"{checkpoint.name} needs timm: pip install timm")
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        has_projection = "visual_projection.weight" in checkpoint.shapes
        loader: Any = transformers.AutoModel
        if name == "clip_vision_model" and has_projection:
            loader = transformers.CLIPVisionModelWithProjection
        self.family = FAMILIES[name]
        self.model, report = loader.from_pretrained(
            checkpoint.folder,
            use_safetensors=True,
            trust_remote_code=False,
            dtype=dtype,
            ignore_mismatched_sizes=True,  # so that they are reported with the rest
            output_loading_info=True,
            **self.family.options,
        )
        # transformers 4 lists the names alone, and 5 adds their shapes.
        misshapen = [key if isinstance(key, str) else key[0] for key in report["mismatched_keys"]]
        _refuse(checkpoint, "lacks weights that the network needs", report["missing_keys"])
        _refuse(checkpoint, "has weights of another shape than config.json implies", misshapen)
        surplus = filter(self._is_further_layer, report["unexpected_keys"])
        _refuse(checkpoint, "has more layers than config.json says", surplus)
        self.model.text_model = None

    def _is_further_layer(self, key: str) -> bool:
        """As opposed to a head for some task, which is left out on purpose."""
        path = key.removeprefix(f"{self.model.base_model_prefix}.")
        return any(
            name and path.startswith(f"{name.removeprefix('vision_model.')}.")
            for name, module in self.model.named_modules()
            if isinstance(module, nn.ModuleList)
        )

    def forward(self, pixels: Tensor) -> Tensor:
        return self.family.embed(self.model, pixels.to(self.model.dtype))


def _refuse(checkpoint: Checkpoint, fault: str, keys: Iterable[str]) -> None:
    if used := sorted(key for key in keys if not any(part in key for part in _UNUSED)):
        more = f" and {len(used) - 3} more" if len(used) > 3 else ""
        raise clusterbench.InputError(f"{checkpoint.name} {fault}: {', '.join(used[:3])}{more}")
