"""The current runs of one or more results folders."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from ..scores.titles import TITLES
from .folder import Store
from .records import ExperimentInfo, Run

_COLUMNS = [
    *("dataset", "encoder", "clusterer", "seed", "budget", "protocol", "limit", "status", "error"),
    *("n_images", "n_clusters_found", *TITLES, "encode_seconds", "cluster_seconds"),
    "labels_file",
]


class View:
    def __init__(self, stores: list[Store]) -> None:
        self.stores = stores
        self.out = stores[0].out
        self.experiments = sorted(
            (info for store in stores for info in store.experiments()), key=lambda e: e.started_at
        )
        found: dict[str, tuple[Run, Store]] = {}
        for store in stores:
            for run in store.runs():
                is_whole = run.status != "ok" or store.has_labels(run)
                if is_whole and (run.id not in found or found[run.id][0].status != "ok"):
                    found[run.id] = run, store
        self._store_of = {key: store for key, (_, store) in found.items()}
        current = _current([run for run, _ in found.values()], self.experiments)
        self.runs = _ordered(current, self.experiments)

    def store_of(self, run: Run) -> Store:
        return self._store_of[run.id]

    def labels(self, run: Run) -> np.ndarray:
        """The cluster of each scored image, in the data set's order."""
        return self.store_of(run).labels(run)

    @property
    def damaged(self) -> list[Path]:
        return [path for store in self.stores for path in store.damaged]

    def rows(self, relative_to: Path | None = None) -> tuple[list[str], list[list[Any]]]:
        """The header and rows of `runs.csv`."""
        extra = {name: None for run in self.runs for name in run.scores if name not in _COLUMNS}
        header = [*_COLUMNS, *extra]
        prefixes = {
            store: Path(os.path.relpath(store.out, relative_to or self.out))
            for store in self.stores
        }
        rows = []
        for run in self.runs:
            values = {**run.scores, **vars(run)}
            if run.labels_file:
                values["labels_file"] = (prefixes[self.store_of(run)] / run.labels_file).as_posix()
            rows.append([values.get(name) for name in header])
        return header, rows


def _current(runs: list[Run], experiments: list[ExperimentInfo]) -> list[Run]:
    """For each method and setting, only the version of its code that was asked for last."""
    asked_at = {version: info.started_at for info in experiments for version in info.versions}
    loaded = {(run.dataset, run.method, run.seed, run.budget) for run in runs if run.data}
    newest: dict[Any, tuple[float, str]] = {}
    for run in runs:
        candidate = asked_at.get(run.version, run.finished_at), run.version
        key = run.setting, run.method
        newest[key] = max(newest.get(key, candidate), candidate)
    return [
        run
        for run in runs
        if run.version == newest[run.setting, run.method][1]
        and (run.data or (run.dataset, run.method, run.seed, run.budget) not in loaded)
    ]


def _ordered(runs: list[Run], experiments: list[ExperimentInfo]) -> list[Run]:
    """In the order in which the data sets and methods were given."""
    names = dict.fromkeys(name for info in experiments for name in info.datasets + info.methods)
    position = {name: index for index, name in enumerate(names)}
    last = len(position)
    return sorted(
        runs,
        key=lambda run: (
            position.get(run.dataset, last),
            repr(run.setting),
            position.get(run.method, last),
            run.method,
            run.seed,
        ),
    )
