"""From runs to the numbers of a report: a column for each setting, a cell for each method."""

import collections
import dataclasses
import functools
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..store.agreement import add_agreement
from ..store.records import DatasetInfo, Run
from ..store.sweeps import dataset_recipe
from ..store.view import View
from .cells import Cell
from .naming import Naming
from .options import Options, stored_table
from .ranking import Ranking
from .ranks import Friedman, friedman
from .resampling import resampled_scores
from .scoring import Metric, choose_metrics, is_known, known_names, metric_names

_SETTING_NAMES = ("dataset", "data", "budget", "protocol", "limit", "n_clusters")
_EXTRAS = ("time", "seeds")


@dataclass
class Column:
    title: str
    key: str  # the title in the CSV files, where a path is kept whole
    example: Run  # for the setting, which all of its runs share
    info: DatasetInfo | None
    cells: dict[str, Cell]
    rankings: dict[str, Ranking]

    @property
    def lead(self) -> Ranking:
        return next(iter(self.rankings.values()))


class Analysis:
    """Methods go by the names that the report shows, here and in all that it holds."""

    def __init__(self, results: View, options: Options) -> None:
        self.results = results
        add_agreement(results)
        table = stored_table(results.experiments)
        self.naming = naming = Naming(results.runs, options, table)
        self.options = options = dataclasses.replace(
            options,
            baseline=naming.baseline(options.baseline) if options.baseline else None,
            percent=table.percent if options.percent is None else options.percent,
        )
        self.fields = self._fields(table.columns)
        names = [name for name in self.fields if name not in _EXTRAS]
        self._labelled, self._label_free = choose_metrics(results, names, bool(options.percent))
        rows = {method: index for index, method in enumerate(naming.methods)}
        sets = {dataset: index for index, dataset in enumerate(naming.datasets)}
        self.runs = [run for run in results.runs if run.method in rows and run.dataset in sets]
        present = {run.method for run in self.runs}
        self.methods = [new for old, new in naming.methods.items() if old in present]
        settings = sorted(dict.fromkeys(run.setting for run in self.runs), key=lambda s: sets[s[0]])
        grouped: dict[tuple, dict[str, Cell]] = {setting: {} for setting in settings}
        for run in sorted(self.runs, key=lambda run: rows[run.method]):
            cell = Cell([], options.aggregate)
            grouped[run.setting].setdefault(naming.methods[run.method], cell).attempts.append(run)
        self.columns = [self._column(cells, settings) for cells in grouped.values()]

    def _fields(self, stored: list[str]) -> list[str]:
        """The names of each data set's metrics, with "time" and "seeds" if the table has them."""
        if self.options.columns:
            return known_names(self.options.columns, "--columns name", _EXTRAS)
        if self.options.metrics:
            return [*metric_names(self.options.metrics), *_EXTRAS]
        asked = [info.metrics for info in self.results.experiments if info.metrics]
        names = stored or [*(asked[-1] if asked else ()), *_EXTRAS]
        # The folder may come from someone with other plugins.
        missing = [name for name in names if name not in _EXTRAS and not is_known(name)]
        self.naming.remarks += [
            f"No metric '{name}' is installed, so it is left out." for name in missing
        ]
        return [name for name in names if name not in missing]

    def _column(self, cells: dict[str, Cell], settings: list[tuple]) -> Column:
        example = next(iter(cells.values())).attempts[0]
        info = self.results.store_of(example).dataset(example.data)
        metrics = self._label_free if info and not info.class_names else self._labelled
        resampled = self._resampled(cells, [m for m in metrics if not m.is_label_free])
        scored = info.n_images - info.n_unlabelled if info else 0
        rankings = {
            m.name: Ranking(cells, m, self.options, resampled.get(m.name), scored) for m in metrics
        }
        details = _details(example.setting, settings)
        title, key = self.naming.short(example.dataset), self.naming.datasets[example.dataset]
        return Column(title + details, key + details, example, info, cells, rankings)

    def _resampled(
        self, cells: dict[str, Cell], metrics: list[Metric]
    ) -> dict[str, dict[str, np.ndarray]]:
        """For each metric and method, the mean over its seeds on each draw of the images."""
        runs = [run for cell in cells.values() for run in cell.runs]
        if self.options.test != "bootstrap" or not runs or not metrics:
            return {}
        true = self.results.store_of(runs[0]).dataset_arrays(runs[0].data).get("labels")
        if true is None:
            raise InputError(
                f"--test bootstrap: the stored labels of {runs[0].dataset} are damaged"
            )
        scores = resampled_scores(true, map(self.results.labels, runs), metrics)
        ends = np.cumsum([len(cell.runs) for cell in cells.values()])
        return {
            name: {
                method: np.ma.masked_invalid(own).mean(axis=0).filled(np.nan)
                for method, own in zip(cells, np.split(values, ends))
                if len(own)
            }
            for name, values in scores.items()
        }

    @functools.cached_property
    def rank_tests(self) -> list[tuple[list[Column], list[str], Friedman]]:
        """A Friedman test for each group of three or more data sets that were run alike.

        Variants of one data set, such as a sweep of its imbalance, are no independent evidence, so
        only the first of them counts.
        """
        groups: dict[tuple, dict[tuple, Column]] = collections.defaultdict(dict)
        for column in self.columns:
            if column.lead.methods:
                alike = (*column.example.setting[2:], column.lead.metric.name)
                groups[alike].setdefault(dataset_recipe(column.example).owners, column)
        tests = []
        for columns in (list(group.values()) for group in groups.values()):
            methods = [
                method
                for method in self.methods
                if all(method in c.lead.shown and method not in c.lead.barred for c in columns)
            ]
            if len(columns) >= 3 and len(methods) >= 2:
                metric = columns[0].lead.metric
                means = [[c.cells[m].mean(metric.name) for m in methods] for c in columns]
                tests.append((columns, methods, friedman(metric.sign * np.array(means))))
        return tests


def _details(setting: tuple, settings: list[tuple]) -> str:
    """Whatever tells a column from others of the same data set."""
    rivals = [other for other in settings if other[0] == setting[0]]
    differing = [i for i in range(2, len(setting)) if len({other[i] for other in rivals}) > 1]
    details = [f"{_SETTING_NAMES[i]} {setting[i] or 'unset'}" for i in differing]
    if sum(other[2:] == setting[2:] for other in rivals) > 1:
        details.append(f"data {setting[1][:8] or 'not loaded'}")
    return f" ({', '.join(details)})" if details else ""
