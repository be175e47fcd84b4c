"""Getting data sets into the cache, and knowing when they are there already."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..execution.tasks import Outcome, Task
from ..experiment.settings import Experiment
from ..files.cache import Cache
from ..methods.code import inspect_source
from ..methods.fingerprint import digest
from ..methods.parts import Part
from ..methods.tree import Images
from .dataset import signature
from .source import DEFAULT_SIZE, DataSource


@dataclass
class LoadFailed(Exception):
    """A data set's own code failed, which spoils only the runs on that data set."""

    outcome: Outcome


class Loader:
    def __init__(
        self, experiment: Experiment, cache: Cache, perform: Callable[[Task], Outcome]
    ) -> None:
        self.experiment = experiment
        self.cache = cache
        self._perform = perform
        self._own_code = inspect_source(f"{__package__}.prepare").digest
        self._loaded: dict[tuple[str, Images], dict[str, Any]] = {}
        self._unverified: dict[str, tuple[DataSource, Images]] = {}

    def load(self, source: DataSource, wanted: Images) -> dict[str, Any]:
        """What `cache_dataset` says about this data set at this size."""
        if wanted.size and not source.options.size:
            plain = self.load(source, Images())
            if _already_suits(plain["shape"][:2], wanted.size, wanted.upscale):
                return plain
        if (source.name, wanted) not in self._loaded:
            info = self.cache.meta(self._key(source, wanted))
            if not (
                info and info["sources"] and info["state"] == digest(signature(info["sources"]))
            ):
                info = self._read(source, wanted)
            self._loaded[source.name, wanted] = info
            for name in [*info["images"].values(), *info["arrays"].values()]:
                self._unverified[name] = source, wanted
        return self._loaded[source.name, wanted]

    def verify(self, name: str) -> str:
        """Make sure, before its first use, that a cached array is whole."""
        origin = self._unverified.pop(name, None)
        if origin and not self.cache.is_intact(name):
            self._read(*origin)
        return name

    def _key(self, source: DataSource, wanted: Images) -> str:
        origin, experiment = source.origin, self.experiment
        if isinstance(origin, Part):
            identity = [*origin.code, str(origin), os.path.abspath(experiment.data_dir)]
        else:
            identity = [str(origin) if isinstance(origin, Path) else ""]
        settings = [
            source.options.model_dump(),
            repr(wanted),
            experiment.limit,
            experiment.protocol,
        ]
        return "load-" + digest(identity, settings, self._own_code)

    def _read(self, source: DataSource, wanted: Images) -> dict[str, Any]:
        arguments = {
            "source": source,
            "data_dir": self.experiment.data_dir,
            "wanted": wanted,
            "limit": self.experiment.limit,
            "heldout": self.experiment.protocol == "heldout",
        }
        part = source.origin if isinstance(source.origin, Part) else None
        # --timeout is for methods: a slow download is no fault.
        outcome = self._perform(Task("load", f"load {source.name}", arguments, part))
        if outcome.is_input_error:
            raise InputError(f"{source.name}: {outcome.error}")
        if outcome.status != "ok":
            raise LoadFailed(outcome)
        self.cache.write_meta(self._key(source, wanted), outcome.value)
        return outcome.value


def _already_suits(sides: list[int], size: int, upscale: bool) -> bool:
    """Whether images read at their own size are what reading them at `size` would give."""
    may_be_shrunk = sides == [DEFAULT_SIZE, DEFAULT_SIZE]
    return sides == [size, size] or (not upscale and max(sides) < size and not may_be_shrunk)
