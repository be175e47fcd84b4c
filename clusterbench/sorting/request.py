"""What a person asks of `cluster`, and the experiment that this comes to."""

import importlib.util
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..data.source import without_labels
from ..errors import unknown
from ..experiment.settings import Experiment, build_experiment
from ..methods.registry import Registry
from .ledger import Recipe

_RECIPES = ("pretrained", "scratch")
_PLAIN = ("raw", "adaptive")


@dataclass(frozen=True)
class Request:
    """None leaves a choice as it was in the earlier sorting, or else at its default."""

    images: Any
    out: Path
    n_clusters: int | str | None = None
    recipe: str | None = None
    encoder: Any = None
    clusterer: Any = None
    seed: int | None = None
    fresh: bool = False
    links: bool = False
    copy: bool = False
    quiet: bool = False
    settings: dict[str, Any] = field(default_factory=dict)  # the experiment's own

    def experiment(self, earlier: Recipe, is_plain: bool = False) -> tuple[str, Experiment]:
        """With what to call its method. `is_plain` if there is nothing for a recipe to do."""
        installed = "pretrained" if importlib.util.find_spec("transformers") else "scratch"
        name = self.recipe or installed
        if name not in _RECIPES:
            raise unknown("--recipe", name, _RECIPES)
        recipe = build_experiment(Path(Registry().find("experiment", name).target))
        title, encoder, clusterer = f"the {name} recipe", recipe.encoders[0], recipe.clusterers[0]
        # A folder may come from a stranger, so a spec that imports a module is never taken from it.
        specs = earlier.encoder, earlier.clusterer
        if all(spec and ":" not in spec for spec in specs) and not self.recipe:
            title, (encoder, clusterer) = "the same method", specs
        elif is_plain:
            title, (encoder, clusterer) = "the data as it is", _PLAIN
        experiment = build_experiment(
            datasets=[without_labels(self.images)],
            protocol="all",
            encoders=[encoder if self.encoder is None else self.encoder],
            clusterers=[clusterer if self.clusterer is None else self.clusterer],
            seeds=[earlier.seed if self.seed is None else self.seed],
            n_clusters="auto" if self.n_clusters is None else self.n_clusters,
            out=self.out,
            **self.settings,
        )
        experiment.command = ""
        is_own = self.encoder is not None or self.clusterer is not None
        return "your method" if is_own else title, experiment


def recipe_of(experiment: Experiment) -> Recipe:
    encoder, clusterer = experiment.encoders[0], experiment.clusterers[0]
    return Recipe(
        encoder=encoder if isinstance(encoder, str) else "",
        clusterer=clusterer if isinstance(clusterer, str) else "",
        n_clusters=experiment.n_clusters or "auto",
        seed=experiment.seeds[0],
    )
