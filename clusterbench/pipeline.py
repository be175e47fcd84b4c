"""One command's work, from checking the names to storing the last run."""

import collections
import contextlib
import os
import time
from collections.abc import Iterator
from typing import Any

from .data.listing import OUTPUT_MARKER
from .data.loader import Loader
from .errors import InputError
from .execution.local import LocalExecutor
from .execution.progress import make_progress
from .execution.runner import Runner, missing_steps
from .execution.tasks import Executor, Outcome, Task
from .experiment.settings import Experiment
from .files.cache import Cache
from .methods.description import Description, Descriptions
from .methods.parts import Finder, Part
from .methods.registry import Registry
from .methods.tree import Resolver
from .plan.steps import PlannedRun, Planner, Step, choose
from .report.scoring import metric_names
from .store.folder import Store
from .store.recording import Recorder
from .store.records import DatasetInfo, ExperimentInfo


class Coordinator(contextlib.AbstractContextManager["Coordinator"]):
    def __init__(self, experiment: Experiment, quiet: bool = False) -> None:
        self.experiment = experiment
        if experiment.out.is_file():
            raise InputError(f"--out: {experiment.out} is a file, not a folder")
        self.store = Store(experiment.out)
        self.cache = Cache((experiment.cache_dir or experiment.out / "cache").absolute())
        self.progress = make_progress(quiet)
        self.registry = Registry()
        self.local = LocalExecutor(self.cache.root, experiment.jobs, experiment.device)
        self.loader = Loader(experiment, self.cache, self._load)
        # With a scheduler, the GPU that was asked for is on the workers rather than here.
        self._device = "auto" if experiment.scheduler else experiment.device
        self.all_done = True

    def __exit__(self, *error: object) -> None:
        self.local.close()
        self.progress.close()

    def plan(self) -> list[PlannedRun]:
        experiment = self.experiment
        for problem in self.registry.broken:
            self.progress.say(f"warning: {problem}")
        metric_names(experiment.metrics or ())
        describe = Descriptions(self._describe, experiment.budget, self._device)
        choices = choose(experiment, Resolver(Finder(self.registry), describe))
        planner = Planner(experiment, self.loader)
        return [planner.run(*choice) for choice in choices]

    def unfinished(self, runs: list[PlannedRun]) -> list[PlannedRun]:
        """Seed by seed, so that a grid that is stopped early still has every method."""
        todo = [run for run in runs if not self.store.has_finished(run.id)]
        position = {seed: index for index, seed in enumerate(self.experiment.seeds)}
        return sorted(todo, key=lambda run: position.get(run.identity["seed"], len(position)))

    def execute(self, runs: list[PlannedRun]) -> None:
        todo = self.unfinished(runs)
        for path in self.store.damaged:
            self.progress.say(f"{path} is damaged: its run is redone")
        steps = missing_steps([run.step for run in todo if run.step], self.cache)
        with self._executor(list(steps)) as executor:
            self._store_context(runs)
            for step in steps:
                for images in step.inputs:
                    for name in () if isinstance(images, Step) else images.values():
                        self.loader.verify(name)
            self._run(todo, steps, executor)

    def _run(
        self, todo: list[PlannedRun], steps: dict[Step, list[str]], executor: Executor
    ) -> None:
        recorder = Recorder(self.store, self.cache)
        # A run is settled by the last of its steps to end: normally, its clustering.
        waits_for = {run: set(run.step.lineage()) & steps.keys() for run in todo if run.step}
        waiting: dict[Step, list[PlannedRun]] = collections.defaultdict(list)

        def fail(run: PlannedRun, outcome: Outcome) -> None:
            self.all_done &= outcome.status == "skipped"
            recorder.failure(run, outcome)

        def settle(step: Step, outcome: Outcome) -> None:
            for run in waiting.pop(step, []):
                if run in waits_for and outcome.status != "ok":
                    del waits_for[run]
                    fail(run, outcome)
                elif run in waits_for:
                    waits_for[run].remove(step)
                    if not waits_for[run]:
                        recorder.success(run)

        for run in todo:
            if run.load_failure:
                fail(run, run.load_failure)
            elif not waits_for[run]:
                recorder.success(run)
            for step in waits_for.get(run, ()):
                waiting[step].append(run)
        if steps:
            Runner(self.experiment, self.cache, executor, self.progress).run(steps, settle)

    @contextlib.contextmanager
    def _executor(self, steps: list[Step]) -> Iterator[Executor]:
        if not (self.experiment.scheduler and steps):
            yield self.local
            return
        try:
            from .execution.dask import DaskExecutor
        except ImportError as error:
            raise InputError('--scheduler needs the dask extra: pip install ".[dask]"') from error
        parts = {tuple(step.node.part.code): step.node.part for step in steps}
        executor = DaskExecutor(
            self.experiment.scheduler, self.cache, list(parts.values()), self.progress.say
        )
        with contextlib.closing(executor):
            yield executor

    def _store_context(self, runs: list[PlannedRun]) -> None:
        """Everything but the runs themselves that a report needs."""
        self.store.create()
        for key, data in {run.data["key"]: run.data for run in runs if run.data}.items():
            names = {kind: self.loader.verify(name) for kind, name in data["arrays"].items()}
            info = DatasetInfo.model_validate(data)
            if self.store.dataset(key) != info or not self.store.dataset_arrays(key):
                arrays = {kind: self.cache.read(names[kind]) for kind in names if kind != "paths"}
                self.store.save_dataset(key, info, arrays)

        def distinct(*fields: str) -> list[str]:
            return list(dict.fromkeys("/".join(run.identity[f] for f in fields) for run in runs))

        copied = ("command", "title", "notes", "metrics", "paper", "claims", "table")
        self.store.save_experiment(
            ExperimentInfo(
                started_at=time.time(),
                datasets=distinct("dataset"),
                methods=distinct("encoder", "clusterer"),
                versions=distinct("version"),
                **{name: getattr(self.experiment, name) for name in copied},
            )
        )

    def _describe(self, part: Part) -> Description:
        arguments: dict[str, Any] = {
            "part": part,
            "budget": self.experiment.budget,
            "device": self._device,
        }
        task = Task("describe", str(part), arguments, part)
        outcome = self.local.slots()[0].perform(task, lambda event: None)
        if outcome.status != "ok":
            origin = "" if outcome.is_input_error else f"'{part}' from {part.package}: "
            raise InputError(origin + outcome.error)
        return outcome.value

    def _load(self, task: Task) -> Outcome:
        try:
            if not os.path.isdir(self.cache.root):
                self.cache.root.mkdir(parents=True, exist_ok=True)
                (self.cache.root / OUTPUT_MARKER).touch()
        except (NotADirectoryError, FileExistsError, PermissionError) as error:
            raise InputError(f"cannot write to {self.cache.root}: {error.strerror}") from error
        outcome = self.local.slots()[0].perform(task, self.progress.start(task.label))
        if not outcome.is_input_error:
            self.progress.finish(task.label, outcome)
        return outcome
