"""Sorting a user's images by one run of a recipe."""

import importlib.util
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..data.source import without_labels
from ..errors import InputError, unknown
from ..experiment.settings import build_experiment
from ..methods.registry import Registry
from ..pipeline import Coordinator
from ..report.document import chosen_counts
from .outputs import cluster_name, require_apart, write_sorting

_RECIPES = ("pretrained", "scratch")


class SortingFailed(Exception):
    """The method failed, rather than the input being bad."""


def choose_recipe(
    name: str | None, encoder: str | None, clusterer: str | None
) -> tuple[str, str, str]:
    """What to call the method, its encoder and its clusterer."""
    name = name or ("pretrained" if importlib.util.find_spec("transformers") else "scratch")
    if name not in _RECIPES:
        raise unknown("--recipe", name, _RECIPES)
    recipe = build_experiment(Path(Registry().find("experiment", name).target))
    title = "your method" if encoder or clusterer else f"the {name} recipe"
    return title, encoder or recipe.encoders[0], clusterer or recipe.clusterers[0]


def sort_images(images: str, links: bool, quiet: bool, **settings: Any) -> Iterator[str]:
    """Writes into `out`, and yields what to tell the user."""
    datasets = [without_labels(images)]
    # A single run has nothing to share the processor with.
    experiment = build_experiment(datasets=datasets, protocol="all", jobs=1, **settings)
    experiment.command = ""
    with Coordinator(experiment, quiet) as coordinator:
        planned, *others = coordinator.plan()
        if others:
            raise InputError("a sweep needs `clusterbench run`: give a single method here")
        if links and planned.data and "paths" not in planned.data["arrays"]:
            raise InputError("--links needs image files, not arrays")
        require_apart(planned.data.get("sources", []), experiment.out)
        coordinator.execute([planned])
        run = coordinator.store.run(planned.id)
        if run is None or run.status != "ok":
            raise SortingFailed(run.error if run else "the result could not be read back")
        labels, cache = coordinator.store.labels(run), coordinator.cache
        pixels = cache.read(coordinator.loader.verify(planned.data["images"]["test"]))
        arrays = {kind: cache.read(name) for kind, name in planned.data["arrays"].items()}
    paths = [os.fsdecode(path) for path in arrays["paths"]] if "paths" in arrays else None
    write_sorting(
        experiment.out, labels, pixels, paths or [f"{images}#{i}" for i in arrays["indices"]], links
    )
    clusters, sizes = np.unique(labels, return_counts=True)
    # A later step may merge the clusters that an earlier one chose.
    yield from chosen_counts(run, only=len(clusters))[:1]
    yield from (f"warning: {flag}" for flag in run.flags)
    yield from (f"left out {text}" for text in planned.data["skipped"])
    yield from (
        f"{cluster_name(cluster)}: {size:,} images" for cluster, size in zip(clusters, sizes)
    )
    yield f"Written to {experiment.out}: assignments.csv, sheets/" + ", links/" * links
