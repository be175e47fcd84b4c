from pathlib import Path
from typing import Annotated

import typer

from ..files.text import printable
from .arguments import Budget, CacheDir, Device, Quiet, SkipBad, option


def cluster(
    images: Annotated[
        str,
        typer.Argument(metavar="IMAGES", help="A folder, an archive, or a .npz, .npy or CSV file."),
    ],
    n_clusters: Annotated[
        str | None, option("K|auto", "Default: auto. A new value starts the sorting again.")
    ] = None,
    out: Annotated[Path, option("DIR", "Default: clusters.")] = Path("clusters"),
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Start again, rather than extend the sorting in DIR.")
    ] = False,
    links: Annotated[
        bool, typer.Option("--links", help="Also make a folder of links for each cluster.")
    ] = False,
    copy: Annotated[
        bool, typer.Option("--copy", help="Also make a folder of copies for each cluster.")
    ] = False,
    recipe: Annotated[
        str | None, option("pretrained|scratch", "Default: pretrained if that extra is installed.")
    ] = None,
    encoder: Annotated[str | None, option("SPEC", "In place of the recipe's.")] = None,
    clusterer: Annotated[str | None, option("SPEC", "In place of the recipe's.")] = None,
    seed: Annotated[int | None, option("N", "Default: 0.")] = None,
    budget: Budget = None,
    device: Device = None,
    jobs: Annotated[int | None, option("N", "Worker processes. Default: by the machine.")] = None,
    scheduler: Annotated[str | None, option("ADDRESS", "Encode on a Dask cluster.")] = None,
    cache_dir: CacheDir = None,
    skip_bad_images: SkipBad = None,
    quiet: Quiet = False,
) -> None:
    """Sort images into clusters, or extend a sorting. The originals are never changed or moved."""
    from ..sorting.job import sort
    from ..sorting.request import Request

    settings = {
        "budget": budget,
        "device": device,
        "jobs": jobs,
        "scheduler": scheduler,
        "cache_dir": cache_dir,
        "skip_bad_images": skip_bad_images,
    }
    method = recipe, encoder, clusterer, seed
    request = Request(images, out, n_clusters, *method, fresh, links, copy, quiet, settings)
    sort(request, lambda line: print(printable(line), flush=True))
