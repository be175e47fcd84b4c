"""The one runner: it gives each step to a free slot as soon as the step's inputs exist."""

import collections
import dataclasses
import heapq
import queue
import threading
import time
from collections.abc import Callable
from typing import Any

import filelock

from ..experiment.settings import Experiment
from ..files.cache import Cache
from ..plan.steps import Step
from .progress import Progress
from .tasks import Executor, Outcome, Slot, Task, WorkerLost

_MOST_LOSSES = 3  # a step that takes this many machines down is itself the cause
_SLOT_REFRESH_SECONDS = 1.0


def missing_steps(goals: list[Step], cache: Cache) -> dict[Step, list[str]]:
    """The steps that the goals need and the cache lacks, inputs first, with their splits."""
    missing: dict[Step, list[str]] = {}
    checked: set[tuple[Step, str]] = set()

    def require(step: Step, split: str) -> None:
        if (step, split) in checked:
            return
        checked.add((step, split))
        splits = [split] if step.is_clustering else list(dict.fromkeys([split, "test"]))
        if step in missing:
            missing[step] = list(dict.fromkeys(missing[step] + splits))
            return
        # Also behind a cached step, since a run's record accounts for every step that led to it.
        for parent in step.parents:
            require(parent, step.fit_split)
        if not _is_cached(step, splits, cache):
            missing[step] = splits

    for goal in goals:
        require(goal, "test")
    return missing


def _is_cached(step: Step, splits: list[str], cache: Cache) -> bool:
    names = [step.result(split) for split in splits]
    # Features from two separate trainings must never be used as one encoder's.
    return all(map(cache.is_intact, names)) and (
        len({(cache.meta(name) or {})["attempt"] for name in names}) == 1
    )


def input_names(step: Step) -> dict[str, list[str | None]]:
    """The cached arrays that a step reads: to fit, and to encode each split."""

    def names(split: str, with_clusterings: bool) -> list[str | None]:
        return [
            source[split]
            if not isinstance(source, Step)
            else (source.result(split) if with_clusterings or not source.is_clustering else None)
            for source in step.inputs
        ]

    splits = [] if step.is_clustering else [step.fit_split, "test"]
    return {"fit": names(step.fit_split, True)} | {split: names(split, False) for split in splits}


class Runner:
    def __init__(
        self, experiment: Experiment, cache: Cache, executor: Executor, progress: Progress
    ) -> None:
        self.experiment, self.cache = experiment, cache
        self.executor, self.progress = executor, progress
        self._finished: queue.SimpleQueue[tuple[Slot, Step, Any]] = queue.SimpleQueue()
        self._slots: list[Slot] = []
        self._slots_seen_at = -_SLOT_REFRESH_SECONDS

    def run(self, todo: dict[Step, list[str]], settle: Callable[[Step, Outcome], None]) -> None:
        """Perform the steps. `settle` hears of each, also of those that a failure has spoilt."""
        order = {step: position for position, step in enumerate(todo)}
        waiting = {step: {parent for parent in step.parents if parent in todo} for step in todo}
        children = collections.defaultdict(list)
        for step, parents in waiting.items():
            for parent in parents:
                children[parent].append(step)
        ready = [(order[step], step) for step, parents in waiting.items() if not parents]
        busy: set[Slot] = set()
        losses: collections.Counter[Step] = collections.Counter()

        def conclude(step: Step, outcome: Outcome) -> None:
            del waiting[step]
            settle(step, outcome)
            self.progress.finish(step.label, outcome)
            for child in children.pop(step, []):
                if child in waiting and outcome.status != "ok":
                    conclude(child, outcome)
                elif child in waiting:
                    waiting[child].remove(step)
                    if not waiting[child]:
                        heapq.heappush(ready, (order[child], child))

        self.progress.expect(len(todo))
        while waiting:
            for slot in self._current_slots():
                if ready and slot not in busy:
                    busy.add(slot)
                    _, step = heapq.heappop(ready)
                    work = (slot, step, todo[step])
                    threading.Thread(target=self._work, args=work, daemon=True).start()
            try:
                slot, step, result = self._finished.get(timeout=_SLOT_REFRESH_SECONDS)
            except queue.Empty:
                continue
            busy.remove(slot)
            if isinstance(result, WorkerLost):
                self._slots = [other for other in self._slots if other is not slot]
                self.progress.say(f"lost the worker {result}, which had {step.label}")
                losses[step] += 1
                if losses[step] < _MOST_LOSSES:
                    heapq.heappush(ready, (order[step], step))
                    continue
                result = Outcome("failed", error=f"{_MOST_LOSSES} workers were lost running it")
            if isinstance(result, BaseException):
                raise result
            conclude(step, result)

    def _current_slots(self) -> list[Slot]:
        if time.monotonic() - self._slots_seen_at >= _SLOT_REFRESH_SECONDS:
            is_first = self._slots_seen_at < 0
            had_slots, self._slots = bool(self._slots), self.executor.slots()
            self._slots_seen_at = time.monotonic()
            if not self._slots and (had_slots or is_first):
                self.progress.say("waiting for workers")
        return self._slots

    def _work(self, slot: Slot, step: Step, splits: list[str]) -> None:
        result: Outcome | BaseException
        try:
            # Another command may be on this very step; if so, wait and use its result.
            with filelock.FileLock(self.cache.root / f"{step.key}.lock"):
                if _is_cached(step, splits, self.cache):
                    result = Outcome("ok")
                else:
                    result = slot.perform(self._task(step, splits), self.progress.start(step.label))
        except BaseException as error:
            result = error
        if isinstance(result, Outcome) and result.error:
            result = dataclasses.replace(result, error=f"{step.node.part}: {result.error}")
        self._finished.put((slot, step, result))

    def _task(self, step: Step, splits: list[str]) -> Task:
        experiment, inputs = self.experiment, input_names(step)
        arguments = {
            "key": step.key,
            "part": step.node.part,
            "settings": {**step.settings, "budget": experiment.budget, "device": experiment.device},
            "inputs": inputs,
            "splits": splits,
        }
        if step.is_clustering:
            arguments["wants_silhouette"] = step.wants_silhouette
        reads = tuple({name: None for names in inputs.values() for name in names if name})
        action = "cluster" if step.is_clustering else "encode"
        return Task(action, step.label, arguments, step.node.part, reads, experiment.timeout)
