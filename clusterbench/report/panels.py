"""What the page knows of each data set and method, for the parts that its scripts draw."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from ..experiment.spec import format_value
from ..pages.render import picture_address
from ..plugin.arrays import preview_indices
from ..plugin.pictures import contact_sheet
from ..store.records import Run, StepPictures
from ..store.view import View
from .analysis import Column
from .cells import Cell, seed_list
from .confusion import Cluster, Confusion, labelled_clusters, unlabelled_clusters
from .ranking import Ranking

MOST_PICTURED = 200  # methods, for each data set
MOST_PAIRED = 50
_SPRITE_COLUMNS = 20


@dataclass(frozen=True)
class Sprite:
    """A data set's previews as one picture, from which every tile is cut."""

    address: str
    columns: int
    rows: int
    aspect: float


@dataclass(frozen=True)
class Gallery:
    """One run's pictures."""

    which: str
    clusters: list[Cluster]
    n_clusters: int
    confusion: Confusion | None
    previews: np.ndarray  # the cluster of each
    steps: list[tuple[str, str]]  # each one's label, and its key among the page's step pictures
    encoder: str
    inputs: list[str]  # the steps that the encoder is built on


@dataclass(frozen=True)
class MethodPanel:
    name: str
    failures: list[tuple[str, str]]  # each with its traceback
    flags: list[str]
    parameters: list[tuple[str, str]]
    gallery: Gallery | None


@dataclass(frozen=True)
class PairTests:
    metric: str
    shown: list[str | None]  # each method's mean over all seeds
    decimals: int
    pairs: dict[str, list[float | str | None]]  # "i,j": difference, low, high, p, verdict


@dataclass(frozen=True)
class DatasetPanel:
    title: str
    key: str
    noun: str
    n_images: int
    class_names: list[str]
    class_sizes: np.ndarray
    previews: np.ndarray | None  # the class of each, or -1
    methods: list[MethodPanel]
    tests: list[PairTests]


class Panels:
    """Pictures that several runs share are kept once."""

    def __init__(self, results: View) -> None:
        self._results = results
        self.sprites: dict[str, Sprite] = {}
        self.steps: dict[str, StepPictures] = {}

    def dataset(self, column: Column, methods: list[str]) -> DatasetPanel:
        key, info = column.example.data, column.info
        arrays = self._results.store_of(column.example).dataset_arrays(key) if info else {}
        previews, true = arrays.get("previews"), arrays.get("labels")
        if previews is not None and previews.ndim == 4 and previews.size:
            self.sprites[key] = self.sprites.get(key) or _sprite(previews)
        names = info.class_names if info else []
        panels = []
        for place, method in enumerate(methods):
            cell = column.cells[method]
            is_pictured = cell.runs and place < MOST_PICTURED and (true is not None or not names)
            gallery = self._gallery(cell, true, len(names)) if is_pictured else None
            panels.append(_method(method, cell, gallery))
        return DatasetPanel(
            column.title,
            key,
            "row" if info and len(info.shape) == 1 else "image",
            info.n_images if info else 0,
            names,
            np.array([]) if true is None else np.bincount(true[true >= 0], minlength=len(names)),
            None if true is None else true[preview_indices(len(true))],
            panels,
            [_tests(ranking, methods) for ranking in column.rankings.values()],
        )

    def _gallery(self, cell: Cell, true: np.ndarray | None, n_classes: int) -> Gallery:
        run = cell.pictured
        predicted, store = self._results.labels(run), self._results.store_of(run)
        for key in run.steps.values():
            if key not in self.steps:
                self.steps[key] = store.pictures(key) or StepPictures()
        clusters, confusion = (
            (unlabelled_clusters(predicted), None)
            if true is None
            else labelled_clusters(true, predicted, n_classes)
        )
        return Gallery(
            cell.pictured_phrase,
            clusters,
            len(np.unique(predicted[predicted >= 0])),
            confusion,
            predicted[preview_indices(len(predicted))],
            list(run.steps.items()),
            run.encoder,
            [label for label in list(run.params)[1:] if label != run.encoder],
        )


def _sprite(previews: np.ndarray) -> Sprite:
    count, height, width, channels = previews.shape
    sheet = contact_sheet(previews, _SPRITE_COLUMNS, gap=0).convert("L" if channels == 1 else "RGB")
    # JPEG's blocks must not straddle two tiles.
    is_jpeg = min(height, width) >= 32 and height % 8 == width % 8 == 0
    address = picture_address(sheet, "jpeg" if is_jpeg else "png", quality=85, subsampling=0)
    return Sprite(address, _SPRITE_COLUMNS, math.ceil(count / _SPRITE_COLUMNS), width / height)


def _method(name: str, cell: Cell, gallery: Gallery | None) -> MethodPanel:
    failed: dict[tuple[str, str], list[Run]] = {}
    for run in cell.attempts:
        if run.status != "ok":
            failed.setdefault((run.status, run.error), []).append(run)
    failures = [
        (f"{seed_list([run.seed for run in runs])}, {status}: {error}", runs[0].traceback)
        for (status, error), runs in failed.items()
    ]
    run = cell.pictured if cell.runs else cell.attempts[0]
    parameters = [
        (label, ", ".join(f"{key}={format_value(value)}" for key, value in values.items()))
        for label, values in run.params.items()
        if values
    ]
    return MethodPanel(name, failures, run.flags, parameters, gallery)


def _tests(ranking: Ranking, methods: list[str]) -> PairTests:
    """Every pair among the best, and every method against the one that the marks refer to."""
    metric, unit = ranking.metric, 100 if ranking.metric.percent else 1
    wanted = set(itertools.combinations(range(min(len(methods), MOST_PAIRED)), 2))
    if ranking.reference:
        place = methods.index(ranking.reference)
        wanted |= {(min(place, i), max(place, i)) for i in range(len(methods)) if i != place}
    pairs: dict[str, list[float | str | None]] = {}
    for i, j in sorted(wanted):
        if found := ranking.comparison(methods[i], methods[j]):
            numbers = unit * found.difference, unit * found.low, unit * found.high, found.p_holm
            rounded = [float(f"{n:.5g}") if math.isfinite(n) else None for n in numbers]
            pairs[f"{i},{j}"] = [*rounded, found.verdict]
    means = [ranking.cells[method].mean(metric.name) for method in methods]
    shown = [None if mean is None else metric.format(mean) for mean in means]
    return PairTests(metric.heading, shown, 1 if metric.percent else 3, pairs)
