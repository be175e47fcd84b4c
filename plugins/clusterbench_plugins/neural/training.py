"""The one training loop."""

import io
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor, nn

import clusterbench

from .device import autocast

Optimizer = Literal["adam", "sgd"]
Loss = Callable[[Tensor], Tensor]
_WARM_UP, _COOL_DOWN = 0.05, 0.4  # shares of a stage in which the learning rate rises and falls
_STEPS_BEFORE_CAPTURE = 3


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch_size: int
    learning_rate: float
    optimizer: Optimizer = "adam"
    weight_decay: float = 0.0
    anneal: bool = True

    def rate(self, step: int) -> float:
        if not self.anneal:
            return self.learning_rate
        rising, falling = (step + 1) / _WARM_UP, (self.steps - step) / _COOL_DOWN
        return self.learning_rate * min(rising / self.steps, 1, falling / self.steps)


class Trainer:
    """Trains `model` in one or more stages, and carries on from a checkpoint if there is one.

    A resumed training ends exactly as an undisturbed one, provided that whatever passes from one
    stage to the next is a parameter or buffer of `model`, or can be derived from those.
    """

    def __init__(self, model: nn.Module, dtype: torch.dtype) -> None:
        self.model, self.dtype = model, dtype
        self.device = next(model.parameters()).device
        self.losses: list[float] = []
        self._seed = int(torch.randint(2**31, ()))
        self._stage = 0
        self._saved: dict[str, Any] = {"stage": 0}
        if content := clusterbench.load_checkpoint():
            self._saved = torch.load(io.BytesIO(content), "cpu", weights_only=True)

    def train(
        self,
        loss: Loss | Sequence[Loss],
        count: int,
        schedule: Schedule,
        parameters: Iterable[nn.Parameter] | None = None,
        stage: str = "epoch",
        should_stop: Callable[[], bool] = lambda: False,
    ) -> None:
        """Minimise `loss(indices)` over batches of the `count` samples.

        Several losses are the phases of a step, each with its own update. The first is reported.
        A loss must not read a tensor's value in Python, since CUDA replays it as a graph.
        `should_stop` is asked before each epoch, and may prepare that epoch's targets.
        """
        self._stage += 1
        optimizer = self._optimizer(parameters or self.model.parameters(), schedule)
        batch_size = min(schedule.batch_size, count)
        per_epoch = count // batch_size
        epochs = math.ceil(schedule.steps / per_epoch)
        first_epoch = self._resume(optimizer, epochs)
        step = self._step_function([loss] if callable(loss) else loss, optimizer)
        for epoch in range(first_epoch, epochs):
            self._reseed(epoch)
            if should_stop():
                break
            self.model.train()
            numbers = range(epoch * per_epoch, min(schedule.steps, (epoch + 1) * per_epoch))
            order = torch.randperm(count, device=self.device)
            total = torch.zeros((), device=self.device)
            for number, indices in zip(numbers, order.split(batch_size)):
                _set_rate(optimizer, schedule.rate(number))
                total += step(indices)
            self.model.eval()
            self.losses.append(total.item() / len(numbers))
            if not math.isfinite(self.losses[-1]):
                raise FloatingPointError("the loss is no longer finite: lower learning_rate")
            clusterbench.report_progress(epoch + 1, epochs, self.losses[-1], stage)
            if clusterbench.checkpoint_due():
                self._save(optimizer, epoch + 1)
        self.model.eval().zero_grad()
        self._reseed(-1)

    @property
    def is_catching_up(self) -> bool:
        """Whether the checkpoint is from a later stage than the one that has just ended."""
        return self._stage < self._saved["stage"]

    def _reseed(self, epoch: int) -> None:
        # Each epoch's randomness follows from its number, so checkpoints need no generator state.
        torch.manual_seed(hash((self._seed, self._stage, epoch)) % 2**32)

    def _optimizer(self, parameters: Iterable[nn.Parameter], schedule: Schedule) -> Any:
        is_cuda = self.device.type == "cuda"
        rate = schedule.learning_rate
        options: dict[str, Any] = {
            "lr": torch.tensor(rate, device=self.device) if is_cuda else rate,
            "weight_decay": schedule.weight_decay,
            "fused": self.device.type != "mps",
        }
        if schedule.optimizer == "sgd":
            return torch.optim.SGD(parameters, momentum=0.9, **options)
        return torch.optim.AdamW(parameters, capturable=is_cuda, **options)

    def _step_function(self, phases: Sequence[Loss], optimizer: Any) -> Loss:
        def update(loss: Loss, indices: Tensor) -> Tensor:
            optimizer.zero_grad()
            with autocast(self.device, self.dtype):
                value = loss(indices)
            value.backward()
            optimizer.step()
            return value.detach()

        def step(indices: Tensor) -> Tensor:
            values = [update(loss, indices) for loss in phases]
            return values[0]

        return _GraphedStep(step) if self.device.type == "cuda" else step

    def _resume(self, optimizer: Any, epochs: int) -> int:
        """The first epoch of this stage that is still to be done."""
        if self._stage > self._saved["stage"]:
            return 0
        self.model.load_state_dict(self._saved["model"])
        if self.is_catching_up:
            return epochs
        groups = optimizer.state_dict()["param_groups"]  # whose learning rate is on the device
        optimizer.load_state_dict({"state": self._saved["optimizer"], "param_groups": groups})
        return int(self._saved["epoch"])

    def _save(self, optimizer: Any, epoch: int) -> None:
        stream = io.BytesIO()
        state = {"model": self.model.state_dict(), "optimizer": optimizer.state_dict()["state"]}
        torch.save({**state, "stage": self._stage, "epoch": epoch}, stream)
        clusterbench.save_checkpoint(stream.getvalue())


def _set_rate(optimizer: Any, rate: float) -> None:
    group = optimizer.param_groups[0]
    if isinstance(group["lr"], Tensor):
        group["lr"].fill_(rate)
    else:
        group["lr"] = rate


class _GraphedStep:
    """Small networks spend their time launching kernels, so a step is replayed as one graph."""

    def __init__(self, step: Callable[[Tensor], Tensor]) -> None:
        self.step = step
        self.calls = 0
        self.stream = torch.cuda.Stream()
        self.graph = torch.cuda.CUDAGraph()

    def __call__(self, indices: Tensor) -> Tensor:
        self.calls += 1
        if self.calls <= _STEPS_BEFORE_CAPTURE:
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                value = self.step(indices)
            torch.cuda.current_stream().wait_stream(self.stream)
            return value
        if self.calls == _STEPS_BEFORE_CAPTURE + 1:
            self.indices = indices.clone()
            with torch.cuda.graph(self.graph, stream=self.stream):
                self.value = self.step(self.indices)
        self.indices.copy_(indices)
        self.graph.replay()
        return self.value
