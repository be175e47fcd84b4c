"""A slot in this very process, for debuggers, and for work that runs no one else's code."""

import sys
from collections.abc import Iterable
from pathlib import Path

import psutil

from ..errors import InputError, Skip
from ..files.cache import Cache
from ..methods.building import load
from ..methods.code import Code, drop_doubtful_bytecode, files_of
from ..plugin.journal import Journal, recording
from .tasks import OnProgress, Outcome, Slot, Task

_imported: dict[str, str] = {}  # the hash that each module had when we last made sure of it


class InlineExecutor:
    """Errors are not caught, so that a debugger stops where they happen."""

    def __init__(self, cache: Cache) -> None:
        self.cache = cache

    def slots(self) -> list[Slot]:
        return [self]

    def perform(self, task: Task, on_progress: OnProgress) -> Outcome:
        try:
            if task.part:
                _forget_edited(task.part.code)
                load(task.part)
            with recording(Journal(on_progress=on_progress)):
                return Outcome("ok", task.action.perform(self.cache))
        except Skip as reason:
            return Outcome("skipped", error=str(reason))
        except InputError as error:
            if error.__cause__ and not isinstance(error.__cause__, OSError | ValueError):
                raise error.__cause__ from None  # the plugin's own error, on being imported
            return Outcome("failed", error=str(error), is_input_error=True)

    def close(self) -> None:
        """Nothing to put away."""


def _forget_edited(code: Code) -> None:
    """A notebook may hold modules as they were before an edit, but the key names the new code."""
    unsure = {name: known for name, known in code.modules if _imported.get(name) != known}
    if not unsure:
        return
    started, files = psutil.Process().create_time(), files_of(code)
    edited = [n for n in unsure if n in _imported or ((f := files[n]) and _changed_at(f) > started)]
    if any(name in sys.modules for name in edited):
        _forget(name for name, _ in code.modules)
    drop_doubtful_bytecode(code)
    _imported.update(unsure)


def _changed_at(file: Path) -> float:
    return max(file.stat().st_mtime, file.stat().st_ctime)


def _forget(modules: Iterable[str]) -> None:
    for name in modules:
        sys.modules.pop(name, None)
