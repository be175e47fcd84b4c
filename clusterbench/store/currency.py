"""Which stored runs are current: those of the data and the code that were asked for last."""

from typing import Any

from .records import ExperimentInfo, Naming, Run


class Currency:
    def __init__(self, experiments: list[ExperimentInfo]) -> None:
        """`experiments` go from old to new, so that the last word counts."""
        self._asked_at = {v: info.started_at for info in experiments for v in info.versions}
        self._namings = {v: n for info in experiments for v, n in info.namings.items()}
        self._code = {target: v for info in experiments for target, v in info.code.items()}

    def on_current_data(self, runs: list[Run]) -> list[Run]:
        """For the runs of one folder. In two folders, one name may rightly mean two data sets."""
        newest: dict[Any, Run] = {}
        for run in sorted((run for run in runs if run.data), key=self._age):
            newest[_place(run)] = run
        redone = {(_place(run), run.method) for run in runs if run.data and run.format > 1}

        def is_current(run: Run) -> bool:
            # Format 1 decoded files a little differently, so another hash need not be other data.
            is_inherited = run.format == 1 and (_place(run), run.method) not in redone
            return not run.data or is_inherited or run.data == newest[_place(run)].data

        return list(filter(is_current, runs))

    def of_current_methods(self, runs: list[Run]) -> list[Run]:
        """Under their latest names, and only one version of each."""
        runs = list(map(self.named, runs))
        loaded = {(run.dataset, run.method, run.seed, run.budget) for run in runs if run.data}
        newest = {(run.setting, run.method): run.version for run in sorted(runs, key=self._age)}
        current = [
            run
            for run in runs
            if run.version == newest[run.setting, run.method]
            and (run.data or (run.dataset, run.method, run.seed, run.budget) not in loaded)
        ]
        for run in current:
            edited = [target for target, v in run.code.items() if self._code.get(target, v) != v]
            run.flags += [
                f"stale: made before {target} was edited; run it again" for target in edited
            ]
        return current

    def named(self, run: Run) -> Run:
        return _renamed(run, self._namings.get(run.recipe))

    def _age(self, run: Run) -> tuple[float, str]:
        return self._asked_at.get(run.version, run.finished_at), run.version


def _place(run: Run) -> tuple[str, str, int | None]:
    return run.dataset, run.protocol, run.limit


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
