"""Sorting a person's images, or extending the sorting that is there."""

import functools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..data.snapshot import Snapshot, Summary
from ..errors import InputError
from ..execution.models import Model
from ..files.cache import Cache
from ..files.locks import locked
from ..files.manifest import require_writable
from ..pipeline import Pipeline
from .duplicates import find_originals, looks_of, outlines
from .extension import Voters
from .findings import Findings, count_of
from .group_folders import COPIES, LINKS, require_links
from .grouping import Say, group_anew, group_the_new, is_new_count
from .layout import lay_out
from .ledger import LEDGER, UNSORTED, Entries, Ledger, Recipe
from .outputs import Material, folders_kept, require_room, write_sorting
from .planning import plan_sorting
from .previous import read_previous
from .recognition import Naming, looks_of_rows, recognise
from .remoteness import typicality
from .request import Request
from .result import Sorting
from .thumbnails import Thumbnails, thumbnail_size

_MOST_LISTED = 60


def cluster(
    images: Any,
    out: str | os.PathLike[str] = "clusters",
    *,
    n_clusters: int | str | None = None,
    recipe: str | None = None,
    encoder: Any = None,
    clusterer: Any = None,
    seed: int | None = None,
    fresh: bool = False,
    links: bool = False,
    copy: bool = False,
    quiet: bool = False,
    **settings: Any,
) -> Sorting:
    """Sort images into `out`, or extend the sorting that is there.

    `images` is a path, a list of files, an array or a `Dataset`. The rest are the options of
    `clusterbench cluster`, with underscores; `encoder` and `clusterer` may also be estimators.
    """
    method = recipe, encoder, clusterer, seed
    request = Request(images, Path(out), n_clusters, *method, fresh, links, copy, quiet, settings)
    return sort(request, say=lambda line: None)


def sort(request: Request, say: Say) -> Sorting:
    lines: list[str] = []

    def say_and_keep(line: str) -> None:
        lines.append(line)
        say(line)

    out = request.experiment(Recipe())[1].out  # which checks the settings
    require_writable(out, "--out")
    out.mkdir(parents=True, exist_ok=True)
    with locked(out / f"{LEDGER}.lock"):
        sorting = _sort(request, out, say_and_keep)
    sorting.summary = "\n".join(lines)
    return sorting


def _sort(request: Request, out: Path, say: Say) -> Sorting:
    previous = read_previous(out, request.fresh)
    asked = {top for top, is_asked in [(LINKS, request.links), (COPIES, request.copy)] if is_asked}
    folders = asked | folders_kept(out)
    require_room(out, folders)
    if LINKS in folders:
        require_links(out)

    before = previous.ledger.heading.recipe
    with Pipeline(request.experiment(before)[1], request.quiet) as pipeline:
        planned, snapshot, recipe = plan_sorting(pipeline, request, before, say)
        today, originals, thumbnails = _survey(pipeline, snapshot, request.images)
        known = previous.ledger
        if request.n_clusters is not None and is_new_count(recipe.n_clusters, known):
            known = Ledger()
        found, missing = recognise(today, known.entries, _naming(snapshot))
        ledger = Ledger(known.heading, found)
        if is_extended := bool((found.clusters >= 0).any()):
            if request.n_clusters is None:
                recipe.n_clusters = before.n_clusters
            encoded = group_the_new(pipeline, planned, ledger, recipe, originals, say)
        else:
            if not known.is_edited:
                ledger, missing = Ledger(entries=today), Entries.blank([])
            encoded = group_anew(pipeline, planned, ledger, recipe, say)

        features, entries = encoded.features, ledger.entries
        in_use = set(np.unique(entries.clusters).tolist())
        findings = Findings(
            entries.paths.tolist(),
            entries.clusters,
            {number: name for number, name in ledger.heading.names.items() if number in in_use},
            typicality(features, entries.clusters, originals),
            originals,
            entries.notes,
        )
        missing = missing[missing.clusters != UNSORTED]
        for line in _describe(findings, len(missing), "row" if snapshot.is_table else "image"):
            say(line)
        ledger.entries += missing
        material = Material(today.ids, snapshot.paths(), thumbnails, lay_out(features, findings))
        for line in write_sorting(out, findings, material, folders, ledger, previous, is_extended):
            say(line)
        voters = Voters.among(features, entries.clusters, entries.is_placed)
    encode = functools.partial(_encode, pipeline.cache, encoded.model, snapshot.info)
    return Sorting(out, findings, voters, encode)


def _survey(
    pipeline: Pipeline, snapshot: Snapshot, images: Any
) -> tuple[Entries, np.ndarray, Thumbnails | None]:
    """What needs no encoder: an entry for each image, what each is a copy of, and the pictures."""
    source = os.fspath(images) if isinstance(images, str | os.PathLike) else "array"
    today = Entries.blank(snapshot.names() or (f"{source}#{i}" for i in snapshot.array("indices")))
    today.ids = np.array(snapshot.array("ids"))
    if snapshot.is_table:
        today.looks = looks_of_rows(snapshot.stored_rows(pipeline.cache))
        return today, find_originals(today.ids), None
    pixels = pipeline.pixels(snapshot)
    sizes = np.broadcast_to(pixels.shape[2:0:-1], (len(pixels), 2))
    sizes = snapshot.array("sizes").astype(int) if snapshot.is_files else sizes
    shapes = outlines(pixels)
    today.looks = looks_of(shapes)
    originals = find_originals(today.ids, pixels, shapes, sizes, snapshot.paths())
    if size := thumbnail_size(pixels, sizes):
        pixels = pipeline.pixels(snapshot, size)
    return today, originals, Thumbnails(pixels, sizes)


def _naming(snapshot: Snapshot) -> Naming:
    if not (snapshot.is_files or "names" in snapshot.columns):
        return "positions"
    return "ids" if snapshot.is_table else "names"


def _describe(findings: Findings, n_missing: int, noun: str) -> Iterator[str]:
    groups = findings.groups
    for number in list(groups)[:_MOST_LISTED]:
        yield f"{findings.title(number)}: {count_of(len(groups[number]), noun)}"
    if len(groups) > _MOST_LISTED:
        yield f"and {count_of(len(groups) - _MOST_LISTED, 'more cluster')}"
    total = f"{count_of(len(findings.paths), noun)} in {count_of(len(groups), 'cluster')}"
    yield f"{total}, with {count_of(np.count_nonzero(findings.originals >= 0), 'duplicate')}."
    if n_missing:
        yield f"Not found, and remembered in case they return: {count_of(n_missing, noun)}."


def _encode(cache: Cache, model: str, info: Summary, images: Any) -> np.ndarray:
    if not model:
        raise InputError("predict() needs a method with an encoder, not an end-to-end one")
    return Model(cache, model, False, info.conversion, info.feature_names).transform(images)
