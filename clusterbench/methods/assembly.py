"""Methods as plain estimators, for use without the harness."""

from typing import Any, Self

import numpy as np

from ..experiment import spec as specs
from ..plugin import contract
from ..plugin.estimators import Encoder
from .building import Setup, build
from .description import describe
from .fitting import cluster
from .parts import Finder
from .registry import Registry
from .tree import Images, Node, Resolver, single_stage

_SETTINGS = ("random_state", "n_clusters", "device")


def make_encoder(spec: str, budget: str = "standard", **params: Any) -> Any:
    """The encoder that a spec names. `params` go to the last stage of a chain."""
    node, settings = _resolve(spec, budget, params)
    if node.inputs == (Images(),) and not node.description.inputs:
        estimator = build(node.part, Setup(budget, **settings))
        if isinstance(estimator, Encoder):
            return estimator
    return Assembly(node, budget, **settings)


def make_clusterer(spec: str, budget: str = "standard", **params: Any) -> Any:
    """The clusterer that a spec names."""
    stage, settings = _with_params(single_stage(specs.parse(spec)), params)
    return build(Finder(Registry()).named("clusterer", stage), Setup(budget, **settings))


def _with_params(stage: specs.Stage, params: dict[str, Any]) -> tuple[specs.Stage, dict[str, Any]]:
    merged = {**stage.params, **params}
    settings = {name: merged.pop(name) for name in _SETTINGS if name in merged}
    return specs.Stage(stage.name, merged), settings


def _resolve(spec: str, budget: str, params: dict[str, Any]) -> tuple[Node, dict[str, Any]]:
    *before, last = specs.parse(spec)
    last, settings = _with_params(last, params)
    device = settings.get("device", "auto")
    resolver = Resolver(Finder(Registry()), lambda part: describe(part, budget, device))
    return resolver.chain((*before, last)), settings


class Assembly(Encoder):
    """An encoder together with everything that feeds it. `steps_` holds them by spec."""

    def __init__(
        self,
        node: Node,
        budget: str = "standard",
        random_state: int | None = None,
        n_clusters: int | str | None = None,
        device: str = "auto",
    ) -> None:
        self.node = node
        self.budget = budget
        self.random_state = random_state
        self.n_clusters = n_clusters
        self.device = device

    def fit(self, images: np.ndarray, y: None = None) -> Self:
        self.fit_transform(images)
        return self

    def fit_transform(self, images: np.ndarray, y: None = None) -> np.ndarray:
        self.steps_: dict[str, Any] = {}
        return self._result(self.node, images, {}, fitting=True)

    def transform(self, images: np.ndarray) -> np.ndarray:
        return self._result(self.node, images, {}, fitting=False)

    def _result(
        self, node: Node | Images, images: np.ndarray, done: dict[str, Any], fitting: bool
    ) -> Any:
        if isinstance(node, Images):
            return node.apply(images)
        if node.is_clusterer and not fitting:
            return None
        if node.label not in done:
            inputs = [self._result(source, images, done, fitting) for source in node.inputs]
            done[node.label] = (
                self._fit(node, inputs)
                if fitting
                else contract.transform(self.steps_[node.label], inputs)
            )
        return done[node.label]

    def _fit(self, node: Node, inputs: list[np.ndarray]) -> np.ndarray:
        is_told = node.description.takes_n_clusters
        setup = Setup(
            self.budget, self.n_clusters if is_told else None, self.random_state, self.device
        )
        if node.is_clusterer:
            self.steps_[node.label], labels = cluster(node.part, setup, inputs)
            return labels
        self.steps_[node.label] = build(node.part, setup)
        return contract.fit_transform(self.steps_[node.label], inputs)
