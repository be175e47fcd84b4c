"""From a name or an object to a part: a class with its parameters, found but not yet imported."""

import functools
import inspect
import re
from dataclasses import dataclass, field
from typing import Any

from ..errors import InputError, summarise
from ..experiment.spec import Stage
from .code import Code, code_of
from .fingerprint import fingerprint, inspect_object, is_importable
from .packages import is_released, search_folders, see_current_folder
from .registry import Registry


@dataclass(frozen=True)
class Part:
    """An encoder, clusterer or data set with its parameters, in a form that can go to a worker."""

    kind: str
    stage: Stage
    target: str | bytes = field(repr=False)  # `module:Class`, or a pickled class or estimator
    code: Code = field(repr=False)
    package: str

    def __str__(self) -> str:
        return str(self.stage)

    @property
    def is_from_a_library(self) -> bool:
        package = re.split("[.:]", self.target)[0] if isinstance(self.target, str) else ""
        return bool(package) and is_released(package, search_folders(package))

    @property
    def identity(self) -> tuple[str, str]:
        return self.target if isinstance(self.target, str) else "", self.code.digest


class Finder:
    """Looks parts up by name, import path or object, reading each one's source once."""

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self._code_of = functools.cache(code_of)
        see_current_folder()

    def named(self, kind: str, stage: Stage) -> Part:
        if ":" in stage.name:
            return self._part(kind, stage, stage.name, stage.name.partition(":")[0])
        offer = self.registry.find(kind, stage.name)
        return self._part(kind, stage, offer.target, offer.package)

    def given(self, kind: str, thing: Any, name: str | None = None) -> Part:
        """An estimator or its class, from the Python API."""
        cls = thing if isinstance(thing, type) else type(thing)
        if not any(hasattr(cls, verb) for verb in ("fit", "transform", "fit_predict")):
            raise InputError(f"{thing!r} is neither the spec of a {kind} nor an estimator")
        name = name or str(Stage(cls.__name__, {} if thing is cls else changed_params(thing)))
        return self._part(kind, Stage(name, {}), thing, "Python")

    def _part(self, kind: str, stage: Stage, target: Any, package: str) -> Part:
        if isinstance(target, type) and is_importable(target):
            target = f"{target.__module__}:{target.__qualname__}"
        try:
            if isinstance(target, str):
                return Part(kind, stage, target, self._code_of(target.partition(":")[0]), package)
            import cloudpickle

            return Part(kind, stage, cloudpickle.dumps(target), inspect_object(target), package)
        except Exception as error:
            raise unloadable(kind, stage, package, error) from error


def unloadable(kind: str, stage: Stage, package: str, error: BaseException) -> InputError:
    return InputError(f"cannot load the {kind} '{stage.name}' from {package}: {summarise(error)}")


def params_of(estimator: Any) -> dict[str, Any]:
    """An object's constructor parameters, as far as it keeps them under their own names."""
    names = default_params(estimator.__class__)
    return {name: getattr(estimator, name) for name in names if hasattr(estimator, name)}


def changed_params(estimator: Any) -> dict[str, Any]:
    defaults = default_params(estimator.__class__)
    return {
        name: value if isinstance(value, int | float | str | None) else fingerprint(value)[:6]
        for name, value in params_of(estimator).items()
        if name != "random_state" and repr(value) != repr(defaults[name])
    }


@functools.cache
def default_params(cls: type) -> dict[str, Any]:
    """The constructor's named parameters, with their defaults."""
    return {
        name: parameter.default
        for name, parameter in inspect.signature(cls).parameters.items()
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    }
