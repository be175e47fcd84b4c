"""Encoding and clustering, as a worker does them. It is never told where labels are."""

import dataclasses
import importlib
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.decode import Files, pixels_of
from ..data.frames import Frame
from ..data.snapshot import Split
from ..errors import InputError
from ..files.cache import Cache
from ..methods import fitting
from ..methods.building import Setup, build
from ..methods.parts import Part
from ..plugin import contract, journal
from ..scores import flags, label_free
from .accounts import Account
from .models import Blueprint, Model, save_model
from .tasks import Action, Written

_NEARLY_FREE = 0.25
_ready: dict[str, tuple[Any, Account]] = {}  # the last encoder that worked on blocks


@dataclass(frozen=True)
class StepAction(Action):
    blueprint: Blueprint
    outside_data: bool | str
    fit_inputs: list[str]  # cached arrays
    inputs: dict[Split, list[str | None]]  # the same, for each split that it may be applied to
    splits: list[Split]  # those that are wanted

    def begin(self, cache: Cache) -> journal.Journal:
        _seed(self.blueprint.part, self.blueprint.setup)
        log = journal.current()
        log.checkpoint = cache.root / f"{self.blueprint.key}.checkpoint"
        return log

    def end(
        self, cache: Cache, results: dict[Split, tuple[np.ndarray, Any]], model: Any
    ) -> Written:
        files = save_model(cache, self.blueprint, model) if model is not None else []
        names = [f"{self.blueprint.key}-{split}" for split in results]
        for name, (array, account) in zip(names, results.values()):
            cache.write(name, array, account)
        (cache.root / f"{self.blueprint.key}.checkpoint").unlink(missing_ok=True)
        return Written(files + Cache.file_names(names))


@dataclass(frozen=True)
class Encode(StepAction):
    copies: dict[Split, np.ndarray]  # pairs of positions that hold equal images

    def perform(self, cache: Cache) -> Written:
        log = self.begin(cache)
        estimator = _build(self.blueprint.part, self.blueprint.setup, self.outside_data)
        log.started = time.perf_counter()
        fit, test = _read(cache, self.fit_inputs), _read(cache, self.inputs["test"])
        if "train" in self.inputs:
            estimator.fit(contract.encoder_input(estimator, fit))
            fit_seconds = log.seconds()
            features = contract.transform(estimator, test)
        else:
            fit_seconds = 0.0
            features = contract.fit_transform(estimator, fit)
        encoded: dict[Split, tuple[np.ndarray, float]]
        encoded = {"test": (features, log.seconds() - fit_seconds)}
        if "train" in self.inputs:
            train = _read(cache, self.inputs["train"])
            expected = encoded["test"][1] * contract.count_rows(train) / len(features)
            # Kept even if nothing needs it yet, when that is cheap beside training all over again.
            if "train" in self.splits or expected < _NEARLY_FREE * fit_seconds:
                started = time.perf_counter()
                encoded["train"] = (
                    contract.transform(estimator, train),
                    time.perf_counter() - started,
                )
        account = Account.of(log)
        account.fit_seconds, account.flags = fit_seconds, flags.feature_flags(features)
        results = {
            split: (_with_equal_copies(array, self.copies[split]), account.plain(seconds=seconds))
            for split, (array, seconds) in encoded.items()
        }
        return self.end(cache, results, estimator)


@dataclass(frozen=True)
class Cluster(StepAction):
    is_end_to_end: bool

    def perform(self, cache: Cache) -> Written:
        log, part, setup = self.begin(cache), self.blueprint.part, self.blueprint.setup
        _build(part, setup, self.outside_data)
        log.started = time.perf_counter()
        inputs, (split,) = _read(cache, self.fit_inputs), self.splits
        unseen = _read(cache, self.inputs[split]) if self.inputs else None
        estimator, labels = fitting.cluster(part, setup, inputs, unseen)
        seconds = log.seconds()
        seen = next((data for data in unseen or inputs if data is not None and data.ndim > 1), None)
        account = Account.of(log).plain(
            seconds=seconds,
            flags=flags.label_flags(labels, getattr(estimator, "n_clusters", setup.n_clusters)),
            scores=label_free.of_clustering(seen, labels) if split == "test" else {},
        )
        return self.end(
            cache, {split: (labels, account)}, estimator if self.is_end_to_end else None
        )


@dataclass(frozen=True)
class ClusterGiven(Action):
    part: Part
    setup: Setup
    features: np.ndarray

    def perform(self, cache: Cache) -> np.ndarray:
        _seed(self.part, self.setup)
        return fitting.cluster(self.part, self.setup, [self.features])[1]


@dataclass(frozen=True)
class BlockAction(Action):
    """Returns a block's features, and its account."""

    key: str
    block: Files | np.ndarray

    def portable(self) -> Action:
        is_files = isinstance(self.block, Files)
        return dataclasses.replace(self, block=self.block.portable()) if is_files else self  # type: ignore[union-attr]


@dataclass(frozen=True)
class EncodeBlock(BlockAction):
    part: Part
    setup: Setup
    outside_data: bool | str
    frame: Frame

    def perform(self, cache: Cache) -> tuple[np.ndarray, dict[str, Any]]:
        pixels, log = pixels_of(self.block, self.frame), journal.current()
        pixels.flags.writeable = False
        _seed(self.part, self.setup)
        if self.key not in _ready:
            _ready.clear()
            estimator = _build(self.part, self.setup, self.outside_data)
            log.started = time.perf_counter()
            estimator.fit(contract.encoder_input(estimator, [pixels]))
            _ready[self.key] = (
                estimator,
                dataclasses.replace(Account.of(log), fit_seconds=log.seconds()),
            )
        (estimator, account), started = _ready[self.key], time.perf_counter()
        features = contract.transform(estimator, [pixels])
        return features, account.plain(
            seconds=time.perf_counter() - started,
            notes=account.notes | log.notes,
            warnings=list(dict.fromkeys(account.warnings + log.warning_texts())),
        )


@dataclass(frozen=True)
class ApplyModel(BlockAction):
    model: str

    def perform(self, cache: Cache) -> tuple[np.ndarray, None]:
        if self.key not in _ready:
            _ready.clear()
            # The command has checked its signature, which a worker elsewhere cannot do.
            _ready[self.key] = Model(cache, self.model, trust=True), Account.of(journal.current())
        return _ready[self.key][0].encode_block(self.block), None


def _seed(part: Part, setup: Setup) -> None:
    if "torch" in part.code.direct and "faiss" not in part.code.libraries:
        importlib.import_module("torch")  # or an import inside `fit` would find it unseeded
    contract.seed_globals(setup.random_state or 0)


def _build(part: Part, setup: Setup, outside_data: bool | str) -> Any:
    estimator = build(part, setup)
    if (
        outside_data
        and (found := contract.declared(estimator, "outside_data", False)) != outside_data
    ):
        raise InputError(f"it would use {found}, but this command started with {outside_data}")
    return estimator


def _read(cache: Cache, names: list[str] | list[str | None]) -> list[Any]:
    return [cache.read(name) if name else None for name in names]


def _with_equal_copies(features: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Matrix products round by a row's position, and some clusterers part images over that."""
    first, repeat = copies
    kept, other = features[first], features[repeat]
    gap, size = (np.abs(values).max(axis=1, initial=0) for values in (kept - other, kept))
    is_rounding = (gap > 0) & (gap <= 1e-3 * size)
    if is_rounding.any():
        features = features if features.flags.writeable else features.copy()
        features[repeat[is_rounding]] = kept[is_rounding]
    return features
