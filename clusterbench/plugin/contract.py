"""Calling encoders and clusterers, and holding them to their contract."""

import random
import sys
from typing import Any

import numpy as np

from .arrays import batches, flatten


class BrokenContract(ValueError):
    """A method returned something that is not features or labels."""


def seed_globals(seed: int) -> None:
    """For methods that draw from the global generators rather than from `random_state`."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def arguments(estimator: Any, inputs: list[Any]) -> Any:
    """What an encoder's `fit` and `transform` receive."""
    from .estimators import Encoder

    if isinstance(estimator, Encoder):
        return inputs if estimator.inputs else inputs[0]
    return _own_copy(flatten(inputs[0]))


def fit_transform(estimator: Any, inputs: list[Any]) -> np.ndarray:
    if hasattr(estimator, "fit_transform"):
        return _features(estimator.fit_transform(arguments(estimator, inputs)), inputs)
    estimator.fit(arguments(estimator, inputs))
    return transform(estimator, inputs)


def transform(estimator: Any, inputs: list[Any]) -> np.ndarray:
    return _features(estimator.transform(arguments(estimator, inputs)), inputs)


def fit_predict(estimator: Any, features: np.ndarray) -> np.ndarray:
    labels = np.asarray(estimator.fit_predict(_own_copy(features)))
    if labels.shape != (len(features),):
        raise BrokenContract(
            f"fit_predict returned shape {labels.shape}; expected ({len(features)},)"
        )
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise BrokenContract("fit_predict returned NaN or infinite labels")
    if labels.dtype.kind not in "biuf" or (labels != labels.astype(np.int64)).any():
        raise BrokenContract(f"fit_predict returned {labels.dtype} labels; expected whole numbers")
    return labels.astype(np.int64)


def _own_copy(array: np.ndarray) -> np.ndarray:
    """Much compiled code refuses read-only arrays. A copy-on-write map costs nothing until used."""
    mapped = array.base
    if isinstance(mapped, np.memmap) and mapped.filename and mapped.shape == array.shape:
        return np.asarray(np.load(mapped.filename, mmap_mode="c"))
    return array


def _features(result: Any, inputs: list[Any]) -> np.ndarray:
    count = next(len(data) for data in inputs if data is not None)
    features = np.asarray(result.toarray() if hasattr(result, "toarray") else result)
    if features.ndim != 2 or len(features) != count or not features.size:
        raise BrokenContract(
            f"transform returned shape {features.shape}; expected ({count}, n_features)"
        )
    features = features.astype(np.float32, copy=False)
    if not all(np.isfinite(block).all() for block in batches(features)):
        raise BrokenContract("transform returned NaN or infinite features")
    return features
