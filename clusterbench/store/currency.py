"""Which stored runs are current: those of the data and the code that were asked for last."""

import functools

import numpy as np

from ..files.claims import place_of
from .folder import Store
from .records import STALE, ExperimentInfo, Naming, Run


def on_current_data(runs: list[Run], store: Store) -> list[Run]:
    """For the runs of one folder. In two folders, one name may rightly mean two data sets."""
    experiments = sorted(store.experiments(), key=lambda info: info.started_at)
    latest = {place: data for info in experiments for place, data in info.data.items()}
    redone = {(_place(run), run.method) for run in runs if run.data and run.format > 1}

    @functools.cache
    def have_same_labels(*keys: str) -> bool:
        old, new = map(store.dataset_arrays, keys)
        return all(np.array_equal(old.get(n, []), new.get(n, [])) for n in ("labels", "indices"))

    def is_current(run: Run) -> bool:
        data = latest.get(_place(run), run.data)
        # Format 1 decoded files a little differently, so another hash need not be other data.
        is_inherited = run.format == 1 and (_place(run), run.method) not in redone
        return run.data in ("", data) or (is_inherited and have_same_labels(run.data, data))

    return list(filter(is_current, runs))


class Currency:
    def __init__(self, experiments: list[ExperimentInfo]) -> None:
        """`experiments` go from old to new, so that the last word counts."""
        self._asked_at = {v: info.started_at for info in experiments for v in info.versions if v}
        self._namings = {v: n for info in experiments for v, n in info.namings.items()}
        self._code = {target: v for info in experiments for target, v in info.code.items()}

    def of_current_methods(self, runs: list[Run]) -> list[Run]:
        """Under their latest names, only one version of each, and flagged if that is stale."""
        runs = sorted(map(self.named, runs), key=self._age)
        newest = {(run.setting, run.method): run.version for run in runs}
        loaded_at = {run.dataset: self._age(run)[0] for run in runs if run.data}
        current = [
            run
            for run in runs
            if run.version == newest[run.setting, run.method]
            and (run.data or run.finished_at > loaded_at.get(run.dataset, 0))
        ]
        recipes = {(run.method, run.budget): run.recipe for run in current if run.data}
        has_new_runs = any(run.format > 1 for run in current)
        for run in (run for run in current if run.data):
            edited = [target for target, v in run.code.items() if self._code.get(target, v) != v]
            if run.format == 1 and has_new_runs:
                run.flags.append(f"{STALE} made by clusterbench 0.1.0; run it again")
            elif edited or run.recipe != recipes[run.method, run.budget]:
                changed = edited[0] if edited else run.method
                run.flags.append(f"{STALE} made before {changed} was changed; run it again")
        return current

    def named(self, run: Run) -> Run:
        return _renamed(run, self._namings.get(run.recipe))

    def _age(self, run: Run) -> tuple[float, str]:
        return self._asked_at.get(run.version, run.finished_at), run.version


def _place(run: Run) -> str:
    return place_of(run.dataset, run.protocol, run.limit)


def _renamed(run: Run, naming: Naming | None) -> Run:
    if naming is None or all(getattr(run, field) == value for field, value in naming):
        return run
    # Equal recipes have the same tree, and so the same order of labels.
    labels = dict(zip(run.specs, naming.specs))
    keyed = {
        field: {labels.get(label, label): value for label, value in getattr(run, field).items()}
        for field in ("params", "notes", "steps")
    }
    return run.model_copy(update=keyed | vars(naming))
