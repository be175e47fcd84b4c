"""Where tensors live, and in what precision they are multiplied."""

import warnings
from typing import Literal

import numpy as np
import torch

import clusterbench

Device = Literal["auto", "cpu", "cuda", "mps"]
Precision = Literal["auto", "float32", "bfloat16"]


def pick_device(name: Device) -> torch.device:
    """`auto` is the first GPU that works, or else the CPU."""
    present = {"cuda": torch.cuda.is_available, "mps": torch.backends.mps.is_available}
    for kind in present:
        if name in ("auto", kind) and present[kind]():  # type: ignore[operator]
            if not (fault := _fault_of(kind)):
                return torch.device(kind)
            cause = f"torch {torch.__version__} cannot compute on this {kind} GPU: {fault}"
            if name == kind:
                raise clusterbench.InputError(f"--device {name}: {cause}")
            warnings.warn(f"Using the CPU, since {cause}", stacklevel=1)
    if name in present:
        raise clusterbench.InputError(
            f"--device {name}: torch {torch.__version__} finds no such GPU"
        )
    return torch.device("cpu")


def _fault_of(kind: str) -> str:
    """torch calls a GPU available even when its build has no kernels for that generation."""
    try:
        ones = torch.ones(2, 2, device=kind)
        (ones @ ones).sum().item()
    except (RuntimeError, AssertionError) as error:
        return str(error).partition("\n")[0] or type(error).__name__
    return ""


def pick_dtype(precision: Precision, device: torch.device) -> torch.dtype:
    """`auto` is bfloat16 where the hardware multiplies it natively; emulation is far slower."""
    if precision == "bfloat16" and device.type == "mps":
        raise clusterbench.InputError(
            "precision=bfloat16 is not supported on MPS: use float32, or --device cpu"
        )
    if precision != "auto":
        return getattr(torch, precision)
    if device.type == "cuda":
        is_native = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        is_native = (
            device.type == "cpu"
            and torch.backends.cpu.get_cpu_capability() == "AVX512"  # heeds ATEN_CPU_CAPABILITY
            and torch.cpu._is_avx512_bf16_supported()
        )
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
