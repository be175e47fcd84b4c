"""From a part to an estimator, with the budget's values and the run's settings."""

import contextlib
import functools
import inspect
import pickle
import pkgutil
import typing
from dataclasses import dataclass, field
from typing import Any

from ..errors import InputError, unknown
from .parts import Part, changed_params, default_params, unloadable

_VERBS = {
    "encoder": ("transform", "fit_transform"),
    "clusterer": ("fit_predict",),
    "dataset": ("load",),
}


@dataclass(frozen=True)
class Setup:
    """What the harness decides for a part. None leaves the part's own default."""

    budget: str = "standard"
    n_clusters: int | str | None = None
    random_state: int | None = None
    device: str | None = None
    pinned: dict[str, Any] = field(default_factory=dict)  # what its `pinned()` gave when planned


def load(part: Part) -> Any:
    """The part's class, or a fresh copy of the estimator that was passed."""
    try:
        if isinstance(part.target, bytes):
            return pickle.loads(part.target)
        return pkgutil.resolve_name(part.target)
    except (Exception, SystemExit) as error:
        raise unloadable(part.kind, part.stage, part.package, error) from error


def open_settings(part: Part) -> set[str]:
    """Which of `n_clusters`, `random_state` and `device` the part leaves to the harness."""
    from ..plugin.estimators import Method

    thing = load(part)
    cls = thing if isinstance(thing, type) else type(thing)
    # Other libraries mean different things by `device`, so only our own subclasses receive it.
    offered = {"n_clusters", "random_state"} | ({"device"} if issubclass(cls, Method) else set())
    chosen = part.stage.params if thing is cls else changed_params(thing)
    return (offered & set(default_params(cls))) - set(chosen)


def chosen_params(part: Part, budget: str) -> dict[str, Any]:
    """What the budget and the spec set. What the user chose wins over the budget."""
    thing = load(part)
    budgeted = getattr(thing, "budgets", {}).get(budget, {})
    if isinstance(thing, type):
        return {**budgeted, **_validated(part, thing)}
    return {name: value for name, value in budgeted.items() if name not in changed_params(thing)}


def build(part: Part, setup: Setup) -> Any:
    thing = load(part)
    if not any(hasattr(thing, verb) for verb in _VERBS[part.kind]):
        raise InputError(f"'{part}' is no {part.kind}: it lacks {_VERBS[part.kind][0]}()")
    left_open = open_settings(part) if part.kind != "dataset" else set()
    supplied = {name: value for name in left_open if (value := getattr(setup, name)) is not None}
    params = {**chosen_params(part, setup.budget), **setup.pinned, **supplied}
    if not isinstance(thing, type):
        return _configure(thing, params, setup.random_state)
    try:
        return thing(**params)
    except TypeError as error:
        raise InputError(f"{part}: {error}") from error


def _configure(estimator: Any, params: dict[str, Any], seed: int | None) -> Any:
    for name, value in params.items():
        setattr(estimator, name, value)
    if seed is not None and hasattr(estimator, "get_params"):
        nested = [name for name in estimator.get_params() if name.endswith("__random_state")]
        if nested:
            estimator.set_params(**dict.fromkeys(nested, seed))
    return estimator


def _validated(part: Part, cls: type) -> dict[str, Any]:
    """The spec's parameters, checked against the constructor's names and annotations."""
    import pydantic

    params, known = dict(part.stage.params), default_params(cls)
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
        elif _is_default_respelt(value, known.get(name), cls):
            params[name] = known[name]
    return params


def _is_default_respelt(value: Any, default: Any, cls: type) -> bool:
    """1 for 1.0, except in classes that tell a count from a fraction by its type."""
    are_numbers = {type(value), type(default)} == {int, float}
    return are_numbers and value == default and not getattr(cls, "_parameter_constraints", None)


@functools.cache
def _adapter(annotation: Any) -> Any:
    import pydantic

    config = pydantic.ConfigDict(arbitrary_types_allowed=True)
    return pydantic.TypeAdapter(annotation, config=config)
