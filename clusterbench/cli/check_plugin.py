import contextlib
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError, unknown
from ..files.text import printable
from .arguments import Debug

_KINDS = ("encoder", "clusterer", "dataset", "metric")


def check_plugin(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="A spec, an import path or a package.")
    ],
    debug: Debug = None,
) -> None:
    """Check a method's shapes, finite output, seeding, untouched input and odd image sizes."""
    from ..execution.checks import Check
    from ..execution.inline import InlineExecutor
    from ..execution.local import LocalExecutor
    from ..execution.tasks import Task
    from ..execution.tracebacks import own_frames
    from ..experiment.settings import default_data_dir
    from ..files.cache import Cache

    failed, unused = False, Path(tempfile.gettempdir())
    executor = InlineExecutor(Cache(unused)) if debug else LocalExecutor(unused, 1, "auto")
    with contextlib.closing(executor):
        for kind, spec in _subjects(name):
            task = Task(Check(kind, spec, default_data_dir(), bool(debug)))
            outcome = executor.slots()[0].perform(task, lambda event: None)
            error = f"{outcome.error}\n{own_frames(outcome.traceback)}".rstrip()
            if outcome.is_input_error:
                raise InputError(error if error.startswith("cannot load") else outcome.error)
            print(printable(f"{kind} {spec}"))
            for title, problem in outcome.value or [("runs", error)]:
                print(printable(f"  FAIL  {title}: {problem}" if problem else f"  ok    {title}"))
                failed |= problem is not None
    raise typer.Exit(int(failed))


def _subjects(name: str) -> list[tuple[str, str]]:
    from ..experiment import spec
    from ..methods.registry import Registry

    if ":" in (last := spec.parse(name)[-1].name):
        return [("method", name)]
    registry = Registry()
    names = [(kind, known) for kind in _KINDS for known in registry.offers[kind]]
    by_name = [(kind, name) for kind, known in names if known == last]
    by_package = [
        (kind, known)
        for kind, known in names
        if any(offer.package == name for offer in registry.offers[kind][known])
    ]
    if not (by_name or by_package):
        problems = "".join(f"\n{problem}" for problem in registry.broken)
        raise unknown("plugin", last, {known for _, known in names}, problems)
    return by_name or by_package
