"""From a name to an estimator: finding its class, and building it with the run's settings."""

import contextlib
import functools
import inspect
import pickle
import pkgutil
import typing
from dataclasses import dataclass, field
from typing import Any

from ..errors import InputError, summarise, unknown
from ..experiment.spec import Stage
from .code import Source, inspect_source, see_current_folder
from .fingerprint import fingerprint, is_importable
from .registry import Registry

_VERBS = {
    "encoder": ("transform", "fit_transform"),
    "clusterer": ("fit_predict",),
    "dataset": ("load",),
}


@dataclass(frozen=True)
class Part:
    """An encoder, clusterer or data set with its parameters, in a form that can go to a worker."""

    kind: str
    stage: Stage
    target: str | bytes = field(repr=False)  # `module:Class`, or a pickled class or estimator
    source: Source
    package: str

    def __str__(self) -> str:
        return str(self.stage)

    @property
    def code(self) -> list[str]:
        return [self.target if isinstance(self.target, str) else "", self.source.digest]


class Finder:
    """Looks parts up by name, import path or object, reading each one's source once."""

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self._inspect = functools.cache(inspect_source)

    def named(self, kind: str, stage: Stage) -> Part:
        if ":" in stage.name:
            see_current_folder()
            return self._part(kind, stage, stage.name, stage.name.partition(":")[0])
        offer = self.registry.find(kind, stage.name)
        return self._part(kind, stage, offer.target, offer.package)

    def given(self, kind: str, thing: Any) -> list[Part]:
        """An estimator, its class, or a dictionary of them by name, from the Python API."""
        if not isinstance(thing, dict):
            cls = thing if isinstance(thing, type) else type(thing)
            thing = {
                str(Stage(cls.__name__, {} if thing is cls else _changed_params(thing))): thing
            }
        return [self._part(kind, Stage(name, {}), item, "Python") for name, item in thing.items()]

    def _part(self, kind: str, stage: Stage, target: Any, package: str) -> Part:
        if isinstance(target, type) and is_importable(target):
            target = f"{target.__module__}:{target.__qualname__}"
        try:
            if isinstance(target, str):
                return Part(kind, stage, target, self._inspect(target.partition(":")[0]), package)
            import cloudpickle

            pickled = cloudpickle.dumps(target)
            libraries = frozenset(["faiss"] if b"faiss" in pickled else [])
            return Part(kind, stage, pickled, Source(fingerprint(target), libraries), package)
        except Exception as error:
            raise _unloadable(kind, stage, package, error) from error


def _unloadable(kind: str, stage: Stage, package: str, error: BaseException) -> InputError:
    return InputError(f"cannot load the {kind} '{stage.name}' from {package}: {summarise(error)}")


def _changed_params(estimator: Any) -> dict[str, Any]:
    defaults = _parameters(estimator.__class__)
    params = estimator.get_params(deep=False) if hasattr(estimator, "get_params") else {}
    return {
        name: value if isinstance(value, int | float | str | None) else fingerprint(value)[:6]
        for name, value in params.items()
        if name != "random_state" and name in defaults and repr(value) != repr(defaults[name])
    }


@functools.cache
def _parameters(cls: type) -> dict[str, Any]:
    """The constructor's named parameters, with their defaults."""
    return {
        name: parameter.default
        for name, parameter in inspect.signature(cls).parameters.items()
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    }


def load(part: Part) -> Any:
    """The part's class, or a fresh copy of the estimator that was passed."""
    try:
        if isinstance(part.target, bytes):
            return pickle.loads(part.target)
        return pkgutil.resolve_name(part.target)
    except (Exception, SystemExit) as error:
        raise _unloadable(part.kind, part.stage, part.package, error) from error


def open_settings(part: Part) -> set[str]:
    """Which of `n_clusters`, `random_state` and `device` the part leaves to the harness."""
    from ..plugin.estimators import Method

    thing = load(part)
    cls = thing if isinstance(thing, type) else type(thing)
    # Other libraries mean different things by `device`, so only our own subclasses receive it.
    offered = {"n_clusters", "random_state"} | ({"device"} if issubclass(cls, Method) else set())
    chosen = part.stage.params if thing is cls else _changed_params(thing)
    return (offered & set(_parameters(cls))) - set(chosen)


def build(part: Part, budget: str = "standard", **settings: Any) -> Any:
    """The estimator, with the budget's values and whichever `settings` it leaves open."""
    thing = load(part)
    if not any(hasattr(thing, verb) for verb in _VERBS[part.kind]):
        raise InputError(f"'{part}' is no {part.kind}: it lacks {_VERBS[part.kind][0]}()")
    left_open = open_settings(part) if part.kind != "dataset" else set()
    supplied = {k: v for k, v in settings.items() if k in left_open and v is not None}
    if not isinstance(thing, type):
        return _configure(thing, supplied, settings.get("random_state"))
    params = {**getattr(thing, "budgets", {}).get(budget, {}), **_validated(part, thing)}
    try:
        return thing(**params, **supplied)
    except TypeError as error:
        raise InputError(f"{part}: {error}") from error


def _configure(estimator: Any, supplied: dict[str, Any], seed: int | None) -> Any:
    for name, value in supplied.items():
        setattr(estimator, name, value)
    if seed is not None and hasattr(estimator, "get_params"):
        nested = [name for name in estimator.get_params() if name.endswith("__random_state")]
        if nested:
            estimator.set_params(**dict.fromkeys(nested, seed))
    return estimator


def _validated(part: Part, cls: type) -> dict[str, Any]:
    """The spec's parameters, checked against the constructor's names and annotations."""
    import pydantic

    params, known = dict(part.stage.params), _parameters(cls)
    takes_any = len(known) < len(inspect.signature(cls).parameters)
    annotations = {}
    # Only our own subclasses promise that their annotations say all that is allowed.
    if part.kind == "dataset" or hasattr(cls, "budgets"):
        with contextlib.suppress(NameError):
            annotations = typing.get_type_hints(cls.__init__, include_extras=True)  # type: ignore
    for name, value in params.items():
        if name not in known and not takes_any:
            raise unknown(f"{part.stage.name} parameter", name, set(known) - {"random_state"})
        # A value that the default could hold is allowed even where the annotation forgets it.
        if name in annotations and not (value is None and known[name] is None):
            try:
                params[name] = _adapter(annotations[name]).validate_python(value)
            except pydantic.ValidationError as error:
                raise InputError(f"{part}: {name}: {error.errors()[0]['msg']}") from None
    return params


@functools.cache
def _adapter(annotation: Any) -> Any:
    import pydantic

    config = pydantic.ConfigDict(arbitrary_types_allowed=True)
    return pydantic.TypeAdapter(annotation, config=config)
