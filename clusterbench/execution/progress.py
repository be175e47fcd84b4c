"""Progress: bars on a terminal, plain lines in a log."""

import datetime
import sys
import threading
import time
from typing import Any

from ..files.text import printable
from .tasks import OnProgress, Outcome

_LOG_SECONDS = 15


class Progress:
    """Plain lines: one as each step ends, and one now and then while a long step runs."""

    def __init__(self, quiet: bool = False) -> None:
        self.quiet = quiet
        self.total = self.done = 0
        self._began = time.monotonic()
        self._started: dict[str, float] = {}

    def say(self, text: str) -> None:
        if not self.quiet:
            sys.stderr.write(printable(text) + "\n")

    def expect(self, total: int) -> None:
        self.total, self.done, self._began = total, 0, time.monotonic()

    def start(self, label: str) -> OnProgress:
        last = self._started[label] = time.monotonic()

        def update(event: tuple[str, int, int, float | None]) -> None:
            nonlocal last
            if time.monotonic() - last > _LOG_SECONDS:
                last = time.monotonic()
                self.say(f"  {label}: {_status(event)}")

        return update

    def finish(self, label: str, outcome: Outcome) -> None:
        self.done += 1
        now = time.monotonic()
        result = f"{now - self._started.pop(label, now):.1f} s"
        if outcome.status != "ok":
            result = f"{outcome.status}: {outcome.error}"
        count = f"[{self.done}/{self.total}] " if self.total else ""
        left = f" ({self.time_left()})" if self.done < self.total else ""
        self.say(f"{count}{label}: {result}{left}")

    def time_left(self) -> str:
        pace = (time.monotonic() - self._began) / self.done
        return f"about {datetime.timedelta(seconds=round(pace * (self.total - self.done)))} left"

    def close(self) -> None:
        """Nothing to put away."""


class TerminalProgress(Progress):
    def __init__(self) -> None:
        super().__init__()
        self._bars: Any = None
        self._rows: dict[str, Any] = {}
        self._lock = threading.Lock()

    def say(self, text: str) -> None:
        if self._bars:
            self._bars.console.out(printable(text), highlight=False)
        else:
            super().say(text)

    def expect(self, total: int) -> None:
        super().expect(total)
        self._add_row("steps", total)

    def start(self, label: str) -> OnProgress:
        super().start(label)
        row = self._add_row(label, None)
        return lambda event: self._bars.update(
            row, completed=event[1], total=event[2], status=_status(event)
        )

    def finish(self, label: str, outcome: Outcome) -> None:
        super().finish(label, outcome)
        if label in self._rows:
            self._bars.remove_task(self._rows.pop(label))
        if self.total:
            status = f"{self.done}/{self.total}, {self.time_left()}"
            self._bars.update(self._rows["steps"], completed=self.done, status=status)

    def close(self) -> None:
        if self._bars:
            self._bars.stop()

    def _add_row(self, label: str, total: int | None) -> Any:
        from rich import console, progress

        with self._lock:
            if self._bars is None:
                self._bars = progress.Progress(
                    progress.TextColumn("{task.description}", markup=False),
                    progress.BarColumn(20),
                    progress.TextColumn("{task.fields[status]}", markup=False),
                    progress.TimeElapsedColumn(),
                    console=console.Console(stderr=True),
                    transient=True,
                    redirect_stdout=False,
                )
                self._bars.start()
            if label in self._rows:
                self._bars.remove_task(self._rows[label])
            self._rows[label] = self._bars.add_task(printable(label), total=total, status="")
            return self._rows[label]


def make_progress(quiet: bool) -> Progress:
    return TerminalProgress() if sys.stderr.isatty() and not quiet else Progress(quiet)


def _status(event: tuple[str, int, int, float | None]) -> str:
    stage, done, total, loss = event
    return f"{stage} {done}/{total}" + ("" if loss is None else f", loss {loss:.4g}")
