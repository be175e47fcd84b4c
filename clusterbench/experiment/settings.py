"""The experiment: what the command line, TOML files and the Python API all build."""

import operator
import os
import shlex
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
import pydantic
from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt

from ..errors import InputError, unknown
from . import spec
from .entries import split_entries
from .papers import Claim, Paper, read_figures
from .presentation import Presentation

MAX_RUNS = 1_000_000
_SEEDS_ADVICE = f"give a count from 1 to {MAX_RUNS:,}, or a list such as 0,3,7 or 7,"


def _whole(number: Any) -> int:
    try:
        return int(number) if isinstance(number, str) else operator.index(number)
    except ValueError:
        raise ValueError(_SEEDS_ADVICE) from None


def _seed_list(value: Any) -> Any:
    if isinstance(value, str):
        value = list(filter(str.strip, value.split(","))) if "," in value else _whole(value)
    if isinstance(value, Iterable):
        return list(dict.fromkeys(map(_whole, value)))
    if isinstance(value, bool | float) or not 0 < value <= MAX_RUNS:
        raise ValueError(_SEEDS_ADVICE)
    return list(range(value))


def _spec_list(value: Any) -> Any:
    if isinstance(value, str):
        return [text for text in spec.split(value, ",") if text]
    return list(value) if isinstance(value, list | tuple) else [value]


def _dataset_list(value: Any) -> Any:
    if isinstance(value, str):
        return split_entries(value)
    is_names = isinstance(value, tuple) and all(isinstance(v, str | os.PathLike) for v in value)
    return list(value) if isinstance(value, list) or is_names else [value]


def default_data_dir() -> Path:
    chosen = os.environ.get("CLUSTERBENCH_DATA")
    return Path(chosen or platformdirs.user_data_dir("clusterbench")).expanduser()


Seed = Annotated[int, Field(ge=0, lt=2**31)]
Seeds = Annotated[list[Seed], BeforeValidator(_seed_list), Field(min_length=1)]
Specs = Annotated[list[Any], BeforeValidator(_spec_list), Field(min_length=1)]
Datasets = Annotated[list[Any], BeforeValidator(_dataset_list), Field(min_length=1)]
Folder = Annotated[Path, pydantic.AfterValidator(Path.expanduser)]


class Grid(pydantic.BaseModel, extra="forbid"):
    """One block of runs. What it leaves unset comes from the experiment."""

    datasets: Datasets | None = None
    encoders: Specs | None = None
    clusterers: Specs | None = None
    methods: Specs | None = None
    seeds: Seeds | None = None


@dataclass(frozen=True)
class Block:
    """A grid with nothing left unset. It may lack `methods`, or encoders and clusterers."""

    datasets: list[Any]
    encoders: list[Any]
    clusterers: list[Any]
    methods: list[Any]
    seeds: list[int]


class Experiment(pydantic.BaseModel, extra="forbid"):
    datasets: Datasets = ["digits"]
    encoders: Specs = ["raw", "hog", "cae", "aae", "bae"]
    clusterers: Specs = ["kmeans"]
    methods: Specs | None = None
    seeds: Seeds = [0, 1, 2, 3, 4]
    grid: list[Grid] = [Grid()]

    budget: Literal["quick", "standard", "paper"] = "standard"
    protocol: Literal["heldout", "all"] = "heldout"
    limit: PositiveInt | None = None
    n_clusters: PositiveInt | Literal["auto"] | None = None
    skip_bad_images: bool = False

    out: Folder = Path("results")
    data_dir: Folder = Field(default_factory=default_data_dir)
    cache_dir: Folder | None = None
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    jobs: Annotated[int, Field(ge=1, le=512)] | None = None
    timeout: Annotated[PositiveFloat, Field(le=1e9)] | None = None
    scheduler: Any = None
    debug: bool = False

    title: str = ""
    notes: list[str] = []
    metrics: Specs | None = None
    paper: Paper | None = None
    claims: list[Claim] = []
    table: Presentation = Presentation()
    command: str = ""

    def blocks(self) -> list[Block]:
        """`methods` take the place of the encoders and clusterers, unless those are set too."""
        blocks = []
        for grid in self.grid:
            axes = {axis: getattr(grid, axis) or getattr(self, axis) for axis in Grid.model_fields}
            is_set_above = not grid.methods and {"encoders", "clusterers"} & self.model_fields_set
            if axes["methods"] and not (grid.encoders or grid.clusterers or is_set_above):
                axes |= {"encoders": [], "clusterers": []}
            blocks.append(Block(**axes | {"methods": axes["methods"] or []}))
        return blocks


def build_experiment(
    file: Path | None = None, command: str = "clusterbench run", **given: Any
) -> Experiment:
    """The file's settings, if there is a file, overridden by those given here."""
    given = {name: value for name, value in given.items() if value is not None}
    settings = {**(_read(file) if file else {}), **given}
    note = settings.pop("note", None)
    for name in settings:
        if name not in Experiment.model_fields:
            raise unknown("setting", name, Experiment.model_fields)
    try:
        experiment = Experiment(**settings)
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        place = _flag(name) if name in given else f"{file}: {'.'.join(map(str, problem['loc']))}"
        message = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"{place}: {message} (got {problem['input']!r})") from None
    except TypeError as error:
        raise InputError(f"seeds: give a count or a list of whole numbers ({error})") from None
    if experiment.debug and (experiment.scheduler or experiment.timeout):
        raise InputError("--debug works in this one process, so not with --scheduler or --timeout")
    experiment.notes += [note] if note else []
    experiment.grid = _overridden(experiment, set(given))
    experiment.command = _command(command, given)
    return experiment


def _overridden(experiment: Experiment, given: set[str]) -> list[Grid]:
    """Given axes replace each grid's own, but a grid meant for certain data sets keeps to those."""
    grids = []
    for grid in experiment.grid:
        changes: dict[str, Any] = dict.fromkeys(given & set(Grid.model_fields))
        if "datasets" in given and grid.datasets:
            changes["datasets"] = [name for name in grid.datasets if name in experiment.datasets]
            if not changes["datasets"]:
                continue
        grids.append(grid.model_copy(update=changes))
    if not grids:
        raise InputError("--datasets: no grid of the experiment uses any of these")
    return grids


def _read(file: Path) -> dict[str, Any]:
    try:
        content = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        settings = {name.replace("-", "_"): value for name, value in content.items()}
        if not settings:
            raise ValueError("it has no settings")
        if len(settings) < len(content):
            raise ValueError("a setting is given twice, once with - and once with _")
        if isinstance(paper := settings.get("paper"), dict) and "figures" in paper:
            paper["figures"] = read_figures(file.parent / paper["figures"])
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {file}: {error}") from error
    grids = settings["grid"] if isinstance(settings.get("grid"), list) else []
    for block in [settings, *(grid for grid in grids if isinstance(grid, dict))]:
        if "datasets" in block:
            block["datasets"] = [_beside(file, entry) for entry in _dataset_list(block["datasets"])]
    return settings


def _beside(file: Path, entry: Any) -> Any:
    """A path in an experiment file means the file's neighbour, if it has one of that name."""
    if isinstance(entry, dict):
        return {name: _beside(file, value) for name, value in entry.items()}
    is_neighbour = isinstance(entry, str) and (file.parent / entry.partition("[")[0]).exists()
    return str(file.parent / entry) if is_neighbour else entry


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _command(command: str, given: dict[str, Any]) -> str:
    """How to run this again, without what belongs to one machine. Empty if it needs Python."""
    words = []
    for name in (*Grid.model_fields, "budget", "protocol", "limit", "n_clusters"):
        if name in given:
            value = given[name]
            items = value if isinstance(value, list | tuple | range) else [value]
            if not all(isinstance(item, str | int | os.PathLike) for item in items):
                return ""
            is_one_seed = name == "seeds" and items is value and len(items) == 1
            words += [_flag(name), ",".join(map(str, items)) + "," * is_one_seed]
    words += ["--skip-bad-images"] * bool(given.get("skip_bad_images"))
    return f"{command} {shlex.join(words)}".strip()
