"""Each method's pictures for the HTML page, made from the store alone."""

import base64
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..plugin.arrays import preview_indices
from ..plugin.pictures import contact_sheet, encode
from ..scores import metrics
from ..store.records import Run, StepPictures
from ..store.view import View
from .analysis import Column

SPRITE_COLUMNS = 20
_MOST_CLUSTERS = 30
_TILES_PER_CLUSTER = 14
_COLOURS = (
    *("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd"),
    *("#8c564b", "#e377c2", "#7f7f7f", "#bcbd22", "#17becf"),
)


@dataclass
class Gallery:
    """One data set's previews, as one picture that every method's contact sheets crop."""

    sprite: str
    rows: int
    indices: np.ndarray
    labels: np.ndarray | None
    class_names: list[str]


def gallery(results: View, column: Column) -> Gallery | None:
    arrays = (
        results.store_of(column.example).dataset_arrays(column.example.data) if column.info else {}
    )
    if not (arrays and column.info):
        return None
    sheet = contact_sheet(arrays["previews"], SPRITE_COLUMNS, gap=0)
    return Gallery(
        base64.b64encode(encode(sheet, "png")).decode(),
        math.ceil(len(arrays["previews"]) / SPRITE_COLUMNS),
        preview_indices(column.info.n_images),
        arrays.get("labels"),
        column.info.class_names,
    )


def panel(results: View, runs: list[Run], shown: Gallery, metric: str) -> dict[str, Any]:
    """The pictures of the median seed: a typical result rather than the best."""
    run = sorted(runs, key=lambda run: run.scores.get(metric, 0))[(len(runs) - 1) // 2]
    predicted, store = results.labels(run), results.store_of(run)
    steps = {label: store.pictures(key) or StepPictures() for label, key in run.steps.items()}
    class_of: dict[int, int] = {}
    confusion = None
    if shown.labels is not None:
        confusion, class_of = _confusion(shown.labels, predicted, shown.class_names)
    groups = (predicted if shown.labels is None else shown.labels)[shown.indices]
    return {
        "run": run,
        "confusion": confusion,
        "curves": [
            _curve(f"{label}: {stage}", points)
            for label, step in steps.items()
            for stage, points in step.losses.items()
        ],
        "reconstructions": [(k, s.reconstructions) for k, s in steps.items() if s.reconstructions],
        "map": _map(steps.get(run.encoder, StepPictures()).map, groups, shown.class_names),
        "sheets": _sheets(predicted, shown, class_of),
    }


def _confusion(
    true: np.ndarray, predicted: np.ndarray, names: list[str]
) -> tuple[dict[str, Any], dict[int, int]]:
    """The matrix with matched pairs on its diagonal, and the class matched to each cluster."""
    table, clusters = metrics.contingency(true, predicted)
    classes = np.unique(true)
    rows, columns = metrics.match(table, clusters)
    row_order = [*rows, *np.setdiff1d(range(len(classes)), rows)][:_MOST_CLUSTERS]
    column_order = [*columns, *np.setdiff1d(range(len(clusters)), columns)][:_MOST_CLUSTERS]
    matrix = {
        "clusters": [_cluster_name(cluster) for cluster in clusters[column_order]],
        "rows": [
            (names[classes[row]], [(n, n / table[row].sum()) for n in table[row, column_order]])
            for row in row_order
        ],
        "is_cut": max(table.shape) > _MOST_CLUSTERS,
    }
    return matrix, dict(zip(clusters[columns].tolist(), classes[rows].tolist()))


def _cluster_name(cluster: int) -> str:
    return "noise" if cluster == metrics.NOISE else str(cluster)


def _curve(title: str, points: list[tuple[int, float]]) -> dict[str, Any]:
    values = np.array(points)
    scaled = (values - values.min(axis=0)) / (np.ptp(values, axis=0) + 1e-30)
    return {
        "title": title,
        "path": " ".join(f"{x * 200:.0f},{(1 - y) * 80:.1f}" for x, y in scaled),
        "summary": f"{points[0][1]:.3g} at {points[0][0]}, {points[-1][1]:.3g} at {points[-1][0]}",
    }


def _map(
    points: list[tuple[int, int]], groups: np.ndarray, names: list[str]
) -> list[dict[str, str]]:
    return [
        {
            "name": names[group] if names else _cluster_name(group),
            "colour": _COLOURS[group % len(_COLOURS)],
            "path": "".join(f"M{x} {y}h0" for (x, y), own in zip(points, groups) if own == group),
        }
        for group in (np.unique(groups) if points else [])
    ]


def _sheets(
    predicted: np.ndarray, shown: Gallery, class_of: dict[int, int]
) -> list[dict[str, Any]]:
    clusters, sizes = np.unique(predicted, return_counts=True)
    largest = np.argsort(-sizes, kind="stable")[:_MOST_CLUSTERS]
    sheets = []
    for index in sorted(largest, key=lambda i: class_of.get(clusters[i], math.inf)):
        cluster = clusters[index]
        tiles = []
        members = np.flatnonzero(predicted[shown.indices] == cluster)
        # Spread out, since a folder's images are in order of class and the first few are alike.
        for tile in members[:: math.ceil(len(members) / _TILES_PER_CLUSTER) or 1]:
            label = None if shown.labels is None else shown.labels[shown.indices[tile]]
            is_stray = label is not None and label != class_of.get(cluster)
            row, column = divmod(tile, SPRITE_COLUMNS)
            tiles.append(
                (column, row, shown.class_names[label] if is_stray and label is not None else None)
            )
        matched = shown.class_names[class_of[cluster]] if cluster in class_of else None
        sheets.append(
            {"name": _cluster_name(cluster), "size": sizes[index], "class": matched, "tiles": tiles}
        )
    return sheets
