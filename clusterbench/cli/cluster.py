from pathlib import Path
from typing import Annotated

import typer

from ..files.text import printable
from .options import Budget, CacheDir, Device, Quiet, SkipBad, option


def cluster(
    images: Annotated[
        str, typer.Argument(metavar="IMAGES", help="A folder, .npz, .npy or CSV file.")
    ],
    n_clusters: Annotated[
        str, option("K|auto", "Default: auto, which chooses by silhouette.")
    ] = "auto",
    out: Annotated[Path, option("DIR", "Default: clusters.")] = Path("clusters"),
    links: Annotated[
        bool, typer.Option("--links", help="Also make a folder of links for each cluster.")
    ] = False,
    recipe: Annotated[
        str | None, option("pretrained|scratch", "Default: pretrained if that extra is installed.")
    ] = None,
    encoder: Annotated[str | None, option("SPEC", "In place of the recipe's.")] = None,
    clusterer: Annotated[str | None, option("SPEC", "In place of the recipe's.")] = None,
    seed: Annotated[int, option("N", "Default: 0.")] = 0,
    budget: Budget = None,
    device: Device = None,
    cache_dir: CacheDir = None,
    skip_bad_images: SkipBad = None,
    quiet: Quiet = False,
) -> None:
    """Sort images into clusters. The originals are never changed or moved."""
    from ..sorting.job import SortingFailed, choose_recipe, sort_images

    title, encoder, clusterer = choose_recipe(recipe, encoder, clusterer)
    print(printable(f"Using {title}: {encoder}/{clusterer}"), flush=True)
    lines = sort_images(
        images,
        links,
        quiet,
        encoders=[encoder],
        clusterers=[clusterer],
        seeds=[seed],
        n_clusters=n_clusters,
        out=out,
        budget=budget,
        device=device,
        cache_dir=cache_dir,
        skip_bad_images=skip_bad_images,
    )
    try:
        for line in lines:
            print(printable(line))
    except SortingFailed as error:
        typer.echo(printable(f"error: {error}"), err=True)
        raise typer.Exit(1) from None
