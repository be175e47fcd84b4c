"""Sorting a user's images: one run, written out as a list, contact sheets and links."""

import importlib.util
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .arrays import resize, sample_indices
from .coordinator import Coordinator
from .data.listing import OUTPUT_MARKER
from .data.source import without_labels
from .errors import InputError, unknown
from .experiment import build_experiment
from .files import atomic, write_text
from .metrics import NOISE
from .pictures import contact_sheet, encode
from .registry import Registry
from .report.csv_files import write_csv
from .report.document import chosen_counts

_RECIPES = ("pretrained", "scratch")
_SHEET_IMAGES, _SHEET_COLUMNS, _TILE = 120, 12, 80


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
        _require_apart(planned.data.get("sources", []), experiment.out)
        coordinator.execute([planned])
        run = coordinator.store.run(planned.id)
        if run is None or run.status != "ok":
            raise SortingFailed(run.error if run else "the result could not be read back")
        labels, cache = coordinator.store.labels(run), coordinator.cache
        pixels = cache.read(coordinator.loader.verify(planned.data["images"]["test"]))
        arrays = {kind: cache.read(name) for kind, name in planned.data["arrays"].items()}
    paths = [os.fsdecode(path) for path in arrays["paths"]] if "paths" in arrays else None
    _write(
        experiment.out, labels, pixels, paths or [f"{images}#{i}" for i in arrays["indices"]], links
    )
    clusters, sizes = np.unique(labels, return_counts=True)
    # A later step may merge the clusters that an earlier one chose.
    yield from chosen_counts(run, only=len(clusters))[:1]
    yield from (f"warning: {flag}" for flag in run.flags)
    yield from (f"left out {text}" for text in planned.data["skipped"])
    yield from (f"{_name(cluster)}: {size:,} images" for cluster, size in zip(clusters, sizes))
    yield f"Written to {experiment.out}: assignments.csv, sheets/" + ", links/" * links


def _require_apart(sources: list[str], out: Path) -> None:
    for source in (Path(source).resolve() for source in sources[:1]):
        is_replaced = any(source.is_relative_to(out.resolve() / own) for own in ("sheets", "links"))
        if is_replaced or source == out.resolve() / "assignments.csv":
            raise InputError(f"--out: writing to {out} would replace the input; choose another")


def _name(cluster: int) -> str:
    return "noise" if cluster == NOISE else f"cluster-{cluster:02d}"


def _write(
    out: Path, labels: np.ndarray, pixels: np.ndarray, paths: list[str], links: bool
) -> None:
    write_csv(out / "assignments.csv", ["path", "cluster"], zip(paths, labels.tolist()))
    _remove_earlier(out)
    write_text(out / "sheets" / OUTPUT_MARKER, "")
    for cluster in np.unique(labels):
        members = np.flatnonzero(labels == cluster)
        shown = members[sample_indices(len(members), _SHEET_IMAGES)]
        sheet = contact_sheet(resize(pixels[shown], _TILE), _SHEET_COLUMNS)
        with atomic(out / "sheets" / f"{_name(cluster)}.png") as file:
            file.write(encode(sheet, "png"))
        if links:
            write_text(out / "links" / OUTPUT_MARKER, "")
            _link(out / "links" / _name(cluster), [Path(paths[index]) for index in members])


def _remove_earlier(out: Path) -> None:
    """An earlier sorting's sheets and links, and nothing that the user has put beside them."""
    for pattern in ("cluster-*", "noise"):
        if (out / "sheets" / OUTPUT_MARKER).exists():
            for sheet in out.glob(f"sheets/{pattern}.png"):
                sheet.unlink()
        if (out / "links" / OUTPUT_MARKER).exists():
            for folder in filter(Path.is_dir, out.glob(f"links/{pattern}")):
                for link in filter(Path.is_symlink, list(folder.iterdir())):
                    link.unlink()
                if not any(folder.iterdir()):
                    folder.rmdir()


def _link(folder: Path, originals: list[Path]) -> None:
    folder.mkdir(exist_ok=True)
    for number, original in enumerate(originals):
        target = original.resolve()
        try:
            (folder / original.name).symlink_to(target)
        except FileExistsError:
            (folder / f"{number}-{original.name}").symlink_to(target)
