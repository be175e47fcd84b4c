"""Scoring a finished run and storing it. Only here do predictions meet the true labels."""

import dataclasses
import functools
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..data.snapshot import Snapshot, Split
from ..execution.accounts import Account
from ..execution.runner import Job
from ..execution.tasks import Outcome
from ..files.cache import Cache
from ..files.digest import digest
from ..plan.grid import Row, spec_of
from ..plan.steps import PlannedRun, Step
from ..plugin.arrays import preview_indices, take
from ..plugin.components import principal_components
from ..scores.metrics import NOISE
from .folder import Store
from .records import Naming, Run, StepPictures
from .rescoring import labelled_scores, scoring_version


@dataclasses.dataclass(eq=False)
class RecordJob(Job):
    recorder: "Recorder"
    run: PlannedRun
    needs: Sequence[Job]

    def conclude(self, outcome: Outcome) -> None:
        if failure := self.run.load_failure:
            outcome = Outcome("failed", error=failure.error, traceback=failure.traceback)
        if outcome.status == "ok":
            self.recorder.success(self.run)
        else:
            self.recorder.failure(self.run, outcome)


class Recorder:
    def __init__(self, store: Store, cache: Cache) -> None:
        self.store, self.cache = store, cache
        self.has_failures = False
        self._save_pictures = functools.cache(self._pictures)

    def failure(self, planned: PlannedRun, outcome: Outcome) -> None:
        self.has_failures |= outcome.status != "skipped"
        details = {name: getattr(outcome, name) for name in ("error", "traceback", "warnings")}
        self.store.save_run(_record(planned, status=outcome.status, **details))

    def success(self, planned: PlannedRun) -> None:
        goal, snapshot, steps = planned.step, planned.snapshot, planned.steps()
        assert goal and snapshot
        labels = in_order(self.cache.read(goal.result("test")), snapshot.shuffles["test"])
        accounts = {step: self._account(step, goal) for step in goal.lineage}
        own, true = accounts[goal], snapshot.scored("labels")
        pictured = {label: self._save_pictures(step, snapshot) for label, step in steps.items()}
        model = goal if goal.node.is_end_to_end else goal.parents[0]
        run = _record(
            planned,
            status="ok",
            scores=own.scores | ({} if true is None else labelled_scores(true, labels)),
            scoring=scoring_version(),
            n_clusters_found=len(np.unique(labels[labels != NOISE])),
            encode_seconds=sum(a.seconds for step, a in accounts.items() if step is not goal),
            cluster_seconds=own.seconds,
            warnings=[f"{s.node.part}: {text}" for s, a in accounts.items() for text in a.warnings],
            flags=[f"{s.node.part}: {text}" for s, a in accounts.items() for text in a.flags],
            notes={label: accounts[s].notes for label, s in steps.items() if accounts[s].notes},
            environment=_merged([account.environment for account in accounts.values()]),
            steps={label: key for label, key in pictured.items() if key},
            model=model.key,
            model_crc32=self.cache.checksum(model.result("test")),
        )
        self.store.save_run(run, labels)

    def _account(self, step: Step, goal: Step) -> Account:
        """What a step reported, with its time in full, however many methods share it."""
        splits: set[Split] = {other.fit_split for other in goal.lineage if step in other.parents}
        if step is goal or not step.node.is_clusterer:
            splits.add("test")
        first, *others = (Account.read(self.cache, step.result(s)) for s in sorted(splits))
        first.seconds += first.fit_seconds + sum(other.seconds for other in others)
        return first

    def _pictures(self, step: Step, snapshot: Snapshot) -> str:
        """Stores them, and returns their key if there are any."""
        split = "test" if self.cache.meta(step.result("test")) else "train"
        account = Account.read(self.cache, step.result(split))  # type: ignore[arg-type]
        pictures = StepPictures(losses=account.losses, reconstructions=account.reconstructions)
        if not step.node.is_clusterer:
            shuffle = snapshot.shuffles["test"]
            shown = np.argsort(shuffle)[preview_indices(len(shuffle))]
            pictures.map = _plane(take(self.cache.read(step.result("test")), shown))
        if pictures == StepPictures():
            return ""
        self.store.save_pictures(key := digest(step.key, snapshot.key), pictures)
        return key


def in_order(shuffled: np.ndarray, shuffle: np.ndarray) -> np.ndarray:
    """From the order that methods see back to the data set's."""
    return take(shuffled, np.argsort(shuffle))


def naming(row: Row) -> Naming:
    specs = {node.label: spec_of(node) for node in row.node.members}
    return Naming(encoder=row.encoder, clusterer=row.clusterer, name=row.name, specs=specs)


def _plane(points: np.ndarray) -> list[tuple[int, int]]:
    """The first two principal components, as whole numbers in 0..1000."""
    plane = principal_components(points, 2).project(points)
    plane = plane[:, np.arange(2) % plane.shape[1]]
    scaled = (plane - plane.min(axis=0)) / (np.ptp(plane, axis=0) + 1e-30) * 1000
    return list(map(tuple, np.nan_to_num(scaled).astype(int).tolist()))


def _record(planned: PlannedRun, **fields: Any) -> Run:
    nodes, experiment = planned.row.node.members, planned.experiment
    outside = [(node, node.description.outside_data) for node in nodes]
    return Run(
        id=planned.id,
        dataset=planned.source.name,
        dataset_spec=planned.source.spec,
        data=planned.data,
        **vars(naming(planned.row)),
        seed=planned.seed,
        budget=experiment.budget,
        protocol=experiment.protocol,
        limit=experiment.limit,
        n_clusters=planned.n_clusters,
        version=planned.version,
        recipe=planned.recipe,
        code=code_versions(planned.row),
        finished_at=time.time(),
        n_images=planned.snapshot.info.n_images if planned.snapshot else None,
        deterministic=all(node.description.deterministic for node in nodes),
        outside_data=[t if isinstance(t, str) else str(node.part) for node, t in outside if t],
        params={node.label: node.description.params for node in nodes},
        **fields,
    )


def code_versions(row: Row) -> dict[str, str]:
    """A hash of the code of each class that is named by its path."""
    identities = (node.part.identity for node in row.node.members)
    return {target: version for target, version in identities if target}


def _merged(environments: list[dict[str, Any]]) -> dict[str, Any]:
    """The last step's, with the libraries and GPU of those before it."""
    return environments[-1] | {
        section: {name: value for each in environments for name, value in each[section].items()}
        for section in ("versions", "hardware")
    }
