"""From runs to the numbers of a report: a column for each setting, a cell for each method."""

import collections
import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..errors import InputError, unknown
from ..store.records import DatasetInfo, Run
from ..store.view import View
from . import stats
from .scoring import Metric, add_agreement, choose_metrics

MOST_METHODS_FOR_ALL_PAIRS = 200
_SETTING_NAMES = ("dataset", "data", "budget", "protocol", "limit", "n_clusters")

Standing = Literal["best", "tied", "untestable", "worse", ""]


@dataclass(frozen=True)
class Options:
    metrics: str | Sequence[str] | None = None
    aggregate: str = "mean"
    baseline: str | None = None
    test: str = "welch"

    def __post_init__(self) -> None:
        for name, allowed in (("aggregate", ("mean", "best")), ("test", ("welch", "paired"))):
            if getattr(self, name) not in allowed:
                raise unknown(f"--{name}", getattr(self, name), allowed)


@dataclass
class Cell:
    """One method's runs in one column."""

    attempts: list[Run]

    @functools.cached_property
    def runs(self) -> list[Run]:
        return [run for run in self.attempts if run.status == "ok"]

    def values(self, metric: str) -> np.ndarray:
        return np.array([run.scores[metric] for run in self.runs if metric in run.scores])

    def shown(self, metric: str, aggregate: str) -> float | None:
        """The mean, or the score of the one seed with the best ACC."""
        if aggregate == "best" and self.runs:
            best = max(self.runs, key=lambda r: r.scores.get("acc", r.scores.get("silhouette", -1)))
            return best.scores.get(metric)
        values = self.values(metric)
        return float(values.mean()) if len(values) else None

    def spread(self, metric: str) -> float | None:
        values = self.values(metric)
        return float(values.std(ddof=1)) if len(values) > 1 else None

    @property
    def seconds(self) -> float | None:
        times = [(run.encode_seconds or 0) + (run.cluster_seconds or 0) for run in self.runs]
        return float(np.mean(times)) if times else None


class Ranking:
    """One column's methods on one metric, with the tests between them."""

    def __init__(self, cells: dict[str, Cell], metric: Metric, options: Options) -> None:
        self.metric, self.options = metric, options
        shown = {
            method: cell.shown(metric.name, options.aggregate) for method, cell in cells.items()
        }
        self.shown = {method: value for method, value in shown.items() if value is not None}
        self.methods = list(self.shown)
        self.order = sorted(self.methods, key=lambda method: -metric.sign * self.shown[method])
        self.samples = self._samples(cells)
        self.pairs, self.family = self._pairs()
        a, b = np.array(self.pairs, int).reshape(-1, 2).T
        self.tests = stats.compare(self.samples, a, b, options.test == "paired", self.family)
        self._position = {
            (self.methods[i], self.methods[j]): index for index, (i, j) in enumerate(self.pairs)
        }

    def _samples(self, cells: dict[str, Cell]) -> np.ndarray:
        seeds = sorted({run.seed for method in self.methods for run in cells[method].runs})
        position = {seed: index for index, seed in enumerate(seeds)}
        samples = np.full((len(self.methods), len(seeds)), np.nan)
        for row, method in zip(samples, self.methods):
            for run in cells[method].runs:
                row[position[run.seed]] = run.scores.get(self.metric.name, np.nan)
        return samples

    def _pairs(self) -> tuple[list[tuple[int, int]], int | None]:
        count, baseline = len(self.methods), self.options.baseline
        if not self.metric.is_testable or (baseline and baseline not in self.methods):
            return [], None
        if not baseline and count <= MOST_METHODS_FOR_ALL_PAIRS:
            return list(itertools.combinations(range(count), 2)), None
        reference = self.methods.index(baseline or self.order[0])
        pairs = [(index, reference) for index in range(count) if index != reference]
        # The best was picked by its score, so correct for every pair that it was picked from.
        return pairs, None if baseline else count * (count - 1) // 2

    def find(self, first: str, second: str) -> tuple[int, int] | None:
        """The pair's place in `tests`, and the sign that makes its difference first - second."""
        for pair, sign in (((first, second), 1), ((second, first), -1)):
            if pair in self._position:
                return self._position[pair], sign
        return None

    def standing(self, method: str) -> Standing:
        """How the method compares with the best one, or with the baseline if there is one."""
        if self.shown[method] == self.shown[self.order[0]]:
            return "best"
        found = self.find(method, self.options.baseline or self.order[0])
        if found is None or self.options.aggregate == "best":
            return ""
        p_holm = self.tests.p_holm[found[0]]
        if np.isnan(p_holm):
            return "untestable"
        is_behind = self.metric.sign * found[1] * self.tests.mean_diff[found[0]] < 0
        return "worse" if p_holm < stats.ALPHA and is_behind else "tied"


@dataclass
class Column:
    title: str
    example: Run  # for the setting, which all of its runs share
    info: DatasetInfo | None
    cells: dict[str, Cell]
    rankings: dict[str, Ranking]

    @property
    def lead(self) -> Ranking:
        return next(iter(self.rankings.values()))


class Analysis:
    def __init__(self, results: View, options: Options) -> None:
        self.results = results
        self.methods = list(dict.fromkeys(run.method for run in results.runs))
        self.options = options = self._with_baseline(options)
        asked = [info.metrics for info in results.experiments if info.metrics]
        labelled, label_free = choose_metrics(
            results, options.metrics, asked[-1] if asked else None
        )
        grouped: dict[tuple, dict[str, Cell]] = collections.defaultdict(dict)
        for run in results.runs:
            grouped[run.setting].setdefault(run.method, Cell([])).attempts.append(run)
        self.columns = []
        for setting, cells in grouped.items():
            example = next(iter(cells.values())).attempts[0]
            info = results.store_of(example).dataset(example.data)
            metrics = label_free if info and not info.class_names else labelled
            if metrics is label_free:
                for cell in cells.values():
                    add_agreement(results, cell.runs)
            rankings = {metric.name: Ranking(cells, metric, options) for metric in metrics}
            self.columns.append(
                Column(_title(setting, list(grouped)), example, info, cells, rankings)
            )

    def _with_baseline(self, options: Options) -> Options:
        """The baseline may be given as a method, or as an encoder that only one method uses."""
        name = options.baseline
        if name is None or name in self.methods:
            return options
        matches = {run.method for run in self.results.runs if run.encoder == name}
        if len(matches) > 1:
            raise InputError(f"--baseline: '{name}' could be {' or '.join(sorted(matches))}")
        if not matches:
            raise unknown("--baseline method", name, self.methods)
        return Options(options.metrics, options.aggregate, matches.pop(), options.test)

    @functools.cached_property
    def rank_tests(self) -> list[tuple[list[Column], list[str], stats.Friedman]]:
        """A Friedman test for each group of three or more data sets that were run alike."""
        groups: dict[tuple, dict[str, Column]] = collections.defaultdict(dict)
        for column in self.columns:
            if column.lead.methods:
                alike = (*column.example.setting[2:], column.lead.metric.name)
                groups[alike].setdefault(column.example.dataset, column)
        tests = []
        for columns in (list(group.values()) for group in groups.values()):
            methods = [m for m in self.methods if all(m in c.lead.shown for c in columns)]
            if len(columns) >= 3 and len(methods) >= 2:
                metric = columns[0].lead.metric
                means = [[c.cells[m].values(metric.name).mean() for m in methods] for c in columns]
                tests.append((columns, methods, stats.friedman(metric.sign * np.array(means))))
        return tests


def _title(setting: tuple, settings: list[tuple]) -> str:
    """The data set's name, and whatever tells it from other columns of the same data set."""
    rivals = [other for other in settings if other[0] == setting[0]]
    differing = [i for i in range(2, len(setting)) if len({other[i] for other in rivals}) > 1]
    details = [f"{_SETTING_NAMES[i]} {setting[i] or 'unset'}" for i in differing]
    if sum(other[2:] == setting[2:] for other in rivals) > 1:
        details.append(f"data {setting[1][:8] or 'not loaded'}")
    return f"{setting[0]} ({', '.join(details)})" if details else setting[0]
