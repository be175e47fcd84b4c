"""What `check-plugin` tries on a method, and the advice for each way that it can go wrong."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..data.prepare import prepare
from ..data.source import find_sources
from ..errors import summarise
from ..experiment.spec import parse
from ..methods import assembly
from ..methods.parts import Finder, load
from ..methods.registry import Registry
from ..plugin import contract

_CLUSTERS = 3
_ODD_SHAPES = ((8, 8, 1), (13, 21, 3))

Finding = tuple[str, str | None]  # what was tried, and what to fix if it failed


class _Problem(Exception):
    pass


def check(kind: str, spec: str, data_dir: Path) -> list[Finding]:
    """`kind` may be "method", for an import path that could be either kind of estimator."""
    if kind == "method":
        part = Finder(Registry()).named("encoder", parse(spec)[-1])
        kind = "clusterer" if hasattr(load(part), "fit_predict") else "encoder"
    if kind in ("encoder", "clusterer"):
        return list(_MethodChecks(kind, spec).findings())
    if kind == "dataset":
        return [_attempt("loads, the same each time", lambda: _check_dataset(spec, data_dir))]
    return [_attempt("scores labels, whatever their numbering", lambda: _check_metric(spec))]


def _attempt(title: str, action: Callable[[], object], advice: str = "") -> Finding:
    try:
        action()
    except Exception as error:
        if isinstance(error, _Problem | contract.BrokenContract):
            return title, str(error)
        if "read-only" in str(error):
            return title, "it writes to its input, which other methods share: work on a copy"
        return title, f"{summarise(error)}. {advice}".strip()
    return title, None


def _require(condition: object, advice: str) -> None:
    if not condition:
        raise _Problem(advice)


def _images(shape: tuple[int, int, int], count: int = 30) -> np.ndarray:
    rng = np.random.default_rng(0)
    patterns = rng.integers(0, 128, (_CLUSTERS, *shape))
    noisy = patterns[np.arange(count) % _CLUSTERS] + rng.integers(0, 128, (count, *shape))
    return noisy.astype(np.uint8)


class _MethodChecks:
    def __init__(self, kind: str, spec: str) -> None:
        self.kind, self.spec = kind, spec
        is_encoder = kind == "encoder"
        self.data = _images((16, 16, 3)) if is_encoder else self._features(90, 12)

    @staticmethod
    def _features(count: int, width: int) -> np.ndarray:
        return (_images((width, 1, 1), count).reshape(count, width) / 64 - 2).astype(np.float32)

    def findings(self) -> Iterator[Finding]:
        first = _attempt("gives finite output of the right shape", self.shape)
        yield first
        if first[1] is None:
            yield _attempt("leaves its input untouched", self.untouched)
            yield _attempt("follows its seed", self.seeding)
            if self.kind == "encoder":
                yield _attempt("encodes unseen images", self.unseen, "Learn only in fit().")
                advice = "Take the sizes from images.shape, or declare image_size."
                for shape in _ODD_SHAPES:
                    title = f"takes images of {' x '.join(map(str, shape))}"
                    yield _attempt(title, lambda s=shape: self._output(_images(s)), advice)  # type: ignore[misc]
            else:
                advice = "Take the sizes from features.shape."
                yield _attempt(
                    "takes 20 points in 2 dimensions",
                    lambda: self._output(self._features(20, 2)),
                    advice,
                )

    def _output(self, data: np.ndarray, seed: int = 0) -> np.ndarray:
        make = assembly.make_encoder if self.kind == "encoder" else assembly.make_clusterer
        self.model = make(self.spec, "quick", n_clusters=_CLUSTERS, random_state=seed)
        contract.seed_globals(seed)
        if self.kind == "clusterer":
            return contract.fit_predict(self.model, data)
        data.flags.writeable = False
        return contract.fit_transform(self.model, [data])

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


def _is_deterministic(model: Any) -> bool:
    if isinstance(model, assembly.Assembly):
        return all(node.description.deterministic for node in model.node.walk())
    return hasattr(model, "budgets") and bool(model.deterministic)


def _check_dataset(spec: str, data_dir: Path) -> None:
    for source in find_sources(spec, Finder(Registry()), data_dir):
        first, second = (prepare(source.read(data_dir), source.options, limit=200) for _ in "12")
        _require(
            np.array_equal(first.images, second.images),
            "two loads differ: sort file lists, and seed any sampling",
        )


def _check_metric(name: str) -> None:
    from ..report.scoring import metric_function

    function, true = metric_function(name), np.arange(30) % 3
    predicted = np.arange(30) % 4 - 1
    value = float(function(true, predicted))
    _require(np.isfinite(value), "it must return a finite number, also when -1 marks noise")
    renumbered = np.where(predicted < 0, -1, 2 - predicted)
    _require(np.isclose(function(true, renumbered), value), "renumbering the clusters changed it")
