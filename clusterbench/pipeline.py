"""One command's stages, wired together: from checking the names to storing the last run."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .data.inventory import Inventory
from .data.snapshot import Feed, LoadFailure, Snapshot, frame_key
from .errors import InputError, MethodFailed
from .execution.computing import ClusterGiven
from .execution.describing import ask_worker
from .execution.inline import InlineExecutor
from .execution.jobs import jobs_for, missing_steps
from .execution.loading import Loader
from .execution.local import LocalExecutor
from .execution.models import Model
from .execution.per_image import ModelJob
from .execution.progress import make_progress
from .execution.runner import Job, Runner
from .execution.tasks import Task
from .experiment.settings import Experiment
from .files.cache import Cache
from .files.claims import Claim, Claims, prune, using
from .files.digest import digest
from .files.manifest import require_writable
from .files.mapped import batches
from .methods.description import Descriptions
from .methods.parts import Finder, Part
from .methods.registry import Registry
from .methods.tree import Images, Resolver
from .plan.grid import choose, sources_of
from .plan.steps import PlannedRun, Step, plan_runs
from .plugin.arrays import flatten
from .report.scoring import metric_names
from .store.claiming import claims_of
from .store.context import ContextWriter
from .store.folder import Store
from .store.recording import Recorder, RecordJob


@dataclass(frozen=True)
class Encoded:
    features: np.ndarray  # in the data set's order
    model: str  # the key of the fitted encoder


class Pipeline(contextlib.AbstractContextManager["Pipeline"]):
    def __init__(self, experiment: Experiment, quiet: bool = False) -> None:
        self.experiment = experiment
        self.cache = Cache.at((experiment.cache_dir or experiment.out / "cache").absolute())
        require_writable(experiment.out, "--out")
        require_writable(self.cache.root, "--cache-dir" if experiment.cache_dir else "--out")
        require_writable(experiment.out / "store", "--out")
        self.store = Store(experiment.out)
        self.progress = make_progress(quiet, experiment.debug)
        self.local = (
            InlineExecutor(self.cache)
            if experiment.debug
            else LocalExecutor(self.cache.root, experiment.jobs, experiment.device)
        )
        self.recorder = Recorder(self.store, self.cache)
        self._runner = Runner(self.local, self.progress)
        self._loader = Loader(experiment, self.cache, self._runner)
        self._context = ContextWriter(self.store, self.cache, self._runner)
        self._claims = Claims(self.cache, experiment.out)
        self._using: contextlib.ExitStack | None = None
        self._has_claimed = False

    def __exit__(self, kind: object, *error: object) -> None:
        self.local.close()
        self.progress.close()
        if self._using:
            self._using.close()
        if self._has_claimed and kind is None:
            prune(self.cache, thoroughly=self._claims.has_changed)
            self.store.tidy()

    def plan(self, sizes: Sequence[int] = ()) -> list[PlannedRun]:
        """`sizes` are those that `pixels` may be asked for."""
        experiment, registry = self.experiment, Registry()
        for problem in registry.broken:
            self.progress.say(f"warning: {problem}")
        metric_names(experiment.metrics or ())
        # With a scheduler, the GPU that was asked for is on the workers rather than here.
        settings = experiment.budget, "auto" if experiment.scheduler else experiment.device
        describe = Descriptions(functools.partial(ask_worker, self.local, *settings), *settings)
        choices = choose(experiment, Resolver(Finder(registry), describe), self.progress.say)
        sources = {source.name: source for source, _, _ in choices}
        nodes = (node for row in {row for _, row, _ in choices} for node in row.node.members)
        wanted = {item for node in nodes for item in node.inputs if isinstance(item, Images)}
        wanted |= set(map(Images, sizes))
        self._open_cache()
        loaded = {name: self._loader.load(source, wanted) for name, source in sources.items()}
        for snapshot in loaded.values():
            if isinstance(snapshot, Snapshot):
                self.progress.introduce(snapshot)
        return plan_runs(experiment, choices, loaded)

    def inventory(self) -> Inventory | LoadFailure:
        """Of the first data set, for a command that has only one. `plan` will use the same."""
        self._open_cache()
        finder, experiment = Finder(Registry()), self.experiment
        return self._loader.inventory(next(sources_of(experiment.datasets[0], finder, experiment)))

    def _open_cache(self) -> None:
        if not self._using:
            self.cache.create()
            self._using = contextlib.ExitStack()
            self._using.enter_context(using(self.cache))

    def unfinished(self, runs: list[PlannedRun]) -> list[PlannedRun]:
        """Seed by seed, so that a grid that is stopped early still has every method."""
        todo = [run for run in runs if not self.store.has_finished(run.id)]
        position = {seed: index for index, seed in enumerate(self.experiment.seeds)}
        return sorted(todo, key=lambda run: position.get(run.seed, len(position)))

    def execute(self, runs: list[PlannedRun]) -> None:
        todo = self.unfinished(runs)
        for path in self.store.damaged:
            self.progress.say(f"{path} is damaged: its run is redone")
        steps = missing_steps([run.step for run in todo if run.step], self.cache)
        with self._workers([step.node.part for step in steps]) as runner:
            self.store.create()
            self._claim(runs)
            for snapshot in {run.data: run.snapshot for run in runs if run.snapshot}.values():
                self._context.save_dataset(snapshot)
            self._context.save_experiment(self.experiment, runs)
            jobs = jobs_for(steps, self.cache, self.experiment.timeout)
            records = [
                RecordJob(self.recorder, run, [jobs[s][-1] for s in lineage if s in jobs])
                for run in todo
                for lineage in [run.step.lineage if run.step else []]
            ]
            runner.run([*(job for group in jobs.values() for job in group), *records])

    def pixels(self, snapshot: Snapshot, size: int | None = None) -> np.ndarray:
        """The scored images in the data set's order, at its own size or at `size`."""
        feed = Feed(snapshot, snapshot.frame_for(Images(size)))
        if snapshot.is_files:
            rows = (
                frame_key(snapshot.decoded_as(feed.frame)),
                self.cache.keep(snapshot.array("keys")),
            )
            self._claims.make(
                [Claim(place=f"pixels {size}", data="", version=digest(rows), rows={rows})]
            )
        return self._context.pixels(feed, snapshot.members("test"))

    def features(self, planned: PlannedRun, model: str | None = None) -> Encoded:
        """Only the encoder's work. With an earlier `model`, nothing is trained if that is there."""
        snapshot, goal = planned.snapshot, planned.step
        if not (snapshot and goal):
            raise MethodFailed(planned.load_failure.error if planned.load_failure else "")
        self._claim([planned])
        if goal.node.is_end_to_end:
            pixels = self.pixels(snapshot)
            return self._encoded(snapshot, "", _numbered(map(flatten, batches(pixels))))
        (step,) = goal.parents
        fitted = None
        if model and model != step.key and any(s.node.description.learns for s in step.lineage):
            with contextlib.suppress(InputError):
                fitted = self.model(model)
        if fitted:
            job = ModelJob(self.cache, fitted, snapshot)
            self._claim_model(fitted.lineage(), {(job.rows.key, self.cache.keep(job.keys))})
            self._require([job], [])
            return self._encoded(snapshot, fitted.key, job.rows.pieces(job.keys))
        steps = missing_steps([step], self.cache)
        jobs = jobs_for(steps, self.cache, self.experiment.timeout)
        self._require([job for group in jobs.values() for job in group], list(steps))
        self._claim_model([member.key for member in step.lineage], set())
        shuffle = snapshot.shuffles["test"]
        blocks = _numbered(batches(self.cache.read(step.result("test"))))
        return self._encoded(snapshot, step.key, ((shuffle[at], rows) for at, rows in blocks))

    def model(self, key: str) -> Model:
        return Model(self.cache, key)

    def cluster(self, planned: PlannedRun, features: np.ndarray) -> np.ndarray:
        """Other features through the run's clusterer, which chooses the count."""
        assert planned.step
        node = planned.row.node
        count = "auto" if node.description.takes_n_clusters else None
        action = ClusterGiven(
            node.part, dataclasses.replace(planned.step.setup, n_clusters=count), features
        )
        outcome = self.local.slots()[0].perform(Task(action, node.part), lambda event: None)
        if outcome.status != "ok":
            raise MethodFailed(f"{node.part}: {outcome.error}")
        return outcome.value

    def _encoded(
        self, snapshot: Snapshot, model: str, pieces: Iterator[tuple[np.ndarray, np.ndarray]]
    ) -> Encoded:
        name = f"feed-{digest(model, snapshot.key, snapshot.contents['test', True])}"
        self.cache.write_pieces(name, snapshot.info.n_images, pieces)
        return Encoded(self.cache.read(name), model)

    def _require(self, jobs: Sequence[Job], steps: list[Step]) -> None:
        with self._workers([step.node.part for step in steps], bool(jobs)) as runner:
            for outcome in runner.run(jobs).values():
                if outcome.status != "ok":
                    raise MethodFailed(outcome.error)

    def _claim(self, runs: list[PlannedRun]) -> None:
        self._claims.make([*self._loader.claims.values(), *claims_of(runs, self.cache)])
        self._has_claimed = True

    def _claim_model(self, keys: list[str], rows: set[tuple[str, str]]) -> None:
        version = digest(keys, sorted(rows))
        self._claims.make(
            [Claim(place="model", data="", version=version, entries=set(keys), rows=rows)]
        )

    @contextlib.contextmanager
    def _workers(self, parts: list[Part], has_work: bool = False) -> Iterator[Runner]:
        if not (self.experiment.scheduler and (parts or has_work)):
            yield self._runner
            return
        try:
            from .execution.dask import DaskExecutor
        except ImportError as error:
            raise InputError('--scheduler needs the dask extra: pip install ".[dask]"') from error
        distinct = list({part.identity: part for part in parts}.values())
        executor = DaskExecutor(self.experiment.scheduler, self.cache, distinct, self.progress.say)
        with contextlib.closing(executor):
            yield Runner(executor, self.progress)


def _numbered(blocks: Iterator[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    start = 0
    for block in blocks:
        yield np.arange(start, start := start + len(block)), block
