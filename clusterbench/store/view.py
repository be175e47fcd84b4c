"""The current runs of one or more results folders."""

import functools
from pathlib import Path

import numpy as np

from .currency import Currency, on_current_data
from .folder import Store
from .records import ExperimentInfo, Run
from .rescoring import is_outdated, rescore


class View:
    def __init__(self, stores: list[Store]) -> None:
        self.stores = stores
        self.out = stores[0].out
        self.experiments = sorted(
            (info for store in stores for info in store.experiments()), key=lambda e: e.started_at
        )
        currency = Currency(self.experiments)
        self.every_run: list[Run] = []  # the superseded too
        self.on_earlier_data: list[Run] = []
        found: dict[str, tuple[Run, Store]] = {}
        for store in stores:
            runs = _whole_runs(store)
            self.every_run += map(currency.named, runs)
            current = {run.id: run for run in on_current_data(runs, store)}
            self.on_earlier_data += [run for run in runs if run.id not in current]
            for run in current.values():
                if run.id not in found or found[run.id][0].status != "ok":
                    found[run.id] = run, store
        self._store_of = {key: store for key, (_, store) in found.items()}
        runs = currency.of_current_methods([run for run, _ in found.values()])
        self.runs = _ordered(runs, self.experiments)
        arrays = functools.cache(Store.dataset_arrays)
        for run in filter(is_outdated, self.runs):
            rescore(run, arrays(self.store_of(run), run.data).get("labels"), self.labels(run))

    def store_of(self, run: Run) -> Store:
        return self._store_of[run.id]

    def labels(self, run: Run) -> np.ndarray:
        """The cluster of each scored image, in the data set's order."""
        return self.store_of(run).labels(run)

    @property
    def damaged(self) -> list[Path]:
        return [path for store in self.stores for path in store.damaged]


def _whole_runs(store: Store) -> list[Run]:
    runs = [run for run in store.runs() if run.status != "ok" or store.has_labels(run)]
    infos = {key: store.dataset(key) for key in {r.data for r in runs if r.data and r.format > 1}}
    renamed = {info.format_1_key: key for key, info in infos.items() if info and info.format_1_key}
    for run in runs:
        run.data = renamed.get(run.data, run.data)
    return runs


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
