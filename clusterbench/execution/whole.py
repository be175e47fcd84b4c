"""The job of a step that sees all of its images at once."""

import dataclasses

from ..data.intake import Intake
from ..data.snapshot import Feed, Split
from ..files.cache import Cache
from ..files.locks import locked
from ..plan.steps import Step
from .accounts import Account
from .computing import Cluster, Encode, StepAction
from .models import Blueprint, signing_key
from .runner import Job, Piece
from .tasks import OK, OnProgress, Outcome, Slot, Task


def is_cached(step: Step, splits: list[Split], cache: Cache) -> bool:
    names = [step.result(split) for split in splits]
    is_whole = all(map(cache.is_intact, names))
    return is_whole and len({Account.read(cache, name).attempt for name in names}) == 1


def blueprint(step: Step) -> Blueprint:
    inputs = [
        Intake(source.frame, source.snapshot.conversion)
        if isinstance(source, Feed)
        else (None if source.node.is_clusterer else source.key)
        for source in step.inputs
    ]
    return Blueprint(step.key, step.node.part, step.setup, inputs, signing_key(step.key))


def blamed(step: Step, outcome: Outcome) -> Outcome:
    error = outcome.error and f"{step.node.part}: {outcome.error}"
    return dataclasses.replace(outcome, error=error)


class WholeJob(Job):
    def __init__(self, step: Step, splits: list[Split], cache: Cache, timeout: float | None):
        self.label, self.step, self.splits = step.label, step, splits
        self.cache, self.timeout = cache, timeout
        needs_train = step.node.description.learns or step.parents or "train" in splits
        self.fit_split: Split = step.fit_split if needs_train or step.node.is_clusterer else "test"
        self.read_splits = list(dict.fromkeys([self.fit_split, *splits]))

    def pieces(self) -> list[Piece]:
        return [self._perform]

    def _perform(self, slot: Slot, report: OnProgress) -> Outcome:
        # Another command may be on this very step; if so, wait and use its result.
        with locked(self.cache.root / f"{self.step.key}.lock"):
            if is_cached(self.step, self.splits, self.cache):
                return OK
            action = self._action()
            arrays = [*action.fit_inputs, *(n for names in action.inputs.values() for n in names)]
            reads = tuple(Cache.file_names(filter(None, dict.fromkeys(arrays))))
            task = Task(action, self.step.node.part, reads, self.timeout)
            return blamed(self.step, slot.perform(task, report))

    def _action(self) -> StepAction:
        step, node = self.step, self.step.node

        def name(source: Step | Feed, split: Split) -> str:
            return source.name(split) if isinstance(source, Feed) else source.result(split)

        def unseen(split: Split) -> list[str | None]:
            return [
                None
                if isinstance(source, Step) and source.node.is_clusterer
                else name(source, split)
                for source in step.inputs
            ]

        applied_to = [s for s in self.read_splits if not node.is_clusterer or s != self.fit_split]
        common = (
            blueprint(step),
            node.description.outside_data,
            [name(source, self.fit_split) for source in step.inputs],
            {split: unseen(split) for split in applied_to},
            self.splits,
        )
        if node.is_clusterer:
            return Cluster(*common, node.is_end_to_end)
        return Encode(*common, step.snapshot.copies)
