"""What `check-plugin` tries on a method, and the advice for each way that it can go wrong."""

import functools
import tempfile
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..data.inventory import take_inventory
from ..data.source import find_sources
from ..errors import summarise
from ..experiment.spec import parse
from ..files.cache import Cache
from ..methods.building import load
from ..methods.parts import Finder
from ..methods.registry import Registry
from ..methods.tree import Images
from ..plugin import contract
from .tasks import Action
from .tracebacks import own_frames

_CLUSTERS = 3
_ODD_SHAPES = ((8, 8, 1), (13, 21, 3))

Finding = tuple[str, str | None]  # what was tried, and what to fix if it failed
Trial = tuple[str, Callable[[], object], str]  # with advice for an error


class _Problem(Exception):
    pass


@dataclass(frozen=True)
class Check(Action):
    kind: str  # "method" for an import path, which could be either kind of estimator
    spec: str
    data_dir: Path
    debug: bool = False

    def perform(self, cache: Cache | None = None) -> list[Finding]:
        first, *others = self._trials()
        findings = [self._attempt(*first)]
        return findings + [self._attempt(*trial) for trial in others if not findings[0][1]]

    def _trials(self) -> Iterator[Trial]:
        kind = self.kind
        if kind == "method":
            thing = load(Finder(Registry()).named("encoder", parse(self.spec)[-1]))
            kind = "clusterer" if hasattr(thing, "fit_predict") else "encoder"
            kind = "dataset" if hasattr(thing, "load") and not hasattr(thing, "fit") else kind
        if kind == "dataset":
            yield "loads, the same each time", lambda: _check_dataset(self.spec, self.data_dir), ""
        elif kind == "metric":
            yield "scores labels, whatever their numbering", lambda: _check_metric(self.spec), ""
        else:
            yield from _MethodChecks(kind, self.spec).trials()

    def _attempt(self, title: str, action: Callable[[], object], advice: str) -> Finding:
        try:
            action()
        except (_Problem, contract.BrokenContract) as problem:
            return title, str(problem)
        except Exception as error:
            if self.debug:
                raise
            text = f"{summarise(error)}. {advice}".strip()
            if "read-only" in str(error):
                text = "it writes to its input, which other methods share: work on a copy"
            return title, f"{text}\n{own_frames(traceback.format_exc())}".rstrip()
        return title, None


def _require(condition: object, advice: str) -> None:
    if not condition:
        raise _Problem(advice)


def _images(shape: tuple[int, int, int], count: int = 30) -> np.ndarray:
    rng = np.random.default_rng(0)
    patterns = rng.integers(0, 128, (_CLUSTERS, *shape))
    noisy = patterns[np.arange(count) % _CLUSTERS] + rng.integers(0, 128, (count, *shape))
    return noisy.astype(np.uint8)


def _features(count: int, width: int) -> np.ndarray:
    return (_images((width, 1, 1), count).reshape(count, width) / 64 - 2).astype(np.float32)


class _MethodChecks:
    def __init__(self, kind: str, spec: str) -> None:
        self.is_encoder, self.spec = kind == "encoder", spec
        self.model = self._make(0)
        inputs = [] if self.is_encoder else contract.declared_inputs(self.model)
        self.reads_images = self.is_encoder or "images" in inputs
        self.inputs = inputs
        self.data = _images((16, 16, 3)) if self.reads_images else _features(90, 12)

    def trials(self) -> Iterator[Trial]:
        yield "gives finite output of the right shape", self.shape, ""
        yield "leaves its input untouched", self.untouched, ""
        yield "follows its seed", self.seeding, ""
        if self.is_encoder:
            yield "encodes unseen images", self.unseen, "Learn only in fit()."
        elif self.reads_images and hasattr(self.model, "predict"):
            yield "assigns unseen images", self.assigns, "Learn only in fit()."
        if contract.is_per_image(self.model):
            yield "encodes each image by itself", self.per_image, ""
        if not self.reads_images:
            few = functools.partial(self._output, _features(20, 2))
            yield "takes 20 points in 2 dimensions", few, "Take the sizes from features.shape."
        for shape in _ODD_SHAPES if self.reads_images else ():
            odd = functools.partial(self._output, _images(shape))
            advice = "Take the sizes from images.shape, or declare image_size."
            yield f"takes images of {' x '.join(map(str, shape))}", odd, advice

    def _make(self, seed: int) -> Any:
        from ..methods.assembly import make_clusterer, make_encoder

        make = make_encoder if self.is_encoder else make_clusterer
        return make(self.spec, "quick", n_clusters=_CLUSTERS, random_state=seed)

    def _given(self, data: np.ndarray) -> list[np.ndarray]:
        """Other inputs that a clusterer declares are stood in for by features."""
        if data.ndim == 2:
            return [data] * max(1, len(self.inputs))
        if not self.is_encoder:
            data = Images(contract.declared(self.model, "image_size", None)).apply(data)
        data.flags.writeable = not self.is_encoder
        return [data if name == "images" else _features(len(data), 12) for name in self.inputs] or [
            data
        ]

    def _output(self, data: np.ndarray, seed: int = 0) -> np.ndarray:
        self.model = self._make(seed)
        contract.seed_globals(seed)
        fit = contract.fit_transform if self.is_encoder else contract.fit_predict
        return fit(self.model, self._given(data))

    def shape(self) -> None:
        self.given = self.data.copy()
        self.first = self._output(self.given)

    def untouched(self) -> None:
        _require(np.array_equal(self.given, self.data), "it changed its input: work on a copy")

    def seeding(self) -> None:
        _require(
            np.array_equal(self._output(self.data.copy()), self.first),
            "two runs with one seed differ: take a random_state parameter, and draw every "
            "random number from it",
        )
        if _is_deterministic(self.model):
            _require(
                np.array_equal(self._output(self.data.copy(), seed=1), self.first),
                "it declares deterministic = True, but another seed gives another result",
            )

    def unseen(self) -> None:
        features = contract.transform(self.model, [self.data[:1]])
        _require(
            features.shape[1] == self.first.shape[1],
            "the number of features depends on the images given to transform(): fix it in fit()",
        )

    def assigns(self) -> None:
        contract.predict(self.model, self._given(self.data[:2].copy()))

    def per_image(self) -> None:
        alone = self._output(self.data[3:5].copy())
        _require(
            np.allclose(alone, self.first[3:5], atol=1e-2 * np.abs(self.first).max()),
            "it declares per_image = True, but an image's features depend on the others",
        )


def _is_deterministic(model: Any) -> bool:
    if node := vars(model).get("node"):  # an encoder with all that feeds it
        return all(member.description.deterministic for member in node.members)
    return bool(contract.declared(model, "deterministic", False))


def _check_dataset(spec: str, data_dir: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for source in find_sources(spec, Finder(Registry()), data_dir):
            first, second = (
                take_inventory(Cache(Path(scratch)), source, data_dir, 200) for _ in "12"
            )
            _require(
                first.arrays == second.arrays,
                "two loads differ: sort file lists, and seed any sampling",
            )


def _check_metric(name: str) -> None:
    function, true = Registry().metric(name), np.arange(30) % 3
    predicted = np.arange(30) % 4 - 1
    value = float(function(true, predicted))
    _require(np.isfinite(value), "it must return a finite number, also when -1 marks noise")
    renumbered = np.where(predicted < 0, -1, 2 - predicted)
    _require(np.isclose(function(true, renumbered), value), "renumbering the clusters changed it")
