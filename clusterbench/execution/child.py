"""A worker's main loop: tasks arrive on standard input, and messages leave on standard output."""

import contextlib
import faulthandler
import functools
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
from ..methods import parts
from ..methods.code import inspect_source, see_current_folder
from ..plugin.journal import Journal, recording
from . import actions
from .tasks import Outcome, Task

_PROGRESS_SECONDS = 0.1
_inspect_once = functools.cache(inspect_source)  # a module is imported once, too


def serve(cache: Cache, crash_log: str) -> None:
    tasks, messages = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # a plugin's print() must not land among the messages
    sys.stdout = sys.stderr
    log = os.open(crash_log, os.O_WRONLY)
    with contextlib.suppress(OSError):
        os.unlink(crash_log)
    faulthandler.enable(log)
    if hasattr(signal, "SIGUSR1"):
        faulthandler.register(signal.SIGUSR1, log)
    see_current_folder()

    def send(message: Any) -> None:
        messages.write(pickle.dumps(message))
        messages.flush()

    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            send(perform(pickle.load(tasks), cache, send))


def perform(task: Task, cache: Cache, send: Callable[[Any], None]) -> Outcome:
    log = Journal(on_progress=_paced(send))
    try:
        if task.part:
            _require_planned_source(task.part)
            parts.load(task.part)
        send("started")
        with recording(log):
            value = getattr(actions, task.action)(cache, **task.arguments)
        return Outcome("ok", value)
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


def _require_planned_source(part: parts.Part) -> None:
    if isinstance(part.target, str):
        try:
            found = _inspect_once(part.target.partition(":")[0])
        except ImportError:
            raise InputError(
                f"the plugin '{part.stage.name}' ({part.package}) is missing"
            ) from None
        if found.digest != part.source.digest:
            raise InputError(
                f"the plugin '{part.stage.name}' ({part.package}) is another version than the one "
                "this command started with"
            )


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
