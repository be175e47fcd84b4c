"""Asking a worker what a part declares, so that the main process imports no method."""

from dataclasses import dataclass

from ..errors import InputError
from ..files.cache import Cache
from ..methods.description import Description, describe
from ..methods.parts import Part
from .tasks import Action, Executor, Task
from .tracebacks import own_frames


@dataclass(frozen=True)
class Describe(Action):
    part: Part
    budget: str
    device: str

    def perform(self, cache: Cache) -> Description:
        return describe(self.part, self.budget, self.device)


def ask_worker(executor: Executor, budget: str, device: str, part: Part) -> Description:
    task = Task(Describe(part, budget, device), part)
    outcome = executor.slots()[0].perform(task, lambda event: None)
    if outcome.status == "ok":
        return outcome.value
    origin = "" if outcome.is_input_error else f"'{part}' from {part.package}: "
    is_a_bug = not outcome.is_input_error or outcome.error.startswith("cannot load")
    frames = own_frames(outcome.traceback) if is_a_bug else ""
    raise InputError(f"{origin}{outcome.error}\n{frames}".rstrip())
