"""What passes between the runner and a worker."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..methods.parts import Part

OnProgress = Callable[[tuple[str, int, int, float | None]], None]


@dataclass(frozen=True)
class Task:
    action: str  # a function of `actions`
    label: str
    arguments: dict[str, Any]
    part: Part | None = None
    reads: tuple[str, ...] = ()  # cached arrays
    timeout: float | None = None


@dataclass(frozen=True)
class Outcome:
    status: str
    value: Any = None
    error: str = ""
    traceback: str = ""
    is_input_error: bool = False
    warnings: list[str] = field(default_factory=list)


class WorkerLost(Exception):
    """The machine went away, through no fault of the step, which can run elsewhere."""


class Slot(Protocol):
    """A place that performs one task at a time."""

    def perform(self, task: Task, on_progress: OnProgress) -> Outcome: ...


class Executor(Protocol):
    def slots(self) -> list[Slot]:
        """The slots that exist now."""

    def close(self) -> None: ...
