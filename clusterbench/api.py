"""The Python API, which the command line calls too."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .data.source import find_sources
from .errors import InputError
from .execution.handing import LoadedDataset, load_whole
from .execution.jobs import missing_steps
from .experiment.settings import Experiment, build_experiment
from .files.manifest import Manifest
from .methods.parts import Finder
from .methods.registry import Registry
from .pipeline import Pipeline
from .report.write import planned_names
from .results import Results, load_results


def run(
    experiment: str | os.PathLike[str] | None = None, *, quiet: bool = False, **settings: Any
) -> Results:
    """Do the runs that `out` lacks, write the report there, and return all of its results.

    `experiment` is a TOML file, and `settings` are the options of `clusterbench run`, with
    underscores. `datasets` may also hold arrays, `(images, labels)` pairs and `Dataset`s;
    `encoders`, `clusterers` and `methods` may hold estimators and their classes; any of those can
    be named with a dictionary. `scheduler` may be a `distributed.Client`. Failed runs raise
    nothing: see the `status` column of `.frame`.
    """
    file = Path(experiment) if experiment else None
    command = shlex.join(["clusterbench", "run", *([str(file)] if file else [])])
    return run_experiment(build_experiment(file, command, **settings), quiet).results


@dataclass(frozen=True)
class Finished:
    results: Results
    report: str
    has_failures: bool


def run_experiment(experiment: Experiment, quiet: bool) -> Finished:
    with Pipeline(experiment, quiet) as pipeline:
        Manifest(experiment.out).require_free(planned_names(experiment.out))
        runs = pipeline.plan()
        pipeline.execute(runs)
    results = load_results(experiment.out)
    asked = {run.source.name for run in runs}
    shown = {(run.dataset, run.method) for run in results.runs}
    gone = {(run.dataset, run.method) for run in results.on_earlier_data if run.dataset in asked}
    for dataset, method in sorted(gone - shown):
        pipeline.progress.warn(f"{dataset} has changed since {method} ran: that row is left out")
    return Finished(results, results.report(), pipeline.recorder.has_failures)


def list_missing(experiment: Experiment, quiet: bool) -> str:
    with Pipeline(experiment, quiet) as pipeline:
        runs = pipeline.plan()
        todo = pipeline.unfinished(runs)
        steps = missing_steps([run.step for run in todo if run.step], pipeline.cache)
    summary = f"{len(todo)} of {len(runs)} runs to do, in {len(steps)} steps"
    return "\n".join([*(step.label for step in steps), summary])


def load_dataset(
    spec: Any, data_dir: str | os.PathLike[str] | None = None, limit: int | None = None
) -> LoadedDataset:
    """A data set's `.images`, `.labels`, `.class_names` and `.is_test`, as methods receive them."""
    experiment = build_experiment(data_dir=data_dir, limit=limit, protocol="all")
    source, *others = find_sources(spec, Finder(Registry()), experiment.data_dir)
    if others:
        raise InputError(f"'{spec}' names more than one data set")
    return load_whole(source, experiment)
