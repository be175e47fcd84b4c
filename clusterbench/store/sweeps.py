"""Which parameters differ between runs, and the value that each run gave them."""

import collections
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ..errors import InputError
from ..experiment import spec
from .records import Run

Value = bool | int | float | str | None


class Parameter(NamedTuple):
    owner: str  # an encoder, clusterer or data set, without its parameters
    name: str


@dataclass(frozen=True)
class Recipe:
    """A method or a data set, taken apart. A sweep's members differ only in their `values`."""

    owners: tuple[str, ...]
    values: dict[Parameter, Value]

    @property
    def family(self) -> str:
        """A method's name without its parameters."""
        return "/".join(filter(None, ["+".join(self.owners[:-1]), *self.owners[-1:]]))


def method_recipe(run: Run) -> Recipe:
    """Defaults are filled in. Parts that a part brings along, as `bae` its branches, are not."""
    resolved = {
        str(stage): params
        for label, params in run.params.items()
        for stage in _stages(run.specs.get(label) or _pieces(label, "/")[-1])[-1:]
    }
    own_label = next(iter(run.params), "")
    stages = _stages(run.specs.get(run.encoder, run.encoder))
    stages += _stages(run.specs.get(own_label, run.clusterer))
    return _recipe([spec.Stage(s.name, s.params | resolved.get(str(s), {})) for s in stages])


def dataset_recipe(run: Run) -> Recipe:
    text = run.dataset_spec or run.dataset
    name, _, settings = text.rpartition("[")  # a path may hold any character
    stages = _stages(f"data[{settings}") if name else []
    is_spec = bool(stages) and stages[0].name == "data"
    return _recipe([spec.Stage(name, stages[0].params) if is_spec else spec.Stage(text, {})])


def differing(recipes: Iterable[Recipe]) -> list[Parameter]:
    """The parameters that take several values, counting "not set" as one."""
    distinct = list({repr(recipe): recipe for recipe in recipes}.values())
    return [
        parameter
        for parameter in dict.fromkeys(p for recipe in distinct for p in recipe.values)
        if len({r.values.get(parameter) for r in distinct if parameter.owner in r.owners}) > 1
    ]


def swept_columns(runs: list[Run], taken: Iterable[str]) -> dict[str, list[Value]]:
    """Each run's value of each swept parameter, under the parameter's own name where it is free."""
    known: dict[tuple[str, ...], Recipe] = {}
    by_budget: dict[str, list[Recipe]] = collections.defaultdict(list)
    recipes = []
    for run in runs:
        key = run.dataset, run.method, run.budget, run.version
        if key not in known:
            data, method = dataset_recipe(run), method_recipe(run)
            known[key] = Recipe(data.owners + method.owners, data.values | method.values)
            # What a budget changes is no sweep, and nor is a default that was never resolved.
            by_budget[run.budget] += [known[key] if run.params else data]
        recipes.append(known[key])
    swept = dict.fromkeys(p for group in by_budget.values() for p in differing(group))
    clashing = set(taken)
    for recipe in known.values():
        names = collections.Counter(p.name for p in swept if p.owner in recipe.owners)
        clashing |= {name for name, count in names.items() if count > 1}
    columns: dict[str, list[Value]] = {}
    for parameter in swept:
        title = ".".join(parameter) if parameter.name in clashing else parameter.name
        earlier = columns.get(title, [None] * len(runs))
        columns[title] = [r.values.get(parameter, value) for r, value in zip(recipes, earlier)]
    return columns


def _recipe(stages: list[spec.Stage]) -> Recipe:
    names = [stage.name for stage in stages]
    owners = [
        f"{n}#{names[: i + 1].count(n)}" if n in names[:i] else n for i, n in enumerate(names)
    ]
    values = {
        Parameter(owner, name): value if isinstance(value, Value) else spec.format_value(value)
        for owner, stage in zip(owners, stages)
        for name, value in stage.params.items()
    }
    return Recipe(tuple(owners), values)


def _stages(text: str) -> list[spec.Stage]:
    try:
        return list(spec.parse(text)) if text else []
    except InputError:  # a name that the user chose
        return [spec.Stage(text, {})]


def _pieces(text: str, separator: str) -> list[str]:
    try:
        return spec.split(text, separator)
    except InputError:
        return [text]
