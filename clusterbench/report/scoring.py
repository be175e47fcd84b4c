"""The metrics of a report. A plugin's are computed here, from the stored labels."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError, summarise, unknown
from ..methods.registry import Registry
from ..scores import metrics
from ..scores.titles import LABEL_FREE_TITLES, TITLES
from ..store.view import View

DEFAULT_METRICS = ("acc", "nmi", "ari")
_TITLES = TITLES | LABEL_FREE_TITLES


@dataclass(frozen=True)
class Metric:
    name: str
    sign: int = 1  # -1 where lower is better
    percent: bool = False
    function: Callable[[np.ndarray, np.ndarray], float] | None = None  # a plugin's

    @property
    def title(self) -> str:
        return _TITLES.get(self.name, self.name)

    @property
    def heading(self) -> str:
        return self.title + " (%)" * self.percent + " (lower is better)" * (self.sign < 0)

    @property
    def is_label_free(self) -> bool:
        return self.name in LABEL_FREE_TITLES

    @property
    def is_testable(self) -> bool:
        # One run's value involves the other runs, so the seeds are not independent samples.
        return self.name not in ("agreement", "consensus", "merit")

    def format(self, value: float, sign: str = "") -> str:
        return f"{100 * value:{sign}z.1f}" if self.percent else f"{value:{sign}z.3f}"

    def of(self, true: np.ndarray, predicted: np.ndarray) -> float:
        """A plugin's score, or NaN where it has none."""
        assert self.function
        with _blaming(self.name):
            value = float(self.function(true, predicted))
        return value if math.isfinite(value) else math.nan


def metric_names(wanted: str | Sequence[str]) -> list[str]:
    return known_names(wanted, "metric")


def known_names(wanted: str | Sequence[str], what: str, extras: Sequence[str] = ()) -> list[str]:
    """The names, once each is known to be a metric or one of `extras`."""
    texts = [wanted] if isinstance(wanted, str) else wanted
    names = dict.fromkeys(name.strip() for text in texts for name in text.split(","))
    for name in filter(None, names):
        if name not in extras and not is_known(name):
            raise unknown(what, name, [*_TITLES, *extras, *Registry().offers["metric"]])
    return list(filter(None, names))


def is_known(name: str) -> bool:
    return name in _TITLES or name in Registry().offers["metric"]


def choose_metrics(
    results: View, names: list[str], percent: bool
) -> tuple[list[Metric], list[Metric]]:
    """The metrics for data sets with labels and for those without, computed where missing."""
    chosen = [
        _built_in(name, percent) if name in _TITLES else _compute(results, name)
        for name in names or DEFAULT_METRICS
    ]
    label_free = [metric for metric in chosen if metric.is_label_free]
    defaults = ["merit"] * any("merit" in run.scores for run in results.runs)  # format 1 lacks it
    defaults += ["silhouette", "agreement"]
    return chosen, label_free or [_built_in(name, percent) for name in defaults]


def _built_in(name: str, percent: bool) -> Metric:
    return Metric(name, percent=percent and name not in ("merit", "separation"))


def _compute(results: View, name: str) -> Metric:
    with _blaming(name):
        function = Registry().metric(name)
    metric = Metric(name, 1 if getattr(function, "higher_is_better", True) else -1, False, function)
    true_labels = functools.cache(lambda store, key: store.dataset_arrays(key).get("labels"))
    for run in results.runs:
        true = true_labels(results.store_of(run), run.data) if run.status == "ok" else None
        if true is not None:
            is_scored = true != metrics.NOISE
            value = metric.of(true[is_scored], results.labels(run)[is_scored])
            run.scores |= {} if math.isnan(value) else {name: value}
    return metric


@contextlib.contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        package = Registry().find("metric", name).package
        message = f"the metric '{name}' from {package} failed: {summarise(error)}"
        raise InputError(message) from error
