"""One data set's methods on one metric: their order, and how sure it is."""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from . import stats
from .cells import Cell
from .options import Options
from .scoring import Metric

MOST_METHODS_FOR_ALL_PAIRS = 200

Verdict = Literal["better", "worse", "close", "undecided", "untestable"]
Standing = Verdict | Literal["best", "baseline", ""]


@dataclass(frozen=True)
class Comparison:
    """`first` against `second`, over all their seeds. What could not be tested is NaN."""

    first: str
    second: str
    difference: float
    low: float  # of the 95% interval, which is not corrected
    high: float
    p_value: float
    p_holm: float
    p_close: float
    effect_size: float
    verdict: Verdict
    note: str
    family: int  # how many comparisons the correction is over


class _Family:
    """Comparisons that are corrected together."""

    def __init__(
        self, ranking: "Ranking", pairs: list[tuple[str, str]], size: int | None = None
    ) -> None:
        place = {method: index for index, method in enumerate(ranking.methods)}
        a, b = np.array([[place[x], place[y]] for x, y in pairs], int).reshape(-1, 2).T
        self._position = {pair: index for index, pair in enumerate(pairs)}
        self._tests = stats.compare(ranking.evidence, a, b, ranking.options.margin, size)
        self._verdicts = {way: self._tests.verdicts(way * ranking.metric.sign) for way in (1, -1)}
        self._size = size or int((self._tests.note == "").sum())

    def find(self, first: str, second: str) -> Comparison | None:
        way = 1 if (first, second) in self._position else -1
        index, tests = self._position.get((first, second)[::way]), self._tests  # type: ignore[arg-type]
        if index is None:
            return None
        low, high = (tests.ci_low, tests.ci_high)[::way]
        return Comparison(
            first,
            second,
            difference=way * tests.mean_diff.item(index),
            low=way * low.item(index),
            high=way * high.item(index),
            p_value=tests.p_value.item(index),
            p_holm=tests.p_holm.item(index),
            p_close=tests.p_close.item(index),
            effect_size=way * tests.effect_size.item(index),
            verdict=self._verdicts[way].item(index),
            note=tests.note.item(index),
            family=self._size,
        )


class Ranking:
    """`shown` has the table's figures, and `order` lists their methods from the best.

    On a label-free metric, a method with a collapsed seed comes after all the others.
    """

    def __init__(
        self,
        cells: dict[str, Cell],
        metric: Metric,
        options: Options,
        resampled: dict[str, np.ndarray] | None = None,
        n_images: int = 0,
    ) -> None:
        self.cells, self.metric, self.options = cells, metric, options
        shown = {method: cell.shown(metric.name) for method, cell in cells.items()}
        self.shown = {method: value for method, value in shown.items() if value is not None}
        self.methods = list(self.shown)
        self.barred = {m for m in self.methods if metric.is_label_free and cells[m].collapsed}
        self.order = sorted(
            self.methods, key=lambda m: (m in self.barred, -metric.sign * self.shown[m])
        )
        self.best = next((method for method in self.order if method not in self.barred), None)
        reference = options.baseline or self.best
        self.reference = reference if reference in self.shown else None
        self.evidence = stats.Evidence(
            self._samples(),
            np.array([cells[method].is_exact for method in self.methods], bool),
            options.test == "paired",
            np.array([resampled[m] for m in self.methods]) if resampled and self.methods else None,
            n_images,
        )

    def is_best(self, method: str) -> bool:
        return method not in self.barred and self.shown[method] == self.shown.get(self.best or "")

    def standing(self, method: str) -> Standing:
        """Against the baseline, or else the best. A best seed has none: tests are of all seeds."""
        if method == self.options.baseline:
            return "baseline"
        if self.is_best(method) and not self.options.baseline:
            return "best"
        if self.options.aggregate == "best" or method in self.barred:
            return ""
        found = self._marks.find(method, self.reference or "")
        return found.verdict if found else ""

    def comparison(self, first: str, second: str) -> Comparison | None:
        """Corrected as the marks are if one of the two is the reference, or else over all pairs."""
        return self._marks.find(first, second) or self._among_all(first, second)

    def comparisons(self) -> list[Comparison]:
        """Every pair once, and the baseline's first. The others are corrected over all pairs."""
        baseline = self.options.baseline
        found = [self._marks.find(method, baseline or "") for method in self.methods]
        found += [self._among_all(*pair) for pair in self._pairs if baseline not in pair]
        return [comparison for comparison in found if comparison]

    def interval(self, method: str) -> tuple[float, float] | None:
        """The 95% interval of the mean over all seeds, and under the bootstrap over images too."""
        half, mean = self._half_intervals[method], self.cells[method].mean(self.metric.name)
        return None if mean is None or math.isnan(half) else (mean - half, mean + half)

    def _among_all(self, first: str, second: str) -> Comparison | None:
        found = self._all_pairs.find(first, second)
        if not found and self._pairs and first != second and {first, second} <= set(self.shown):
            return _Family(self, [(first, second)], self._pair_count).find(first, second)
        return found

    @functools.cached_property
    def _half_intervals(self) -> dict[str, float]:
        halves = stats.half_intervals(self.evidence) * (1 if self.metric.is_testable else np.nan)
        return dict(zip(self.methods, halves.tolist()))

    @property
    def _pair_count(self) -> int:
        return math.comb(len(self.methods), 2)

    @functools.cached_property
    def _rivals(self) -> list[tuple[str, str]]:
        if self.reference is None or not self.metric.is_testable:
            return []
        return [(method, self.reference) for method in self.methods if method != self.reference]

    @functools.cached_property
    def _pairs(self) -> list[tuple[str, str]]:
        if len(self.methods) > MOST_METHODS_FOR_ALL_PAIRS or not self.metric.is_testable:
            return self._rivals
        return list(itertools.combinations(self.methods, 2))

    @functools.cached_property
    def _marks(self) -> _Family:
        return _Family(self, self._rivals)

    @functools.cached_property
    def _all_pairs(self) -> _Family:
        is_cut = len(self._pairs) < self._pair_count
        return _Family(self, self._pairs, self._pair_count if is_cut else None)

    def _samples(self) -> np.ndarray:
        seeds = sorted({run.seed for method in self.methods for run in self.cells[method].runs})
        position = {seed: index for index, seed in enumerate(seeds)}
        samples = np.full((len(self.methods), len(seeds)), np.nan)
        for row, method in zip(samples, self.methods):
            for run in self.cells[method].runs:
                row[position[run.seed]] = run.scores.get(self.metric.name, np.nan)
        return samples
