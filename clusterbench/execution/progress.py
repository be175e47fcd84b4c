"""Progress: bars on a terminal, plain lines in a log."""

import datetime
import html
import sys
import threading
import time
from typing import Any

from ..data.snapshot import Snapshot
from ..files.text import printable
from ..methods.parts import Part
from ..plugin.journal import Event
from .tasks import OnProgress, Outcome
from .tracebacks import own_frames

_LOG_SECONDS = 15
_MOST_NAMED = 12


class Progress:
    """Plain lines: one as each step ends, and one now and then while a long step runs."""

    def __init__(self, quiet: bool = False) -> None:
        self.quiet = quiet
        self.total = self.done = 0
        self._began = time.monotonic()
        self._started: dict[str, float] = {}
        self._explained: set[str] = set()

    def say(self, text: str) -> None:
        if not self.quiet:
            self.warn(text)

    def warn(self, text: str) -> None:
        """Shown even when progress is not."""
        sys.stderr.write(printable(text) + "\n")

    def introduce(self, snapshot: Snapshot) -> None:
        """What was found in the user's own files, so that a misreading is seen before any work."""
        info, name = snapshot.info, snapshot.source.name
        if not isinstance(snapshot.source.origin, Part):
            names = info.class_names
            found = f"{info.n_images:,} {'rows' if snapshot.is_table else 'images'}"
            found += f" to score and {info.n_train:,} to fit" * info.is_split
            found += f" in {len(names)} classes: {', '.join(names[:_MOST_NAMED])}" * bool(names)
            found += ", ..." * (len(names) > _MOST_NAMED)
            self.say(
                f"{name}: {found}" + f"; {info.n_unlabelled:,} unlabelled" * bool(info.n_unlabelled)
            )
        for text in [*info.remarks, *(f"left out {text}" for text in info.skipped)]:
            self.warn(f"{name}: {text}")

    def expect(self, total: int) -> None:
        self.total, self.done, self._began = total, 0, time.monotonic()

    def start(self, label: str) -> OnProgress:
        last = self._started[label] = time.monotonic()

        def update(event: Event) -> None:
            nonlocal last
            if time.monotonic() - last > _LOG_SECONDS:
                last = time.monotonic()
                self.say(f"  {label}: {_status(event)}")

        return update

    def finish(self, label: str, outcome: Outcome, is_step: bool = True) -> None:
        self.done += is_step
        now = time.monotonic()
        seconds = now - self._started.pop(label, now)
        result = (
            f"{seconds:.1f} s" if outcome.status == "ok" else f"{outcome.status}: {outcome.error}"
        )
        count = f"[{self.done}/{self.total}] " * is_step
        left = f" ({self.time_left()})" if is_step and self.done < self.total else ""
        frames = own_frames(outcome.traceback)
        if frames and frames not in self._explained:  # once, however many seeds share it
            self._explained.add(frames)
            self.warn(f"{count}{label}: {result}\n{frames}")
        elif is_step or (seconds > 1 and not outcome.is_input_error):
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

    def warn(self, text: str) -> None:
        if self._bars:
            self._bars.console.out(printable(text), highlight=False)
        else:
            super().warn(text)

    def expect(self, total: int) -> None:
        super().expect(total)
        if total:
            self._add_row("steps", total)

    def start(self, label: str) -> OnProgress:
        super().start(label)
        row = self._add_row(label, None)
        return lambda event: self._bars.update(
            row, completed=event[1], total=event[2], status=_status(event)
        )

    def finish(self, label: str, outcome: Outcome, is_step: bool = True) -> None:
        super().finish(label, outcome, is_step)
        if label in self._rows:
            self._bars.remove_task(self._rows.pop(label))
        if is_step:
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


class NotebookProgress(Progress):
    """One output that is rewritten in place. It needs no widgets."""

    def __init__(self) -> None:
        super().__init__()
        self._running: dict[str, str] = {}
        self._display: Any = None
        self._shown_at = 0.0

    def expect(self, total: int) -> None:
        from IPython.display import display

        super().expect(total)
        self._display = self._display or display({"text/plain": ""}, raw=True, display_id=True)

    def start(self, label: str) -> OnProgress:
        super().start(label)
        self._show(label, "")
        return lambda event: self._show(label, _status(event))

    def finish(self, label: str, outcome: Outcome, is_step: bool = True) -> None:
        self.quiet = outcome.status == "ok"
        super().finish(label, outcome, is_step)
        self.quiet = False
        self._show(label, None)

    def _show(self, label: str, status: str | None) -> None:
        if status is None:
            self._running.pop(label, None)
        else:
            self._running[label] = status
        is_due = time.monotonic() - self._shown_at > 0.2 or not self._running
        if self._display and is_due:
            self._shown_at = time.monotonic()
            left = f", {self.time_left()}" if 0 < self.done < self.total else ""
            lines = [f"{self.done}/{self.total} steps{left}"] * bool(self.total)
            lines += [f"{name}: {text}" for name, text in list(self._running.items())]
            text = printable("\n".join(lines))
            bar = f'<progress value="{self.done}" max="{max(1, self.total)}"></progress>'
            shown = {"text/plain": text, "text/html": f"{bar}<pre>{html.escape(text)}</pre>"}
            self._display.update(shown, raw=True)


def make_progress(quiet: bool, debug: bool = False) -> Progress:
    if quiet or debug:  # bars would write over a debugger's prompt
        return Progress(quiet)
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if hasattr(shell, "kernel"):
        return NotebookProgress()
    return TerminalProgress() if sys.stderr.isatty() else Progress()


def _status(event: Event) -> str:
    stage, done, total, loss = event
    return f"{stage} {done}/{total}" + ("" if loss is None else f", loss {loss:.4g}")
