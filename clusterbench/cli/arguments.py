"""Options that more than one command takes. None leaves the choice to the experiment."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False)


Budget = Annotated[
    str | None, option("quick|standard|paper", "How long to train. Default: standard.")
]
Device = Annotated[str | None, option("auto|cpu|cuda|mps", "Where networks run. Default: auto.")]
CacheDir = Annotated[
    Path | None, option("DIR", "For what can be computed again. Default: OUT/cache.")
]
SkipBad = Annotated[
    bool | None,
    typer.Option("--skip-bad-images", help="Leave out unreadable image files, and list them."),
]
Quiet = Annotated[bool, typer.Option("--quiet", help="Show no progress.")]
Debug = Annotated[
    bool | None,
    typer.Option(
        "--debug", help="One process and plain tracebacks, for breakpoint() and debuggers."
    ),
]
