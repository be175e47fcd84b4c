"""What a worker can be asked to do. Encoding and clustering are never told where labels are."""

import time
import uuid
from pathlib import Path
from typing import Any

import numpy as np

from ..data.source import DataSource
from ..files.cache import Cache
from ..methods import description, parts
from ..plugin import contract, journal
from ..scores import diagnostics
from .environment import describe_environment

Inputs = dict[str, list[str | None]]  # cached arrays: for `fit`, and for encoding each split
_NEARLY_FREE = 0.25


def verify(cache: Cache) -> None:
    """Nothing: every task begins by checking that its plugin is here, and the same version."""


def describe(cache: Cache, part: parts.Part, budget: str, device: str) -> description.Description:
    return description.describe(part, budget, device)


def check(cache: Cache, kind: str, spec: str, data_dir: Path) -> Any:
    from . import checks

    return checks.check(kind, spec, data_dir)


def load(cache: Cache, source: DataSource, data_dir: Path, **how: Any) -> dict[str, Any]:
    from ..data.prepare import cache_dataset

    return cache_dataset(cache, source.read(data_dir), source.options, **how)


def encode(
    cache: Cache,
    key: str,
    part: parts.Part,
    settings: dict[str, Any],
    inputs: Inputs,
    splits: list[str],
) -> list[str]:
    log, estimator = _begin(cache, key, part, settings)
    fit, test = _read(cache, inputs["fit"]), _read(cache, inputs["test"])
    if "train" in inputs:
        estimator.fit(contract.arguments(estimator, fit))
        fit_seconds = log.seconds()
        features = contract.transform(estimator, test)
    else:
        fit_seconds = 0.0
        features = contract.fit_transform(estimator, fit)
    seconds = log.seconds() - fit_seconds
    meta = {
        **_account(log),
        "fit_seconds": fit_seconds,
        "flags": diagnostics.feature_flags(features),
        "map": diagnostics.feature_map(features),
    }
    results = {"test": (features, {**meta, "seconds": seconds})}
    if "train" in inputs:
        train = _read(cache, inputs["train"])
        expected = seconds * max(len(data) for data in train if data is not None) / len(features)
        # Kept even if nothing needs it yet, when that is cheap beside training all over again.
        if "train" in splits or expected < _NEARLY_FREE * fit_seconds:
            started = time.perf_counter()
            features = contract.transform(estimator, train)
            results["train"] = features, {**meta, "seconds": time.perf_counter() - started}
    return _finish(cache, key, log, results)


def cluster(
    cache: Cache,
    key: str,
    part: parts.Part,
    settings: dict[str, Any],
    inputs: Inputs,
    splits: list[str],
    wants_silhouette: bool,
) -> list[str]:
    log, estimator = _begin(cache, key, part, settings)
    (features,) = _read(cache, inputs["fit"])
    if settings["n_clusters"] == "auto":
        curve = diagnostics.silhouette_curve(
            features, lambda k: parts.build(part, **{**settings, "n_clusters": k})
        )
        log.losses.clear()  # the candidates', not the chosen model's
        estimator.n_clusters = max(curve, key=curve.__getitem__)
        journal.note(n_clusters=estimator.n_clusters, silhouette_by_n_clusters=curve)
    labels = contract.fit_predict(estimator, features)
    meta = {**_account(log), "fit_seconds": 0.0, "seconds": log.seconds()}
    meta["flags"] = diagnostics.label_flags(labels, getattr(estimator, "n_clusters", None))
    if wants_silhouette:
        meta["silhouette"] = diagnostics.silhouette(features, labels)
    return _finish(cache, key, log, {splits[0]: (labels, meta)})


def _begin(
    cache: Cache, key: str, part: parts.Part, settings: dict[str, Any]
) -> tuple[journal.Journal, Any]:
    contract.seed_globals(settings["random_state"])
    estimator = parts.build(part, **settings)
    log = journal.current()
    log.checkpoint = cache.root / f"{key}.checkpoint"
    log.started = time.perf_counter()
    return log, estimator


def _read(cache: Cache, names: list[str | None]) -> list[Any]:
    return [cache.read(name) if name else None for name in names]


def _account(log: journal.Journal) -> dict[str, Any]:
    return {
        "attempt": uuid.uuid4().hex,
        "losses": log.loss_curves(),
        "reconstructions": log.reconstructions,
        "notes": log.notes,
        "environment": describe_environment(),
    }


def _finish(
    cache: Cache, key: str, log: journal.Journal, results: dict[str, tuple[np.ndarray, Any]]
) -> list[str]:
    for split, (array, meta) in results.items():
        cache.write(f"{key}-{split}", array, {**meta, "warnings": log.warning_texts()})
    if log.checkpoint:
        log.checkpoint.unlink(missing_ok=True)
    return [f"{key}-{split}" for split in results]
