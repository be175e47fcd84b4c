"""A reusable child process that can crash, hang or be killed without harming its parent."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from .tasks import OnProgress, Outcome, Task

_IMPORT_SECONDS = 120  # allowed on top of a step's timeout, for importing its libraries
_IS_POSIX = os.name == "posix"
# By default glibc hands each large tensor back to the system, and a training step then spends up
# to half of its time having the same pages zeroed again.
_KEEP_FREED_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
}


class ChildProcess:
    def __init__(self, cache_root: Path, environment: dict[str, str]) -> None:
        descriptor, name = tempfile.mkstemp(prefix="clusterbench-crash-")
        self._crash_log, self._crash_path = os.fdopen(descriptor, "rb"), name
        self._timed_out = False
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.child", str(cache_root), name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={
                **os.environ,
                **_KEEP_FREED_MEMORY,
                **environment,
                "PYTHONPATH": os.pathsep.join(_import_path()),
            },
            process_group=0 if _IS_POSIX else None,
        )
        # The guard's input ends when we do, even by kill -9. It then ends the whole group,
        # which a thread in the child could not do while compiled code held the GIL.
        self._guard = self._process
        if _IS_POSIX:
            self._guard = subprocess.Popen(
                ["/bin/sh", "-c", "read _; kill -9 0"],
                stdin=subprocess.PIPE,
                process_group=self._process.pid,
            )
        threading.Thread(target=self._take_descendants_along, daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def perform(self, task: Task, on_progress: OnProgress) -> Outcome:
        assert self._process.stdin and self._process.stdout
        timer = self._start_timer(task.timeout and task.timeout + _IMPORT_SECONDS)
        try:
            pickle.dump(task, self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()
            while not isinstance(message := pickle.load(self._process.stdout), Outcome):
                if message == "started":
                    timer.cancel()
                    timer = self._start_timer(task.timeout)
                else:
                    on_progress(message)
            timer.cancel()
            if timer.is_alive():
                timer.join()  # it may have fired, and must not be left to kill the next task
            return self._cause_of_death(task) if self._timed_out else message
        except (EOFError, OSError, pickle.UnpicklingError):  # a closed pipe is EINVAL on Windows
            return self._cause_of_death(task)
        finally:
            timer.cancel()

    def close(self) -> None:
        self.kill()
        if not _IS_POSIX:  # there the child could not remove a file that was open
            self._crash_log.close()
        with contextlib.suppress(OSError):
            os.unlink(self._crash_path)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self._end_group()

    def _end_group(self) -> None:
        with contextlib.suppress(OSError):
            self._guard.stdin.close()  # type: ignore[union-attr]
        self._guard.wait()

    def _take_descendants_along(self) -> None:
        self._process.wait()
        self._end_group()

    def _start_timer(self, seconds: float | None) -> threading.Timer:
        timer = threading.Timer(seconds or 0, self._time_out)
        timer.daemon = True
        if seconds:
            timer.start()
        return timer

    def _time_out(self) -> None:
        self._timed_out = True
        if _IS_POSIX:
            self._process.send_signal(signal.SIGUSR1)  # writes where it is stuck
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(0.1)
        self.kill()

    def _cause_of_death(self, task: Task) -> Outcome:
        code = self._process.wait()
        stack = self._crash_log.read().decode(errors="replace")
        if self._timed_out:
            return Outcome("timeout", error=f"timed out after {task.timeout:g} s", traceback=stack)
        if code >= 0:
            return Outcome("failed", error=f"the worker exited with status {code}", traceback=stack)
        name = signal.Signals(-code).name
        reason = "probably out of memory" if name == "SIGKILL" else signal.strsignal(-code)
        return Outcome(
            "failed", error=f"the worker was killed by {name} ({reason})", traceback=stack
        )


def _import_path() -> list[str]:
    return [os.path.abspath(entry) for entry in sys.path]


class LocalSlot:
    """Starts children as they are needed, and again after a crash."""

    def __init__(self, cache_root: Path, threads: int, gpu: str | None = None) -> None:
        self.cache_root = cache_root
        libraries = ("OMP", "OPENBLAS", "MKL")
        self._environment = {f"{library}_NUM_THREADS": str(threads) for library in libraries}
        self._environment["VECLIB_MAXIMUM_THREADS"] = str(threads)
        if gpu is not None:
            self._environment["CUDA_VISIBLE_DEVICES"] = gpu
        self._children: dict[bool, ChildProcess] = {}
        self._lock = threading.Lock()
        self._is_closed = False

    def perform(self, task: Task, on_progress: OnProgress) -> Outcome:
        # FAISS and torch each bring an OpenMP runtime, and on macOS the two crash together.
        uses_faiss = task.part is not None and "faiss" in task.part.code.libraries
        with self._lock:
            if self._is_closed:
                return Outcome("failed", error="the command was stopped")
            if uses_faiss not in self._children or not self._children[uses_faiss].is_alive:
                if uses_faiss in self._children:
                    self._children[uses_faiss].close()
                self._children[uses_faiss] = ChildProcess(self.cache_root, self._environment)
        return self._children[uses_faiss].perform(task, on_progress)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for child in self._children.values():
                child.close()
