"""Removing runs, and seeing what a cache holds."""

import collections
import os
from pathlib import Path

from ..files.cache import Cache
from ..files.claims import Claim, Claims, prune
from ..files.text import matches
from .folder import Store
from .records import Run
from .view import View

_KINDS = {
    "data": "data sets",
    "feed": "data sets",
    "load": "data sets",
    "rows": "work for each image",
}
_KINDS |= {"unpacked": "unpacked archives", "model": "fitted models", "checkpoint": "checkpoints"}


def matching_runs(view: View, pattern: str) -> list[Run]:
    """By method, encoder, clusterer or data set. Superseded versions too, or they would return."""

    def is_meant(run: Run) -> bool:
        names = run.method, run.encoder, run.clusterer, run.dataset
        return any(name and matches(pattern, name) for name in names)

    return list(filter(is_meant, view.every_run))


def remove_runs(store: Store, runs: list[Run], caches: list[Cache]) -> None:
    kept = store.remove_runs({run.id for run in runs})
    versions, data = {run.version for run in kept}, {run.data for run in kept}

    def is_wanted(claim: Claim) -> bool:
        is_of_a_sorting = not claim.data
        return is_of_a_sorting or (claim.version in versions if claim.row else claim.data in data)

    for cache in caches:
        Claims(cache, store.out).keep_only(is_wanted)
        prune(cache, thoroughly=True)


def cache_sizes(root: Path) -> collections.Counter[str]:
    """Bytes, by what they are for."""
    sizes: collections.Counter[str] = collections.Counter()
    for entry in os.scandir(root):
        first, last = entry.name.partition("-")[0], entry.name.rpartition(".")[2]
        files = Path(entry).rglob("*") if entry.is_dir() else [Path(entry)]
        kind = _KINDS.get(first) or _KINDS.get(last, "features and labels")
        sizes[kind] += sum(file.lstat().st_size for file in files if not file.is_dir())
    return sizes
