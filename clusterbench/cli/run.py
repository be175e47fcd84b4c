import inspect
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from ..files.text import printable
from .arguments import Budget, CacheDir, Debug, Device, Quiet, SkipBad, option


def run(
    file: Annotated[
        Path | None, typer.Argument(metavar="[EXPERIMENT.toml]", show_default=False)
    ] = None,
    *,
    datasets: Annotated[str | None, option("LIST", "Names or paths. Default: digits.")] = None,
    encoders: Annotated[str | None, option("SPECS", "Default: raw,hog,cae,aae,bae.")] = None,
    clusterers: Annotated[str | None, option("SPECS", "Default: kmeans.")] = None,
    methods: Annotated[
        str | None, option("SPECS", "Whole rows: ENCODER/CLUSTERER, or an end-to-end method.")
    ] = None,
    seeds: Annotated[
        str | None, option("N|LIST", "A count, or a list: 0,3,7 or 7, Default: 5.")
    ] = None,
    out: Annotated[Path | None, option("DIR", "For the results. Default: results.")] = None,
    budget: Budget = None,
    protocol: Annotated[
        str | None,
        option("heldout|all", "Fit on train and score test (default), or use all for both."),
    ] = None,
    limit: Annotated[int | None, option("N", "Use a fixed sample of each split.")] = None,
    n_clusters: Annotated[str | None, option("K|auto", "Default: the number of classes.")] = None,
    device: Device = None,
    data_dir: Annotated[
        Path | None,
        option(
            "DIR",
            "Where named data sets live. Default: $CLUSTERBENCH_DATA, or the user's data folder.",
        ),
    ] = None,
    cache_dir: CacheDir = None,
    jobs: Annotated[
        int | None, option("N", "Worker processes. Default: one a core (up to 8), or one a GPU.")
    ] = None,
    timeout: Annotated[float | None, option("SECONDS", "The limit for each step.")] = None,
    scheduler: Annotated[str | None, option("ADDRESS", "Run on this Dask cluster.")] = None,
    skip_bad_images: SkipBad = None,
    note: Annotated[str | None, option("TEXT", "A remark for the report.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the steps that are missing.")
    ] = False,
    debug: Debug = None,
    quiet: Quiet = False,
) -> None:
    """Run every data set x encoder x clusterer over seeds, and report.

    A spec is name, name[key=value], a sweep name[key=a|b], a chain hog+pca, or module:Class.
    Runs that OUT already has are not done again.
    """
    settings = dict(locals())
    _run(shlex.join(["clusterbench", "run", *([str(file)] if file else [])]), **settings)


def reproduce(name: str, **settings: Any) -> None:
    """Run a packaged experiment; `list` names them."""
    from ..methods.registry import Registry

    file = Path(Registry().find("experiment", name).target)
    _run(shlex.join(["clusterbench", "reproduce", name]), file, **settings)


reproduce.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [
        inspect.signature(reproduce).parameters["name"],
        *list(inspect.signature(run).parameters.values())[1:],
    ]
)


def _run(command: str, file: Path | None, dry_run: bool, quiet: bool, **settings: Any) -> None:
    from .. import api
    from ..experiment.settings import build_experiment

    experiment = build_experiment(file, command, **settings)
    if dry_run:
        print(printable(api.list_missing(experiment, quiet)))
        return
    finished = api.run_experiment(experiment, quiet)
    print(finished.report)
    print(printable(f"Written to {experiment.out / 'report.md'}"))
    raise typer.Exit(int(finished.has_failures))
