from pathlib import Path
from typing import Annotated

import typer

from ..files.text import printable
from .options import option


def report(
    folders: Annotated[
        list[Path] | None, typer.Argument(metavar="[DIR]...", help="Default: results.")
    ] = None,
    format: Annotated[str, option("LIST", "Any of md,csv,tex,html. Default: md,csv.")] = "md,csv",
    metrics: Annotated[str | None, option("LIST", "Default: acc,nmi,ari.")] = None,
    aggregate: Annotated[str, option("mean|best", "best picks a seed by the labels.")] = "mean",
    baseline: Annotated[str | None, option("METHOD", "Test every method against this one.")] = None,
    test: Annotated[str, option("welch|paired", "Default: welch.")] = "welch",
    out: Annotated[Path | None, option("DIR", "Where to write. Default: the first folder.")] = None,
) -> None:
    """Write the tables and figures for one results folder, or for several as one."""
    from ..results import load_results

    results = load_results(*folders or [])
    print(
        results.report(
            format, out, metrics=metrics, aggregate=aggregate, baseline=baseline, test=test
        )
    )
    print(printable(f"Written to {out or results.out}"))
