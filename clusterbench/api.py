"""The Python API."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .data.source import find_sources
from .errors import InputError
from .experiment.settings import build_experiment, default_data_dir
from .methods.parts import Finder
from .methods.registry import Registry
from .pipeline import Coordinator
from .results import Results, load_results

if TYPE_CHECKING:
    from .data.prepare import Prepared


def run(
    experiment: str | os.PathLike[str] | None = None, *, quiet: bool = False, **settings: Any
) -> Results:
    """Do the runs that `out` lacks, write the report there, and return all of its results.

    `experiment` is a TOML file, and `settings` are the options of `clusterbench run`, with
    underscores. `datasets` may also hold arrays, `(images, labels)` pairs and `Dataset`s;
    `encoders` and `clusterers` may hold estimators and their classes; any of those can be named
    with a dictionary. `scheduler` may be a `distributed.Client`. Failed runs raise nothing: see
    the `status` column of `.frame`.
    """
    file = Path(experiment) if experiment else None
    command = shlex.join(["clusterbench", "run", *([str(file)] if file else [])])
    built = build_experiment(file, command, **settings)
    with Coordinator(built, quiet) as coordinator:
        coordinator.execute(coordinator.plan())
    results = load_results(built.out)
    results.report()
    return results


def load_dataset(
    spec: Any, data_dir: str | os.PathLike[str] | None = None, limit: int | None = None
) -> "Prepared":
    """A data set's `.images`, `.labels`, `.class_names` and `.is_test`, as methods receive them."""
    from .data.prepare import prepare

    folder = Path(data_dir) if data_dir else default_data_dir()
    source, *others = find_sources(spec, Finder(Registry()), folder)
    if others:
        raise InputError(f"'{spec}' names more than one data set")
    try:
        return prepare(source.read(folder), source.options, limit=limit)
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from None
