"""The one runner: it gives each job's pieces to free slots as soon as the job's inputs exist."""

import collections
import graphlib
import heapq
import itertools
import queue
import threading
import time
from collections.abc import Callable, Sequence

from .inline import InlineExecutor
from .progress import Progress
from .tasks import OK, Executor, OnProgress, Outcome, Slot, WorkerLost

_MOST_LOSSES = 3  # a piece that takes this many machines down is itself the cause
_SLOT_REFRESH_SECONDS = 1.0

Piece = Callable[[Slot, OnProgress], Outcome]


class Job:
    """Something that a command has to get done, in any number of pieces."""

    label = ""
    is_step = False  # steps are counted in the progress
    needs: Sequence["Job"] = ()  # if one of these fails, so does this job
    follows: Sequence["Job"] = ()  # these merely go first

    def pieces(self) -> list[Piece]:
        """Called once its needs are met. Pieces run at the same time, each on a slot."""
        return []

    def conclude(self, outcome: Outcome) -> None:
        """Called last, with the first failure among its needs and pieces if there is one."""


class Runner:
    def __init__(self, executor: Executor, progress: Progress) -> None:
        self.executor, self.progress = executor, progress
        self._slots: list[Slot] = []
        self._slots_seen_at = -_SLOT_REFRESH_SECONDS

    def run(self, jobs: Sequence[Job]) -> dict[Job, Outcome]:
        """Earlier jobs go first."""
        self._rank = {job: rank for rank, job in enumerate(jobs)}
        self._graph = graphlib.TopologicalSorter({job: [*job.needs, *job.follows] for job in jobs})
        self._graph.prepare()
        self._outcomes: dict[Job, Outcome] = {}
        self._waiting: list[tuple[int, int, Job, Piece]] = []
        self._open: dict[Job, tuple[int, OnProgress | None]] = {}  # pieces left, and its bar
        self._finished: queue.SimpleQueue = queue.SimpleQueue()
        self._losses: collections.Counter[Piece] = collections.Counter()
        self._busy: set[Slot] = set()
        self._numbers = itertools.count()
        self.progress.expect(sum(job.is_step for job in jobs))
        while self._graph.is_active():
            self._hand_out()  # before the ready jobs, so that no slot idles while a run is stored
            if ready := self._graph.get_ready():
                for job in sorted(ready, key=self._rank.__getitem__):
                    self._begin(job)
            else:
                self._collect()
        return self._outcomes

    def _begin(self, job: Job) -> None:
        failures = [self._outcomes[need] for need in job.needs]
        self._outcomes[job] = next((each for each in failures if each.status != "ok"), OK)
        pieces = job.pieces() if self._outcomes[job] is OK else []
        if not pieces:
            return self._conclude(job, is_shown=job.is_step)
        self._open[job] = len(pieces), None
        for piece in pieces:
            self._queue(job, piece)

    def _queue(self, job: Job, piece: Piece) -> None:
        heapq.heappush(self._waiting, (self._rank[job], next(self._numbers), job, piece))

    def _hand_out(self) -> None:
        free = [s for s in self._current_slots() if s not in self._busy] if self._waiting else []
        while free and self._waiting:
            *_, job, piece = heapq.heappop(self._waiting)
            if self._outcomes[job] is not OK:
                self._settle(job, OK)
                continue
            left, report = self._open[job]
            self._open[job] = left, (report := report or self.progress.start(job.label))
            self._busy.add(slot := free.pop(0))
            if isinstance(self.executor, InlineExecutor):  # debuggers want the main thread
                self._finished.put((slot, job, piece, piece(slot, report)))
            else:
                work = slot, job, piece, report
                threading.Thread(target=self._work, args=work, daemon=True).start()

    def _work(self, slot: Slot, job: Job, piece: Piece, report: OnProgress) -> None:
        result: Outcome | BaseException
        try:
            result = piece(slot, report)
        except BaseException as error:
            result = error
        self._finished.put((slot, job, piece, result))

    def _collect(self) -> None:
        if not (self._busy or self._waiting):
            return
        try:
            slot, job, piece, result = self._finished.get(timeout=_SLOT_REFRESH_SECONDS)
        except queue.Empty:
            return
        self._busy.remove(slot)
        if isinstance(result, WorkerLost):
            self._slots = [other for other in self._slots if other is not slot]
            self.progress.say(f"lost the worker {result}, which had {job.label}")
            self._losses[piece] += 1
            if self._losses[piece] < _MOST_LOSSES:
                return self._queue(job, piece)
            result = Outcome("failed", error=f"{_MOST_LOSSES} workers were lost running it")
        if isinstance(result, BaseException):
            raise result
        self._settle(job, result)

    def _settle(self, job: Job, outcome: Outcome) -> None:
        if outcome.status != "ok" and self._outcomes[job] is OK:
            self._outcomes[job] = outcome
        left, report = self._open.pop(job)
        if left > 1:
            self._open[job] = left - 1, report
        else:
            self._conclude(job, is_shown=True)

    def _conclude(self, job: Job, is_shown: bool) -> None:
        job.conclude(self._outcomes[job])
        if is_shown:
            self.progress.finish(job.label, self._outcomes[job], is_step=job.is_step)
        self._graph.done(job)

    def _current_slots(self) -> list[Slot]:
        if time.monotonic() - self._slots_seen_at >= _SLOT_REFRESH_SECONDS:
            is_first = self._slots_seen_at < 0
            had_slots, self._slots = bool(self._slots), self.executor.slots()
            self._slots_seen_at = time.monotonic()
            if not self._slots and (had_slots or is_first):
                self.progress.say("waiting for workers")
        return self._slots
