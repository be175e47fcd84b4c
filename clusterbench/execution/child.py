"""A worker's main loop: tasks arrive on standard input, and messages leave on standard output."""

import contextlib
import faulthandler
import os
import pickle
import signal
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..errors import InputError, Skip, summarise
from ..files.cache import Cache
from ..methods import building
from ..methods.code import drop_doubtful_bytecode, files_of, is_same_here
from ..methods.packages import see_current_folder
from ..methods.parts import Part
from ..plugin.journal import Journal, recording
from .tasks import Outcome, Task

_PROGRESS_SECONDS = 0.1
_checked: set[str] = set()  # a module is imported only once, too


def serve(cache: Cache, crash_log: str) -> None:
    tasks, messages = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # a plugin's print() must not land among the messages
    sys.stdout = sys.stderr
    sys.breakpointhook = _refuse_breakpoint
    log = os.open(crash_log, os.O_WRONLY)
    with contextlib.suppress(OSError):
        os.unlink(crash_log)
    faulthandler.enable(log)
    if hasattr(signal, "SIGUSR1"):
        faulthandler.register(signal.SIGUSR1, log)
    see_current_folder()

    def send(message: Any) -> None:
        messages.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
        messages.flush()

    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            send(perform(pickle.load(tasks), cache, send))


def perform(task: Task, cache: Cache, send: Callable[[Any], None]) -> Outcome:
    log = Journal(on_progress=_paced(send))
    try:
        if task.part:
            _require_planned_code(task.part)
            building.load(task.part)
        send("started")
        with recording(log):
            return Outcome("ok", task.action.perform(cache))
    except Skip as reason:
        return Outcome("skipped", error=str(reason))
    except BaseException as error:
        return Outcome(
            "failed",
            error=summarise(error),
            traceback=traceback.format_exc(),
            is_input_error=isinstance(error, InputError),
            warnings=log.warning_texts(),
        )


def _require_planned_code(part: Part) -> None:
    if part.code.digest in _checked:
        return
    plugin = f"the plugin '{part.stage.name}' ({part.package})"
    if missing := [name for name, file in files_of(part.code).items() if not file]:
        raise InputError(f"{plugin} is missing: there is no module {missing[0]}")
    if not is_same_here(part.code):
        raise InputError(f"{plugin} is another version than the one this command started with")
    drop_doubtful_bytecode(part.code)
    _checked.add(part.code.digest)


def _refuse_breakpoint(*arguments: Any, **options: Any) -> None:
    raise RuntimeError("breakpoint() works only under --debug")


def _paced(send: Callable[[Any], None]) -> Callable[[Any], None]:
    last = 0.0

    def send_now_and_then(event: Any) -> None:
        nonlocal last
        if time.monotonic() - last > _PROGRESS_SECONDS or event[1] == event[2]:
            last = time.monotonic()
            send(event)

    return send_now_and_then


if __name__ == "__main__":
    serve(Cache(Path(sys.argv[1])), sys.argv[2])
