"""What a user's entry under `datasets` refers to."""

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pydantic

from ..errors import InputError, unknown
from ..experiment import spec
from ..experiment.entries import separate
from ..methods.building import Setup, build
from ..methods.parts import Finder, Part
from .dataset import Dataset, is_dataframe

UNNAMED = "array"


class Options(pydantic.BaseModel, frozen=True):
    """The parameters that every data set takes."""

    size: int | None = pydantic.Field(default=None, ge=1, le=4096)
    layout: Literal["nhwc", "nchw"] | None = None
    value_range: tuple[float, float] | None = None
    labels: bool = True
    class_depth: pydantic.PositiveInt | None = None
    skip_bad: bool = False
    imbalance: float | None = pydantic.Field(default=None, ge=1, le=1e7)
    classes: pydantic.PositiveInt | None = None
    first: pydantic.PositiveInt | None = None

    @pydantic.field_validator("value_range")
    @classmethod
    def _rises(cls, value: tuple[float, float] | None) -> tuple[float, float] | None:
        if value and value[0] >= value[1]:
            raise ValueError("black must be below white")
        return value


@dataclass(frozen=True, eq=False)
class DataSource:
    name: str
    spec: str  # with its parameters, whatever it was named
    origin: Path | Part | Dataset
    options: Options

    def read(self, data_dir: Path, scratch: Path) -> Dataset:
        """An archive is unpacked into `scratch`."""
        if isinstance(self.origin, Path):
            from .readers import read_path

            return read_path(self.origin, self.options.labels, scratch, self.options.class_depth)
        origin = self.origin
        dataset = origin if isinstance(origin, Dataset) else build(origin, Setup()).load(data_dir)
        if not isinstance(dataset, Dataset):
            raise InputError(
                f"load() returned {type(dataset).__name__}, not a clusterbench.Dataset"
            )
        contents = [part for part in (dataset.images, dataset.features) if part is not None]
        if len(contents) == 1 and is_dataframe(contents[0]):
            from .readers.dataframes import read_dataframe

            return read_dataframe(dataset, self.options.labels, scratch)
        return dataset

    def is_same_as(self, other: "DataSource") -> bool:
        is_object = isinstance(self.origin, Dataset)
        same_origin = self.origin is other.origin if is_object else self.origin == other.origin
        return same_origin and self.options == other.options


def find_sources(entry: Any, finder: Finder, data_dir: Path) -> list[DataSource]:
    """One source for a name, path or array; several for a sweep or a dictionary of them."""
    if isinstance(entry, Mapping):
        return [s for name, value in entry.items() for s in _named(name, value, finder, data_dir)]
    if isinstance(entry, DataSource):
        return [entry]
    if not isinstance(entry, str | os.PathLike):
        return [DataSource(UNNAMED, "", _as_dataset(entry), Options())]
    name, settings = separate(os.fspath(entry))
    return [_source(name, params, finder, data_dir) for params in spec.expand_params(settings)]


def without_labels(images: Any) -> Any:
    """The same images, unlabelled. A path wins over a data set of the same name."""
    if not isinstance(images, str | os.PathLike):
        return DataSource(UNNAMED, "", _as_dataset(images), Options(labels=False))
    name, settings = separate(os.fspath(images))
    unlabelled = "" if "labels=false" in settings.replace(" ", "") else ",labels=false"
    return f"{os.path.join('.', name) if os.path.exists(name) else name}[{settings}{unlabelled}]"


def _as_dataset(entry: Any) -> Dataset:
    if isinstance(entry, Dataset):
        return entry
    return Dataset(*entry) if isinstance(entry, tuple) else Dataset(entry)


def _named(name: Any, entry: Any, finder: Finder, data_dir: Path) -> list[DataSource]:
    """Parameters in the name apply to data given in memory, which has no spec of its own."""
    sources = find_sources(entry, finder, data_dir)
    base, settings = separate(str(name))
    if (
        isinstance(sources[0].origin, Dataset)
        and settings.partition("=")[0] in Options.model_fields
    ):
        stages = [spec.Stage(base, params) for params in spec.expand_params(settings)]
        return [DataSource(str(s), str(s), sources[0].origin, _options(s)) for s in stages]
    swept = [spec.expand_params(separate(source.spec)[1])[0] for source in sources]
    titles = spec.titles(str(name), swept)
    return [dataclasses.replace(source, name=title) for source, title in zip(sources, titles)]


def _source(name: str, params: dict[str, Any], finder: Finder, data_dir: Path) -> DataSource:
    common = {key: params[key] for key in params if key in Options.model_fields}
    if isinstance(common.get("classes"), str) and not Path(name).exists():
        del common["classes"]  # a word is the data set's own, as in cifar100[classes=fine]
    own = {key: params[key] for key in params if key not in common}
    origin: Path | Part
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
    text = str(spec.Stage(name, params))
    return DataSource(text, text, origin, _options(spec.Stage(name, common)))


def _options(stage: spec.Stage) -> Options:
    for name in stage.params.keys() - Options.model_fields.keys():
        raise unknown("data set parameter", name, Options.model_fields)
    try:
        return Options(**stage.params)
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{stage.name}: {problem['loc'][0]}: {problem['msg']}") from None
