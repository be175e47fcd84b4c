"""Label-free scores that depend on the other runs, and so are computed when results are read."""

import collections
import functools
from typing import Any

from ..plugin.arrays import sample_indices
from ..scores import between_runs
from .records import Run
from .view import View


def is_collapsed(run: Run) -> bool:
    return any("collapsed clusters" in flag for flag in run.flags) or run.n_clusters_found in (0, 1)


def add_agreement(results: View) -> None:
    """Put `agreement`, `consensus` and `merit` in the scores of the runs that lack them.

    A collapsed run judges no other, and scores 0: leaving it out would flatter its method's mean.
    """
    columns = collections.defaultdict(list)
    for run in results.runs:
        if run.status == "ok":
            columns[run.setting].append(run)
    for runs in columns.values():
        if not any("merit" in run.scores for run in runs):
            _score(results, runs)


def _score(results: View, runs: list[Run]) -> None:
    sample = functools.cache(lambda total: sample_indices(total, between_runs.IMAGES))
    sound = [run for run in runs if not is_collapsed(run)]
    clusterings = {}
    by_method: dict[str, list[Any]] = collections.defaultdict(list)
    for run in sound:
        labels = results.labels(run)
        clusterings[run.id] = between_runs.Clustering(
            run.method, labels[sample(len(labels))].astype("i4")
        )
        by_method[run.method] += [] if run.deterministic else [run]
    _put("consensus", sound, between_runs.consensus(list(clusterings.values())))
    for seeds in by_method.values():
        _put("agreement", seeds, between_runs.agreement([clusterings[run.id] for run in seeds]))
    for run in sound:
        if "separation" in run.scores:
            run.scores["merit"] = run.scores["separation"] * max(0, run.scores.get("consensus", 1))
    measured = {name for run in runs for name in run.scores}
    measured |= {"merit"} if "separation" in measured else set()
    for run in filter(is_collapsed, runs):
        run.scores |= {name: 0.0 for name in ("merit", "consensus") if name in measured}
        run.scores |= {} if run.deterministic else {"agreement": 0.0}
        if "silhouette" in measured:  # format 1 has none for a single cluster
            run.scores.setdefault("silhouette", 0.0)


def _put(name: str, runs: list[Run], values: list[float | None]) -> None:
    for run, value in zip(runs, values):
        run.scores |= {} if value is None else {name: value}
