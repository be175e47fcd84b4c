"""From an experiment to its data sets and rows. Bad names and parameters are refused here."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..data.source import UNNAMED, DataSource, find_sources
from ..errors import InputError
from ..experiment import spec
from ..experiment.settings import MAX_RUNS, Experiment
from ..methods.parts import Finder, Part
from ..methods.tree import Node, Resolver, single_stage


@dataclass(frozen=True)
class Row:
    """A method, and what the table calls it."""

    node: Node
    name: str = ""

    @property
    def encoder(self) -> str:
        source = self.node.inputs[0]
        return source.label if isinstance(source, Node) and not self.node.is_end_to_end else ""

    @property
    def clusterer(self) -> str:
        return self.node.label.removeprefix(f"{self.encoder}/") if self.encoder else self.node.label

    @property
    def title(self) -> str:
        return self.name or self.node.label


Choice = tuple[DataSource, Row, int]


def choose(experiment: Experiment, resolver: Resolver, say: Callable[[str], None]) -> list[Choice]:
    sources: dict[str, DataSource] = {}
    rows: dict[str, Row] = {}
    alike: dict[str, Row] = {}
    choices: dict[tuple[str, str, int], Choice] = {}
    for block in experiment.blocks():
        found = [
            s for entry in block.datasets for s in sources_of(entry, resolver.finder, experiment)
        ]
        encoders = [node for entry in block.encoders for node in _encoders(entry, resolver)]
        clusterers = [pair for entry in block.clusterers for pair in _clusterers(entry, resolver)]
        whole = [row for entry in block.methods for row in _methods(entry, resolver)]
        n_rows = len(encoders) * len(clusterers) + len(whole)
        if len(choices) + len(found) * n_rows * len(block.seeds) > MAX_RUNS:
            raise InputError(f"the experiment has more than {MAX_RUNS:,} runs: split it")
        crossed = [
            Row(_alone(part, name, resolver))
            if resolver.describe(part).inputs
            else Row(resolver.clusterer(part, encoder, name))
            for encoder in encoders
            for name, part in clusterers
        ]
        for source, row, seed in itertools.product(
            [_only_source(source, sources) for source in found],
            [alike.setdefault(row.node.identity, _only_row(row, rows)) for row in crossed + whole],
            block.seeds,
        ):
            choices[source.name, row.title, seed] = source, row, seed
    for title, row in rows.items():
        if (kept := alike[row.node.identity]) is not row:
            say(f"{title} is the same method as {kept.title}, and shares its row")
    return list(choices.values())


def sources_of(entry: Any, finder: Finder, experiment: Experiment) -> Iterator[DataSource]:
    for source in find_sources(entry, finder, experiment.data_dir):
        changes = {"skip_bad": True} if experiment.skip_bad_images else {}
        yield dataclasses.replace(source, options=source.options.model_copy(update=changes))


def _only_source(source: DataSource, known: dict[str, DataSource]) -> DataSource:
    if source.name == UNNAMED and UNNAMED in known and not source.is_same_as(known[UNNAMED]):
        source = dataclasses.replace(source, name=f"{UNNAMED}{len(known) + 1}")
    if not known.setdefault(source.name, source).is_same_as(source):
        raise InputError(f"two data sets are called '{source.name}': name them apart")
    return known[source.name]


def _only_row(row: Row, known: dict[str, Row]) -> Row:
    if known.setdefault(row.title, row).node.identity != row.node.identity:
        raise InputError(f"two methods are called '{row.title}': name them, as {{name: method}}")
    return known[row.title]


def _items(entry: Any) -> list[tuple[str, Any]]:
    return (
        [(str(n), item) for n, item in entry.items()]
        if isinstance(entry, Mapping)
        else [("", entry)]
    )


def _titles(name: str, nodes: list[list[Part]]) -> list[str]:
    """The members of a named sweep differ by their swept parameters."""
    if not name:
        return [""] * len(nodes)
    return spec.titles(name, [_all_params(parts) for parts in nodes])


def _all_params(parts: list[Part]) -> dict[str, Any]:
    params: dict[str, Any] = {}
    for part in parts:
        for key, value in part.stage.params.items():
            params[f"{part.stage.name}.{key}" if key in params else key] = value
    return params


def _chain(node: Node) -> list[Part]:
    """The parts that were written in its spec, without those that they bring along."""
    source = node.inputs[0]
    is_first = node.description.inputs or not isinstance(source, Node)
    return [*([] if is_first else _chain(source)), node.part]  # type: ignore[arg-type]


def spec_of(node: Node) -> str:
    return str(node.part) if node.is_clusterer else "+".join(map(str, _chain(node)))


def _encoders(entry: Any, resolver: Resolver) -> Iterator[Node]:
    for name, item in _items(entry):
        if isinstance(item, str):
            nodes = [resolver.chain(chain) for chain in spec.expand(item)]
            for node, title in zip(nodes, _titles(name, list(map(_chain, nodes)))):
                yield dataclasses.replace(node, label=title or node.label)
        else:
            yield resolver.encoder(resolver.finder.given("encoder", item, name))


def _clusterers(entry: Any, resolver: Resolver) -> Iterator[tuple[str, Part]]:
    for name, item in _items(entry):
        if isinstance(item, str):
            stages = map(single_stage, spec.expand(item))
            parts = [resolver.finder.named("clusterer", stage) for stage in stages]
            yield from zip(_titles(name, [[part] for part in parts]), parts)
        else:
            yield name, resolver.finder.given("clusterer", item, name)


def _alone(part: Part, name: str, resolver: Resolver) -> Node:
    return dataclasses.replace(resolver.first(part), label=name or str(part))


def _methods(entry: Any, resolver: Resolver) -> Iterator[Row]:
    for name, item in _items(entry):
        pieces = spec.split(item, "/") if isinstance(item, str) else item
        *encoder, clusterer = pieces if isinstance(pieces, list | tuple) else [pieces]
        if len(encoder) > 1:
            raise InputError(f"--methods: expected ENCODER/CLUSTERER, not '{item}'")
        if not encoder and isinstance(item, str):
            offers, bare = resolver.finder.registry.offers, item.partition("[")[0]
            if "+" in bare or (bare in offers["encoder"] and bare not in offers["clusterer"]):
                raise InputError(f"'{item}' is an encoder: add a clusterer, as in {item}/kmeans")
        parts = [part for _, part in _clusterers(clusterer, resolver)]
        if encoder:
            pairs = itertools.product(_encoders(encoder[0], resolver), parts)
            nodes = [resolver.clusterer(part, node) for node, part in pairs]
        else:
            nodes = [resolver.first(part) for part in parts]
        yield from map(Row, nodes, _titles(name, list(map(_chain, nodes))))
