"""What passes between the runner and a worker."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..files.cache import Cache
from ..methods.parts import Part
from ..plugin.journal import Event

OnProgress = Callable[[Event], None]


class Action:
    """Work that is pickled to a worker, and done there."""

    def perform(self, cache: Cache) -> Any:
        """By default nothing: every task begins by checking that its part is there, unchanged."""

    def portable(self) -> "Action":
        """The same, for a machine that does not share our disk."""
        return self


@dataclass(frozen=True)
class Task:
    action: Action
    part: Part | None = None
    reads: tuple[str, ...] = ()  # files of the cache
    timeout: float | None = None


@dataclass(frozen=True)
class Written:
    """What an action returns if its results are files in the worker's cache."""

    files: list[str]


@dataclass(frozen=True)
class Outcome:
    status: str
    value: Any = None
    error: str = ""
    traceback: str = ""
    is_input_error: bool = False
    warnings: list[str] = field(default_factory=list)


OK = Outcome("ok")


class WorkerLost(Exception):
    """The machine went away, through no fault of the step, which can run elsewhere."""


class Slot(Protocol):
    """A place that performs one task at a time."""

    def perform(self, task: Task, on_progress: OnProgress) -> Outcome: ...


class Executor(Protocol):
    def slots(self) -> list[Slot]:
        """The slots that exist now."""

    def close(self) -> None: ...
