"""A score against each swept parameter, with everything else held equal."""

import collections
from collections.abc import Iterator
from dataclasses import dataclass

from ..experiment.spec import format_value
from ..store.sweeps import Parameter, Recipe, Value, dataset_recipe, differing, method_recipe
from .analysis import Analysis, Column
from .blocks import Block, Heading, Paragraph, Picture
from .choosing import chosen, families
from .naming import short_path
from .scoring import Metric


@dataclass(frozen=True)
class Point:
    value: Value
    label: str
    method: str
    column: Column
    mean: float  # over all seeds, whatever --aggregate says
    interval: tuple[float, float] | None
    is_chosen: bool  # without labels, among the settings of its method


@dataclass(frozen=True)
class Sweep:
    title: str
    parameter: str
    metric: Metric
    series: dict[str, list[Point]]  # by what else was set; numbers are in rising order

    @property
    def is_numeric(self) -> bool:
        return all(_is_number(point.value) for points in self.series.values() for point in points)


Member = tuple[Recipe, str, Column]


def ablations(analysis: Analysis) -> Iterator[Block]:
    if sweeps := find_sweeps(analysis.columns):
        over = "seeds and images" if analysis.options.test == "bootstrap" else "seeds"
        yield Heading("Ablations")
        yield Paragraph(
            f"The figures plot each sweep: the means of all seeds, with 95% intervals over {over}."
        )
        yield from (Picture(f"sweep-{n}", sweep.title) for n, sweep in enumerate(sweeps, 1))


def find_sweeps(columns: list[Column]) -> list[Sweep]:
    """Those of the methods' parameters on each data set, and then those of the data sets'."""
    sweeps = []
    variants: dict[tuple, list[Member]] = collections.defaultdict(list)
    for column in columns:
        members = [
            (method_recipe(column.cells[method].runs[0]), method, column)
            for method in column.lead.methods
        ]
        for parameter in differing(recipe for recipe, _, _ in members):
            sweeps.append(_sweep(column.title, parameter, members, is_of_data=False))
        data = dataset_recipe(column.example)
        alike = data.owners, column.example.setting[2:], column.lead.metric
        variants[alike] += [(data, method, column) for method in column.lead.methods]
    for members in variants.values():
        for parameter in differing(recipe for recipe, _, _ in members):
            sweeps.append(_sweep(short_path(parameter.owner), parameter, members, is_of_data=True))
    return [sweep for sweep in sweeps if sweep.series]


def _sweep(dataset: str, parameter: Parameter, members: list[Member], is_of_data: bool) -> Sweep:
    members = [member for member in members if parameter.owner in member[0].owners]
    others = [other for other in differing(r for r, _, _ in members) if other != parameter]
    winners = [] if is_of_data else list(map(chosen, families(members[0][2]).values()))
    series: dict[str, dict[Value, Point]] = collections.defaultdict(dict)
    for recipe, method, column in members:
        held = [f"{p.name}={_label(recipe, p)}" for p in others if p.owner in recipe.owners]
        name = ", ".join([method if is_of_data else recipe.family, *held])
        point = Point(
            value=recipe.values.get(parameter),
            label=_label(recipe, parameter),
            method=method,
            column=column,
            mean=float(column.cells[method].values(column.lead.metric.name).mean()),
            interval=column.lead.interval(method),
            is_chosen=method in winners,
        )
        series[name].setdefault(point.value, point)
    lines = {
        name: sorted(points.values(), key=_place)
        for name, points in series.items()
        if len(points) > 1
    }
    whose = parameter.name if is_of_data else f"{parameter.owner}'s {parameter.name}"
    metric = members[0][2].lead.metric
    return Sweep(f"{dataset}: {metric.title} against {whose}", parameter.name, metric, lines)


def _label(recipe: Recipe, parameter: Parameter) -> str:
    return format_value(recipe.values[parameter]) if parameter in recipe.values else "default"


def _is_number(value: Value) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _place(point: Point) -> tuple[bool, float]:
    return (True, float(point.value or 0)) if _is_number(point.value) else (False, 0)
