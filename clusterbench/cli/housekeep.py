import collections
import sys
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError, unknown
from ..files.text import printable
from .arguments import CacheDir, option

Folder = Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Default: results.")]
Out = Annotated[Path, option("DIR", "The same as DIR.")]


def remove(
    pattern: Annotated[
        str,
        typer.Argument(
            metavar="PATTERN", help="A method, encoder, clusterer or data set; * and ? are wild."
        ),
    ],
    folder: Folder = None,
    out: Out = Path("results"),
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Remove runs from a results folder, and write its report again."""
    from ..files.manifest import Manifest
    from ..report.write import planned_names
    from ..results import load_results
    from ..store.housekeeping import matching_runs, remove_runs

    results = load_results(out := folder or out)
    if not (runs := matching_runs(results, pattern)):
        raise unknown(
            "method or data set", pattern, {n for r in results.runs for n in (r.method, r.dataset)}
        )
    Manifest(out).require_free(planned_names(out))
    for (dataset, method), count in collections.Counter(
        (r.dataset, r.method) for r in runs
    ).items():
        print(printable(f"{dataset}  {method}: {count} run{'s' * (count > 1)}"))
    if not yes:
        print(printable(f"Remove these from {out}, for good? [y/N] "), end="", flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            print("Nothing was removed. With --yes, it does not ask.")
            raise typer.Exit(1)
    remove_runs(results.stores[0], runs, results.caches())
    if (left := load_results(out)).runs:
        left.report()
    else:
        with Manifest(out).writing("report"):
            pass
    print(f"Removed {len(runs)} run{'s' * (len(runs) > 1)}.")


def cache(
    folder: Folder = None,
    out: Out = Path("results"),
    cache_dir: CacheDir = None,
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove what no results folder needs any more.")
    ] = False,
) -> None:
    """Show what a folder's cache holds. Deleting a cache costs only time."""
    from ..files import claims
    from ..files.cache import Cache
    from ..results import load_results
    from ..store.housekeeping import cache_sizes

    if cache_dir and not cache_dir.is_dir():
        raise InputError(f"--cache-dir: no such folder: {cache_dir}")
    results = None if cache_dir and not (folder or out.is_dir()) else load_results(folder or out)
    caches = [Cache.at(cache_dir)] if cache_dir else results.caches() if results else []
    caches = [each for each in caches if each.root.is_dir()]
    for each in caches:
        before = cache_sizes(each.root).total()
        if prune:
            claims.forget_vanished(
                each, {run.version for run in results.runs} if results else set()
            )
            if not claims.prune(each, thoroughly=True):
                raise InputError(f"another command is using {each.root}: try again when it ends")
        sizes = cache_sizes(each.root)
        freed = f", after freeing {(before - sizes.total()) / 1e6:,.1f} MB" * prune
        print(printable(f"{each.root}: {sizes.total() / 1e6:,.1f} MB{freed}"))
        for kind, size in sizes.most_common():
            print(f"  {size / 1e6:>10,.1f} MB  {kind}")
    if not caches:
        print("There is no cache.")
