"""Scores that a report computes from the stored labels: plugin metrics, and agreement."""

import functools
import math
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError, summarise, unknown
from ..methods.registry import Registry
from ..scores import metrics
from ..scores.titles import LABEL_FREE_TITLES, TITLES
from ..store.records import Run
from ..store.view import View

DEFAULT_METRICS = ("acc", "nmi", "ari")
_AGREEMENT_PARTNERS = 10
_TITLES = TITLES | LABEL_FREE_TITLES


@dataclass(frozen=True)
class Metric:
    name: str
    sign: int = 1  # -1 where lower is better

    @property
    def title(self) -> str:
        return _TITLES.get(self.name, self.name)

    @property
    def is_testable(self) -> bool:
        # Each seed's agreement involves the other seeds, so they are not independent samples.
        return self.name != "agreement"


def metric_names(wanted: str | Sequence[str]) -> list[str]:
    """The names, once each is known to exist."""
    listed = wanted.split(",") if isinstance(wanted, str) else wanted
    names = list(dict.fromkeys(name.strip() for name in listed if name.strip()))
    for name in set(names) - set(_TITLES):
        if name not in (offered := Registry().offers["metric"]):
            raise unknown("metric", name, [*_TITLES, *offered])
    return names


def choose_metrics(
    results: View, wanted: str | Sequence[str] | None, stored: list[str] | None
) -> tuple[list[Metric], list[Metric]]:
    """The metrics for data sets with labels and for those without, computed where missing."""
    if not wanted and stored:  # the folder may come from someone with other plugins
        wanted = [name for name in stored if name in _TITLES or name in Registry().offers["metric"]]
    names = metric_names(wanted or ())
    labelled = [name for name in names if name not in LABEL_FREE_TITLES]
    label_free = [name for name in names if name in LABEL_FREE_TITLES]
    return (
        [Metric(n) if n in _TITLES else _compute(results, n) for n in labelled or DEFAULT_METRICS],
        [Metric(name) for name in label_free or LABEL_FREE_TITLES],
    )


def metric_function(name: str) -> Callable[[np.ndarray, np.ndarray], float]:
    target = Registry().find("metric", name).target
    target = pkgutil.resolve_name(target) if isinstance(target, str) else target
    return target() if isinstance(target, type) else target


def _compute(results: View, name: str) -> Metric:
    offer = Registry().find("metric", name)
    true_labels = functools.cache(lambda store, key: store.dataset_arrays(key).get("labels"))
    try:
        function = metric_function(name)
        for run in results.runs:
            true = true_labels(results.store_of(run), run.data) if run.status == "ok" else None
            if true is not None:
                value = float(function(true.copy(), results.labels(run)))
                run.scores |= {name: value} if math.isfinite(value) else {}
    except Exception as error:
        message = f"the metric '{name}' from {offer.package} failed: {summarise(error)}"
        raise InputError(message) from error
    return Metric(name, 1 if getattr(function, "higher_is_better", True) else -1)


def add_agreement(results: View, runs: list[Run]) -> None:
    """Each run's mean ARI with the same method's other seeds."""
    labels = functools.lru_cache(2 * _AGREEMENT_PARTNERS)(lambda i: results.labels(runs[i]))
    for index, run in enumerate(runs if len(runs) > 1 else []):
        steps = range(1, min(len(runs), _AGREEMENT_PARTNERS + 1))
        tables = (
            metrics.contingency(labels(index), labels((index + s) % len(runs))) for s in steps
        )
        run.scores["agreement"] = float(np.mean([metrics.adjusted_rand(t) for t, _ in tables]))
