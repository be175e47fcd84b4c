"""The command line. Commands import what they need when they run, which keeps `--help` quick."""

import os
import signal
import sys
from typing import Annotated

import typer

from .. import __version__
from ..errors import InputError, MethodFailed
from ..files.text import printable
from . import check_plugin, cluster, housekeep, list_names, new_plugin, report, run

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command("run")(run.run)
app.command("report")(report.report)
app.command("reproduce")(run.reproduce)
app.command("cluster")(cluster.cluster)
app.command("list")(list_names.list_names)
app.command("remove")(housekeep.remove)
app.command("cache")(housekeep.cache)
app.command("new-plugin")(new_plugin.new_plugin)
app.command("check-plugin")(check_plugin.check_plugin)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"clusterbench {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Benchmark unsupervised image clustering, or sort a folder of images."""


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="clusterbench")
    except InputError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
    except MethodFailed as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(1)
    except OSError as error:
        place = f": {os.fsdecode(error.filename)}" if isinstance(error.filename, str) else ""
        message = printable(f"{error.strerror or error}{place}")
        print(
            f"error: {message}. Finished runs are kept; the same command resumes.", file=sys.stderr
        )
        sys.exit(1)
