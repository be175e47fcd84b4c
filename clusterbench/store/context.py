"""Everything but the runs themselves that a report needs: the data sets, and the command."""

import dataclasses
import time

import numpy as np

from ..data.frames import Frame
from ..data.snapshot import Feed, Snapshot
from ..execution.feeding import pixels_at
from ..execution.runner import Runner
from ..experiment.settings import Experiment
from ..files.cache import Cache
from ..files.claims import place_of
from ..plan.steps import PlannedRun
from ..plugin.arrays import preview_indices
from .folder import Store
from .migration import format_1_key
from .recording import code_versions, naming
from .records import DatasetInfo, ExperimentInfo

PREVIEW_SIZE = 48


class ContextWriter:
    def __init__(self, store: Store, cache: Cache, runner: Runner) -> None:
        self.store, self.cache, self.runner = store, cache, runner

    def pixels(self, feed: Feed, positions: np.ndarray) -> np.ndarray:
        return pixels_at(feed, positions, self.cache, self.runner)

    def save_dataset(self, snapshot: Snapshot) -> None:
        stored = self.store.dataset(snapshot.key)
        info = DatasetInfo(**dataclasses.asdict(snapshot.info))
        info.format_1_key = stored.format_1_key if stored else self._former_key(snapshot)
        if stored == info and self.store.dataset_arrays(snapshot.key):
            return
        arrays = {name: snapshot.scored(name) for name in ("indices", "labels")}
        arrays["shuffle"] = snapshot.shuffles["test"]
        if not snapshot.is_table:
            arrays["previews"] = self._previews(snapshot)
        kept = {name: array for name, array in arrays.items() if array is not None}
        self.store.save_dataset(snapshot.key, info, kept)

    def save_experiment(self, experiment: Experiment, runs: list[PlannedRun]) -> None:
        rows = {run.recipe: run.row for run in runs}
        copied = ("command", "title", "notes", "metrics", "paper", "claims", "table")
        info = ExperimentInfo(
            started_at=time.time(),
            datasets=list(dict.fromkeys(run.source.name for run in runs)),
            methods=list(dict.fromkeys(run.row.title for run in runs)),
            versions=list(dict.fromkeys(run.version for run in runs)),
            namings={recipe: naming(row) for recipe, row in rows.items()},
            data={
                place_of(run.source.name, experiment.protocol, experiment.limit): run.data
                for run in runs
                if run.data
            },
            code={k: v for row in rows.values() for k, v in code_versions(row).items()},
            cache_dir=str(self.cache.root) if experiment.cache_dir else "",
            **{name: getattr(experiment, name) for name in copied},
        )
        self.store.save_experiment(info)

    def _previews(self, snapshot: Snapshot) -> np.ndarray:
        scored = snapshot.members("test")
        images = self.pixels(Feed(snapshot, snapshot.frame), scored[preview_indices(len(scored))])
        if max(images.shape[1:3]) <= PREVIEW_SIZE:
            return images
        return Frame((PREVIEW_SIZE, PREVIEW_SIZE, images.shape[3])).apply(images)

    def _former_key(self, snapshot: Snapshot) -> str:
        if snapshot.is_table or not self.store.has_format_1_data():
            return ""
        feed = Feed(snapshot, snapshot.frame)
        test, train = (self.pixels(feed, snapshot.members(split)) for split in ("test", "train"))
        return format_1_key(test, train, snapshot.scored("labels"), snapshot.info.class_names)
