"""Where tensors live, and in what precision they are multiplied."""

import warnings
from typing import Literal

import numpy as np
import torch

import clusterbench

Device = Literal["auto", "cpu", "cuda", "mps"]
Precision = Literal["auto", "float32", "bfloat16"]


def pick_device(name: Device) -> torch.device:
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if name == "auto":
        return torch.device(next(kind for kind in present if present[kind]))
    if not present[name]:
        raise clusterbench.InputError(
            f"--device {name}: torch {torch.__version__} finds no such GPU"
        )
    return torch.device(name)


def pick_dtype(precision: Precision, device: torch.device) -> torch.dtype:
    """`auto` is bfloat16 where the hardware multiplies it natively; emulation is far slower."""
    if precision != "auto":
        return getattr(torch, precision)
    if device.type == "cuda":
        is_native = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        is_native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_native else torch.float32


def autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    # CUDA graphs cannot capture autocast's cache of weights.
    kind = "cuda" if device.type == "cuda" else "cpu"
    return torch.autocast(kind, torch.bfloat16, enabled=dtype != torch.float32, cache_enabled=False)


def to_tensor(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """Shares the array's memory on the CPU, so the result must not be written to."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        return torch.from_numpy(np.ascontiguousarray(array)).to(device)


def as_float(batch: torch.Tensor) -> torch.Tensor:
    """uint8 (n, height, width, channels) becomes (n, channels, height, width) in 0..1."""
    return batch.permute(0, 3, 1, 2).float().mul_(1 / 255) if batch.dtype == torch.uint8 else batch
