"""What a user's entry under `datasets` refers to."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pydantic

from ..errors import InputError, unknown
from ..experiment import spec
from ..methods import parts
from .dataset import Dataset

DEFAULT_SIZE = 64  # for image files that are large, or differ in size


class Options(pydantic.BaseModel, frozen=True):
    """The parameters that every data set takes."""

    size: int | None = pydantic.Field(default=None, ge=1, le=4096)
    layout: Literal["nhwc", "nchw"] | None = None
    value_range: tuple[float, float] | None = None
    labels: bool = True
    skip_bad: bool = False

    @pydantic.field_validator("value_range")
    @classmethod
    def _rises(cls, value: tuple[float, float] | None) -> tuple[float, float] | None:
        if value and value[0] >= value[1]:
            raise ValueError("black must be below white")
        return value


@dataclass(frozen=True)
class DataSource:
    name: str
    origin: Path | parts.Part | Dataset
    options: Options

    def read(self, data_dir: Path) -> Dataset:
        from .readers import read_path

        if isinstance(self.origin, Path):
            return read_path(self.origin, self.options.labels)
        if isinstance(self.origin, parts.Part):
            return parts.build(self.origin).load(data_dir)
        return self.origin


def find_sources(entry: Any, finder: parts.Finder, data_dir: Path) -> list[DataSource]:
    """One source for a name, path or array; several for a sweep or a dictionary of them."""
    if isinstance(entry, Mapping):
        return [
            DataSource(str(name), source.origin, source.options)
            for name, value in entry.items()
            for source in find_sources(value, finder, data_dir)
        ]
    if not isinstance(entry, str | os.PathLike):
        if not isinstance(entry, Dataset):
            entry = Dataset(*entry) if isinstance(entry, tuple) else Dataset(entry)
        return [DataSource("array", entry, Options())]
    name, settings = _separate(os.fspath(entry))
    return [_source(name, params, finder, data_dir) for params in spec.expand_params(settings)]


def split_entries(text: str) -> list[str]:
    """A comma-separated list, in which a path that exists may hold commas and brackets."""
    entries: list[str] = []
    pieces = text.split(",")
    while pieces:
        for count in range(len(pieces), 0, -1):
            head = ",".join(pieces[:count])
            name, settings = _separate(head)
            if _exists(name) and "[" not in settings and "]" not in settings:
                break
        else:
            head = spec.split(",".join(pieces), ",")[0]
            count = head.count(",") + 1
        entries.append(head.strip())
        pieces = pieces[count:]
    return [entry for entry in entries if entry]


def without_labels(text: str) -> str:
    """The spec of the same images, unlabelled. A path wins over a data set of the same name."""
    name, settings = _separate(text)
    return f"{os.path.join('.', name) if os.path.exists(name) else name}[{settings},labels=false]"


def _exists(name: str) -> bool:
    return os.path.exists(os.path.expanduser(name))


def _separate(text: str) -> tuple[str, str]:
    name, bracket, settings = text.rpartition("[")
    if _exists(text) or not (bracket and settings.endswith("]")):
        return text, ""
    return name, settings[:-1]


def _source(name: str, params: dict[str, Any], finder: parts.Finder, data_dir: Path) -> DataSource:
    common = {key: params[key] for key in params if key in Options.model_fields}
    own = {key: params[key] for key in params if key not in common}
    origin: Path | parts.Part
    path = Path(name).expanduser()
    named = finder.registry.offers["dataset"]
    if not path.exists() and name.lower() not in named and (data_dir / path).exists():
        path = data_dir / path
    if name in named:
        origin = finder.named("dataset", spec.Stage(name, own))
    elif path.exists():
        origin, name = Path(os.path.abspath(path)), Path(name).as_posix()
        name = f"./{name}" if name in named else name
        if own:
            raise unknown("data set parameter", next(iter(own)), Options.model_fields)
    elif ":" not in name and (path.suffix or os.sep in name):
        raise InputError(f"no such file or folder: {name} (also looked in {data_dir})")
    else:
        origin = finder.named("dataset", spec.Stage(name, own))
    try:
        return DataSource(str(spec.Stage(name, params)), origin, Options(**common))
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{name}: {problem['loc'][0]}: {problem['msg']}") from None
