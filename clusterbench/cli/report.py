from pathlib import Path
from typing import Annotated

import typer

from ..files.text import printable
from .arguments import option


def report(
    folders: Annotated[
        list[Path] | None, typer.Argument(metavar="[DIR]...", help="Default: results.")
    ] = None,
    format: Annotated[str, option("LIST", "Any of md,csv,tex,html. Default: md,csv.")] = "md,csv",
    metrics: Annotated[str | None, option("LIST", "Default: acc,nmi,ari.")] = None,
    aggregate: Annotated[str, option("mean|best", "best picks a seed by the labels.")] = "mean",
    baseline: Annotated[str | None, option("METHOD", "Mark every method against this one.")] = None,
    test: Annotated[
        str, option("NAME", "welch (the default), paired, or bootstrap: over images as well.")
    ] = "welch",
    margin: Annotated[float, option("X", "Scores within this are close. Default: 0.01.")] = 0.01,
    rename: Annotated[
        list[str] | None, option("OLD=NEW", "Name a method or data set. Repeatable.")
    ] = None,
    only: Annotated[
        list[str] | None, option("PATTERN", "Show these rows, in this order. Repeatable.")
    ] = None,
    datasets: Annotated[
        list[str] | None, option("PATTERN", "Show these data sets, in this order. Repeatable.")
    ] = None,
    columns: Annotated[
        str | None, option("LIST", "For each data set: any metrics, time and seeds.")
    ] = None,
    percent: Annotated[
        bool | None, typer.Option("--percent/--no-percent", help="Show 94.6 for 0.946.")
    ] = None,
    out: Annotated[Path | None, option("DIR", "Where to write. Default: the first folder.")] = None,
) -> None:
    """Write the tables and figures for one results folder, or for several as one."""
    from ..results import load_results

    results = load_results(*folders or [])
    text = results.report(
        format,
        out,
        metrics=metrics,
        aggregate=aggregate,
        baseline=baseline,
        test=test,
        margin=margin,
        rename=rename,
        only=only,
        datasets=datasets,
        columns=columns,
        percent=percent,
    )
    print(text)
    print(printable(f"Written to {out or results.out}"))
