"""Scoring a finished run and storing it. Only here do predictions meet the true labels."""

import time
from typing import Any

import numpy as np

from ..execution.tasks import Outcome
from ..files.cache import Cache
from ..plan.steps import PlannedRun, Step
from ..scores import metrics
from .folder import Store
from .records import Run, StepPictures


class Recorder:
    def __init__(self, store: Store, cache: Cache) -> None:
        self.store, self.cache = store, cache

    def failure(self, planned: PlannedRun, outcome: Outcome) -> None:
        details = {name: getattr(outcome, name) for name in ("error", "traceback", "warnings")}
        self.store.save_run(self._record(planned, status=outcome.status, **details))

    def success(self, planned: PlannedRun) -> None:
        step = planned.step
        assert step
        labels = self.cache.read(step.result("test"))
        accounts = {member: self._account(member, step) for member in step.lineage()}
        own = accounts[step]
        if "labels" in planned.data["arrays"]:
            scores = metrics.score(self.cache.read(planned.data["arrays"]["labels"]), labels)
        else:
            scores = {} if own["silhouette"] is None else {"silhouette": own["silhouette"]}
        pictured = {}
        for member, account in accounts.items():
            pictures = StepPictures.model_validate(account)
            if pictures != StepPictures():
                self.store.save_pictures(member.key, pictures)
                pictured[member.node.label] = member.key
        run = self._record(
            planned,
            status="ok",
            scores=scores,
            n_clusters_found=len(np.unique(labels[labels != metrics.NOISE])),
            encode_seconds=sum(a["total"] for member, a in accounts.items() if member is not step),
            cluster_seconds=own["total"],
            warnings=[
                f"{m.node.part}: {text}" for m, a in accounts.items() for text in a["warnings"]
            ],
            flags=[f"{m.node.part}: {text}" for m, a in accounts.items() for text in a["flags"]],
            notes={m.node.label: a["notes"] for m, a in accounts.items() if a["notes"]},
            environment=_merged([account["environment"] for account in accounts.values()]),
            steps=pictured,
        )
        self.store.save_run(run, labels)

    def _account(self, member: Step, goal: Step) -> dict[str, Any]:
        """What a step reported, and its time in full, however many methods share it."""
        splits = {member.fit_split} if member.is_clustering else {"test"}
        splits |= {other.fit_split for other in goal.lineage() if member in other.parents}
        metas = [self.cache.meta(member.result(split)) or {} for split in sorted(splits)]
        total = metas[0]["fit_seconds"] + sum(meta["seconds"] for meta in metas)
        return {**metas[0], "total": total}

    @staticmethod
    def _record(planned: PlannedRun, **fields: Any) -> Run:
        nodes = list(planned.step.node.walk()) if planned.step else []
        outside = [node.description.outside_data or "" for node in nodes]
        return Run(
            id=planned.id,
            **planned.identity,
            finished_at=time.time(),
            n_images=planned.data.get("n_images"),
            deterministic=bool(nodes) and all(node.description.deterministic for node in nodes),
            outside_data=[
                text if isinstance(text, str) else str(node.part)
                for node, text in zip(nodes, outside)
                if text
            ],
            params={node.label: node.description.params for node in nodes},
            **fields,
        )


def _merged(environments: list[dict[str, Any]]) -> dict[str, Any]:
    """The last step's, with the libraries and GPU of those before it."""
    return environments[-1] | {
        section: {name: value for each in environments for name, value in each[section].items()}
        for section in ("versions", "hardware")
    }
