"""From an experiment to a graph of steps, in which equal steps are one."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ..data.loader import Loader, LoadFailed
from ..data.source import DataSource, find_sources
from ..errors import InputError
from ..execution.tasks import Outcome
from ..experiment import spec
from ..experiment.settings import MAX_RUNS, Experiment
from ..methods.fingerprint import digest
from ..methods.tree import Images, Node, Resolver, single_stage


@dataclass(eq=False)
class Step:
    """Encoding or clustering. Its results are cached as `KEY-train` and `KEY-test`."""

    key: str
    label: str
    node: Node
    settings: dict[str, Any]  # n_clusters and random_state
    inputs: list["Step | dict[str, str]"]  # steps, or the cached images by split
    fit_split: str  # what it learns from; `test` when the protocol holds nothing out
    wants_silhouette: bool

    @property
    def is_clustering(self) -> bool:
        return self.node.part.kind == "clusterer"

    @property
    def parents(self) -> list["Step"]:
        return [source for source in self.inputs if isinstance(source, Step)]

    def lineage(self) -> list["Step"]:
        """Every step that this one depends on, each once, and then itself."""
        ancestors = (step for parent in self.parents for step in parent.lineage())
        return [*dict.fromkeys(ancestors), self]

    def result(self, split: str) -> str:
        return f"{self.key}-{split}"


@dataclass(eq=False)
class PlannedRun:
    identity: dict[str, Any]  # the record's fields that are known beforehand
    step: Step | None = None
    data: dict[str, Any] = field(default_factory=dict)
    load_failure: Outcome | None = None

    def __post_init__(self) -> None:
        self.id = digest(self.identity)


Choice = tuple[DataSource, Node, int]


def choose(experiment: Experiment, resolver: Resolver) -> list[Choice]:
    """Every data set, method and seed. Bad names and parameters are refused here."""
    choices: dict[tuple[str, str, int], Choice] = {}
    for grid in experiment.grids():
        sources = _sources(grid["datasets"], resolver, experiment)
        encoders = _distinct([n for entry in grid["encoders"] for n in _encoders(entry, resolver)])
        clusterers = [p for entry in grid["clusterers"] for p in _clusterers(entry, resolver)]
        if len(sources) * len(encoders) * len(clusterers) * len(grid["seeds"]) > MAX_RUNS:
            raise InputError(f"the experiment has more than {MAX_RUNS:,} runs: split it")
        methods = _distinct([resolver.clusterer(p, node) for node in encoders for p in clusterers])
        for source, method, seed in itertools.product(sources, methods, grid["seeds"]):
            choices[source.name, method.label, seed] = source, method, seed
    return list(choices.values())


def _sources(entries: list[Any], resolver: Resolver, experiment: Experiment) -> list[DataSource]:
    sources: dict[str, DataSource] = {}
    for entry in entries:
        for source in find_sources(entry, resolver.finder, experiment.data_dir):
            name, options = source.name, source.options
            if name == "array" and name in sources:
                name = f"array{len(sources) + 1}"
            if experiment.skip_bad_images:
                options = options.model_copy(update={"skip_bad": True})
            sources[name] = DataSource(name, source.origin, options)
    return list(sources.values())


def _encoders(entry: Any, resolver: Resolver) -> Iterator[Node]:
    if isinstance(entry, str):
        yield from map(resolver.chain, spec.expand(entry))
    else:
        yield from map(resolver.encoder, resolver.finder.given("encoder", entry))


def _clusterers(entry: Any, resolver: Resolver) -> list[Any]:
    if not isinstance(entry, str):
        return resolver.finder.given("clusterer", entry)
    return [resolver.finder.named("clusterer", single_stage(chain)) for chain in spec.expand(entry)]


def _distinct(nodes: list[Node]) -> list[Node]:
    by_label: dict[str, Node] = {}
    for node in nodes:
        if by_label.setdefault(node.label, node).part.code != node.part.code:
            raise InputError(f"two methods are called '{node.label}': pass {{name: estimator}}")
    return list(by_label.values())


class Planner:
    def __init__(self, experiment: Experiment, loader: Loader) -> None:
        self.experiment = experiment
        self.loader = loader
        self._steps: dict[str, Step] = {}
        self._failures: dict[str, Outcome] = {}

    def run(self, source: DataSource, method: Node, seed: int) -> PlannedRun:
        experiment = self.experiment
        identity = {
            "dataset": source.name,
            "data": "",
            "encoder": method.label.removesuffix(f"/{method.part}"),
            "clusterer": str(method.part),
            "seed": seed,
            "budget": experiment.budget,
            "protocol": experiment.protocol,
            "limit": experiment.limit,
            "n_clusters": experiment.n_clusters,
            "version": "",
        }
        try:
            if source.name not in self._failures:
                data = self.loader.load(source, Images())
                step = self._step(source, method, seed, "test")
                version = self._step(source, method, None, "test").key
                identity |= {"data": data["key"], "version": version}
                if experiment.n_clusters == len(data["class_names"]):
                    identity["n_clusters"] = None
                return PlannedRun(identity, step, data)
        except LoadFailed as failure:
            self._failures[source.name] = failure.outcome
        return PlannedRun(identity, load_failure=self._failures[source.name])

    def _step(self, source: DataSource, node: Node, seed: int | None, split: str) -> Step:
        data, description = self.loader.load(source, Images()), node.description
        train = "train" if data["is_split"] else "test"
        is_clustering = node.part.kind == "clusterer"
        if data["is_split"] and not (is_clustering or description.can_transform):
            raise InputError(f"'{node.part}' cannot encode unseen images: use --protocol all")
        inputs = [
            self.loader.load(source, item)["images"]
            if isinstance(item, Images)
            else self._step(source, item, seed, train)
            for item in node.inputs
        ]
        fit_split = split if is_clustering else train
        n_images = data["n_images" if fit_split == "test" else "n_train"]
        settings = {
            "n_clusters": self._n_clusters(source, node, len(data["class_names"]), n_images),
            "random_state": 0 if description.deterministic else seed,
        }
        wants_silhouette = is_clustering and not data["class_names"]
        key = digest(
            node.part.code,
            description.params,
            description.outside_data,
            settings,
            [item.key if isinstance(item, Step) else item for item in inputs],
            fit_split,
            wants_silhouette,
        )
        if key not in self._steps:
            is_seeded = not all(part.description.deterministic for part in node.walk())
            label = f"{source.name} {node.label}" + f" seed {seed}" * is_seeded
            self._steps[key] = Step(key, label, node, settings, inputs, fit_split, wants_silhouette)
        return self._steps[key]

    def _n_clusters(self, source: DataSource, node: Node, n_classes: int, n_images: int) -> Any:
        wanted: Any = self.experiment.n_clusters or n_classes
        if not node.description.takes_n_clusters:
            wanted = None
        elif not wanted:
            raise InputError(f"{source.name} has no labels: give --n-clusters K or auto")
        elif wanted == "auto" and node.part.kind == "encoder":
            raise InputError(f"'{node.part}' needs a number for --n-clusters, not auto")
        count = 3 if wanted == "auto" else wanted or node.description.params.get("n_clusters")
        if isinstance(count, int) and count > n_images:
            raise InputError(f"{source.name} has fewer images ({n_images}) than clusters ({count})")
        return wanted
