"""From rows and snapshots to a graph of steps, in which equal steps are one. Nothing is read."""

import functools
from dataclasses import dataclass

from ..data.snapshot import Feed, LoadFailure, Snapshot, Split
from ..data.source import DataSource
from ..errors import InputError
from ..experiment.settings import Experiment
from ..files.digest import digest
from ..methods.building import Setup
from ..methods.code import core_digest
from ..methods.tree import Images, Node
from .grid import Choice, Row

# What we ourselves compute in every step, in a clustering, and in a search for the count.
_EVERY_STEP = (
    *("plugin.arrays", "plugin.components", "plugin.contract", "plugin.estimators"),
    *("methods.building", "methods.fitting", "execution.computing", "execution.accounts"),
)
_CLUSTERING, _SEARCH = ("scores.label_free",), ("methods.count_search",)


@dataclass(eq=False)
class Step:
    """Encoding or clustering. Its results are cached, shuffled, as `KEY-train` and `KEY-test`."""

    key: str
    label: str
    node: Node
    setup: Setup
    snapshot: Snapshot
    inputs: list["Step | Feed"]
    fit_split: Split  # what it learns from
    rows_key: str | None  # under which each image's result is kept, if it stands by itself

    @property
    def parents(self) -> list["Step"]:
        return [source for source in self.inputs if isinstance(source, Step)]

    @functools.cached_property
    def lineage(self) -> list["Step"]:
        """Every step that this one depends on, each once, and then itself."""
        return [*dict.fromkeys(step for parent in self.parents for step in parent.lineage), self]

    def result(self, split: Split) -> str:
        return f"{self.key}-{split}"


@dataclass(eq=False)
class PlannedRun:
    source: DataSource
    row: Row
    seed: int
    experiment: Experiment
    snapshot: Snapshot | None = None
    step: Step | None = None
    version: str = ""  # all that decides its result but the seed
    load_failure: LoadFailure | None = None

    @property
    def n_clusters(self) -> int | str | None:
        asked = self.experiment.n_clusters
        return None if self.snapshot and asked == self.snapshot.n_classes else asked

    @property
    def data(self) -> str:
        return self.snapshot.key if self.snapshot else ""

    @property
    def setting(self) -> tuple[str | int | None, ...]:
        shared = self.experiment.budget, self.experiment.protocol, self.experiment.limit
        return self.source.name, self.data, *shared, self.n_clusters

    @property
    def recipe(self) -> str:
        """Equal for methods that resolve alike, on any data and however they are spelt."""
        return digest(self.row.node.identity, self.experiment.budget)

    @functools.cached_property
    def id(self) -> str:
        """Without the method's name, since naming it otherwise makes no other run."""
        return digest(self.version or (self.row.title, self.setting), self.seed)

    def steps(self) -> dict[str, Step]:
        """By this run's own label for each: a shared step bears the first that it was given."""
        found: dict[str, Step] = {}

        def visit(node: Node, step: Step) -> None:
            for source, parent in zip(node.inputs, step.inputs):
                if isinstance(source, Node) and isinstance(parent, Step):
                    visit(source, parent)
            found[node.label] = step

        if self.step:
            visit(self.row.node, self.step)
        return found


def plan_runs(
    experiment: Experiment, choices: list[Choice], loaded: dict[str, Snapshot | LoadFailure]
) -> list[PlannedRun]:
    planner, runs = _Planner(experiment), []
    for source, row, seed in choices:
        run, snapshot = PlannedRun(source, row, seed, experiment), loaded[source.name]
        if isinstance(snapshot, LoadFailure):
            run.load_failure = snapshot
        else:
            run.snapshot, run.step = snapshot, planner.step(snapshot, row.node, seed, "test")
            unseeded = planner.step(snapshot, row.node, None, "test")
            run.version = digest(unseeded.key, run.setting)
        runs.append(run)
    return runs


class _Planner:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self._steps: dict[str, Step] = {}
        self.step = functools.cache(self._step)

    def _step(self, snapshot: Snapshot, node: Node, seed: int | None, split: Split) -> Step:
        """`split` is the one whose result is wanted, which matters only to a clustering."""
        description, train = node.description, "train" if snapshot.is_split else "test"
        _require_suitable(snapshot, node)
        inputs = [
            Feed(snapshot, snapshot.frame_for(item))
            if isinstance(item, Images)
            else self.step(snapshot, item, seed, train)
            for item in node.inputs
        ]
        learns_apart = not node.is_clusterer or (node.is_end_to_end and description.takes_unseen)
        fit_split: Split = train if learns_apart else split  # type: ignore[assignment]
        setup = Setup(
            self.experiment.budget,
            self._n_clusters(snapshot, node, len(snapshot.shuffles[fit_split])),
            0 if description.deterministic else seed,
            self.experiment.device,
            description.pinned,
        )
        searches = setup.n_clusters == "auto" and not description.chooses_count
        work = digest(
            node.own_identity,
            (setup.n_clusters, setup.random_state),
            core_digest(*_EVERY_STEP, *_CLUSTERING * node.is_clusterer, *_SEARCH * searches),
        )
        sources = [
            item.key if isinstance(item, Step) else (item.name("train"), item.name("test"))
            for item in inputs
        ]
        key = digest(work, sources, fit_split)
        if key not in self._steps:
            feed = inputs[0]
            stands_alone = description.per_image and not (node.is_clusterer or description.inputs)
            rows_key = None
            if stands_alone and isinstance(feed, Feed) and not snapshot.is_table:
                rows_key = digest(work, feed.recipe)
            is_seeded = not all(member.description.deterministic for member in node.members)
            label = f"{snapshot.source.name} {node.label}" + f" seed {seed}" * is_seeded
            self._steps[key] = Step(key, label, node, setup, snapshot, inputs, fit_split, rows_key)
        return self._steps[key]

    def _n_clusters(self, snapshot: Snapshot, node: Node, n_images: int) -> int | str | None:
        description, name = node.description, snapshot.source.name
        wanted: int | str | None = None
        if description.takes_n_clusters:
            wanted = self.experiment.n_clusters or snapshot.n_classes
            if not wanted and not description.chooses_count:
                raise InputError(f"{name} has no labels: give --n-clusters K or auto")
            wanted = wanted or "auto"
            can_search = node.is_clusterer and not node.is_end_to_end
            if wanted == "auto" and not (description.chooses_count or can_search):
                raise InputError(f"'{node.part}' needs a number for --n-clusters, not auto")
        count = wanted or description.params.get("n_clusters")
        if isinstance(count, int) and count > n_images:
            raise InputError(f"{name} has fewer images ({n_images}) than clusters ({count})")
        return wanted


def _require_suitable(snapshot: Snapshot, node: Node) -> None:
    description = node.description
    if snapshot.is_split and not (node.is_clusterer or description.takes_unseen):
        raise InputError(f"'{node.part}' cannot encode unseen images: use --protocol all")
    reads_data = any(isinstance(source, Images) for source in node.inputs)
    if snapshot.is_table and reads_data and not description.accepts_features:
        raise InputError(
            f"'{node.part}' needs images, and {snapshot.source.name} is a feature table: "
            "use an encoder that accepts features, such as raw"
        )
