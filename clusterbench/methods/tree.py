"""A method as a tree: each part with the parts whose results it receives."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..experiment import spec
from ..files.digest import digest
from ..plugin.arrays import resize
from .description import Description
from .parts import Finder, Part

MAX_DEPTH = 30


@dataclass(frozen=True)
class Images:
    """The data set's images, at `size` if one is asked for."""

    size: int | None = None
    upscale: bool = True
    crop: bool = False

    def apply(self, images: np.ndarray) -> np.ndarray:
        if self.size is None or (not self.upscale and max(images.shape[1:3]) < self.size):
            return images
        return resize(images, self.size, self.crop)


@dataclass(frozen=True, eq=False)
class Node:
    label: str
    part: Part
    description: Description
    inputs: tuple["Node | Images", ...]

    @property
    def is_clusterer(self) -> bool:
        return self.part.kind == "clusterer"

    @property
    def is_end_to_end(self) -> bool:
        """A clusterer that says what it reads, and so follows no encoder."""
        return self.is_clusterer and bool(self.description.inputs)

    @functools.cached_property
    def own_identity(self) -> str:
        """A hash of its part's code, resolved parameters and outside data."""
        known = self.description
        outside = known.outside_data, known.pinned
        return digest(self.part.identity, known.hidden_code, known.params, outside)

    @functools.cached_property
    def identity(self) -> str:
        """The same, with all that feeds it."""
        inputs = [source.identity for source in self.inputs if isinstance(source, Node)]
        return digest(self.own_identity, inputs)

    @functools.cached_property
    def members(self) -> list["Node"]:
        """Itself, and then every node that feeds it, each once."""
        below = (n for source in self.inputs if isinstance(source, Node) for n in source.members)
        return list({node.label: node for node in (self, *below)}.values())


class Resolver:
    def __init__(self, finder: Finder, describe: Callable[[Part], Description]) -> None:
        self.finder = finder
        self.describe = describe

    def chain(self, chain: spec.Chain, depth: int = 0) -> Node:
        before = self.chain(chain[:-1], depth) if len(chain) > 1 else None
        return self.encoder(self.finder.named("encoder", chain[-1]), before, depth)

    def encoder(self, part: Part, before: Node | None = None, depth: int = 0) -> Node:
        if before is None:
            return self.first(part, depth)
        description = self.describe(part)
        if description.inputs or not description.accepts_features:
            raise InputError(f"'{part}' reads images, so it cannot follow '{before.label}'")
        return Node(f"{before.label}+{part}", part, description, (before,))

    def first(self, part: Part, depth: int = 0) -> Node:
        """A part that nothing comes before: it reads the images, or the inputs that it declares."""
        if depth > MAX_DEPTH:
            raise InputError(f"'{part}' is one of its own inputs")
        description = self.describe(part)
        if part.kind == "clusterer" and not description.inputs:
            raise InputError(f"'{part}' clusters features: give it an encoder, as in raw/{part}")
        images = Images(description.image_size, description.upscale, description.framing == "crop")
        inputs = [
            images if text == "images" else self._input(text, depth + 1)
            for text in description.inputs or ["images"]
        ]
        return Node(str(part), part, description, tuple(inputs))

    def clusterer(self, part: Part, encoder: Node, name: str = "") -> Node:
        description = self.describe(part)
        if description.inputs:
            raise InputError(
                f"'{part}' is an end-to-end method: it cannot follow '{encoder.label}'"
            )
        return Node(f"{encoder.label}/{name or part}", part, description, (encoder,))

    def _input(self, text: str, depth: int) -> Node:
        encoder_spec, *clusterer_specs = spec.split(text, "/")
        node = self.chain(spec.parse(encoder_spec), depth)
        for clusterer_spec in clusterer_specs:
            stage = single_stage(spec.parse(clusterer_spec))
            node = self.clusterer(self.finder.named("clusterer", stage), node)
        return node


def single_stage(chain: spec.Chain) -> spec.Stage:
    if len(chain) > 1:
        raise InputError(f"only encoders can be chained, not '{spec.format_chain(chain)}'")
    return chain[0]
