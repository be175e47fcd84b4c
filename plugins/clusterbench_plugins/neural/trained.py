"""The settings and habits that every trained method shares."""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

import clusterbench

from .device import Device, Precision, as_float, autocast, pick_device, pick_dtype, to_tensor
from .training import Optimizer, Schedule

QUICK = {"effort": 0.25}
_USUAL_COUNT = 50_000


@dataclass
class Trained:
    """Training ends after `epochs` or `steps`, whichever comes first.

    With neither, it takes `effort` times the method's usual steps. Sets of under 50,000 images
    get fewer, by the square root of their share: a hundredth of the images, a tenth of the
    steps, down to the method's fewest.
    """

    epochs: PositiveInt | None = None
    steps: PositiveInt | None = None
    effort: PositiveFloat = 1.0
    batch_size: PositiveInt = 256
    optimizer: Optimizer = "adam"
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.0
    precision: Precision = "auto"
    device: Device = "auto"
    random_state: int | None = None

    usual_steps: ClassVar[int] = 3000
    fewest_steps: ClassVar[int] = 100
    budgets: ClassVar[dict[str, dict[str, Any]]] = {"quick": QUICK}

    def check(self) -> None:
        pick_dtype(self.precision, pick_device(self.device))

    def schedule(self, count: int) -> Schedule:
        scaled = self.usual_steps * math.sqrt(min(1, count / _USUAL_COUNT))
        usual = self.effort * max(scaled, self.fewest_steps)
        limits = [self.steps, self.epochs and self.epochs * max(1, count // self.batch_size)]
        steps = min(filter(None, limits), default=math.ceil(usual))
        return Schedule(
            steps, self.batch_size, self.learning_rate, self.optimizer, self.weight_decay
        )

    @contextlib.contextmanager
    def fitting(self) -> Iterator[None]:
        """Chooses the device, and seeds torch without disturbing the caller's generator."""
        self.device_ = pick_device(self.device)
        self.dtype_ = pick_dtype(self.precision, self.device_)
        clusterbench.note(device=self.device_.type, precision=str(self.dtype_))
        seed = np.random.randint(2**31) if self.random_state is None else self.random_state
        gpus = [self.device_] if self.device_.type == "cuda" else []
        repeatable = torch.backends.cudnn.flags(enabled=True, deterministic=True)
        with torch.random.fork_rng(gpus), repeatable if gpus else contextlib.nullcontext():
            torch.manual_seed(seed)
            yield

    def apply(
        self, function: Callable[[Tensor], Tensor], data: np.ndarray, batch_size: int = 256
    ) -> np.ndarray:
        """`function` of each batch of images or features, without gradients."""
        result, start = np.empty(0), 0
        with torch.no_grad(), autocast(self.device_, self.dtype_):
            for batch in clusterbench.batches(data, batch_size):
                values = function(as_float(to_tensor(batch, self.device_))).float().cpu().numpy()
                if not start:
                    result = np.empty((len(data), *values.shape[1:]), np.float32)
                result[start : start + len(batch)] = values
                start += len(batch)
        return result


def sample(data: np.ndarray, count: int) -> np.ndarray:
    """At most `count` random rows, read a batch at a time so that memory stays bounded."""
    if len(data) <= count:
        return data
    is_chosen = torch.randperm(len(data)).numpy() < count
    masks = clusterbench.batches(is_chosen, 1024)
    return np.concatenate(
        [rows[mask] for rows, mask in zip(clusterbench.batches(data, 1024), masks)]
    )
