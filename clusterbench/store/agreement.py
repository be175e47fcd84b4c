"""Label-free scores that depend on the other runs, and so are computed when results are read."""

import collections
import functools

import numpy as np

from ..scores import metrics
from .view import View

_PARTNERS = 10


def add_agreement(results: View) -> None:
    """Each run's mean ARI with the same method's other seeds."""
    groups = collections.defaultdict(list)
    for run in results.runs:
        if run.status == "ok" and not run.deterministic:
            groups[run.setting, run.method].append(run)
    for runs in groups.values():
        labels = functools.cache(lambda i, runs=runs: results.labels(runs[i]))
        for index, run in enumerate(runs if len(runs) > 1 else []):
            steps = range(1, min(len(runs), _PARTNERS + 1))
            tables = (
                metrics.contingency(labels(index), labels((index + s) % len(runs))) for s in steps
            )
            run.scores["agreement"] = float(np.mean([metrics.adjusted_rand(t) for t, _ in tables]))
