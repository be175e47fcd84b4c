"""Calling encoders and clusterers, and holding them to their contract."""

import random
import sys
from typing import Any

import numpy as np

from ..files.mapped import writable
from .arrays import batches, flatten


class BrokenContract(ValueError):
    """A method returned something that is not features or labels."""


def seed_globals(seed: int) -> None:
    """For methods that draw from the global generators rather than from `random_state`."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def declared(estimator: Any, name: str, default: Any) -> Any:
    # Another library's `deterministic` or `image_size` parameter is not a declaration to us.
    return getattr(estimator, name, default) if hasattr(estimator, "budgets") else default


def is_per_image(estimator: Any) -> bool:
    """A subclass that fits or transforms in its own way has to declare that anew."""
    for members in (getattr(estimator, "__dict__", {}), *map(vars, type(estimator).__mro__)):
        if "per_image" in members:
            return bool(declared(estimator, "per_image", False))
        if members.keys() & {"fit", "transform", "fit_transform"}:
            break
    return False


def declared_inputs(estimator: Any) -> list[str]:
    inputs = getattr(estimator, "inputs", None)
    if inputs in ("images", ("images",), ["images"]) or _is_convolutional(estimator):
        return ["images"]
    inputs = declared(estimator, "inputs", ())
    return [inputs] if isinstance(inputs, str) else list(inputs)


def _is_convolutional(estimator: Any) -> bool:
    """Another library's clusterer that was handed a convolutional network, or its class."""

    def holds_one(value: Any) -> bool:
        if isinstance(value, tuple):
            return any(map(holds_one, value))
        if isinstance(value, type):
            return any("Conv" in cls.__name__ for cls in value.__mro__) and hasattr(
                value, "forward"
            )
        return hasattr(value, "named_modules") and any(holds_one(type(m)) for m in value.modules())

    is_foreign_clusterer = hasattr(estimator, "fit_predict") and not hasattr(estimator, "budgets")
    return is_foreign_clusterer and holds_one(tuple(getattr(estimator, "__dict__", {}).values()))


def encoder_input(estimator: Any, inputs: list[Any]) -> Any:
    """What an encoder's `fit` and `transform` receive."""
    from .estimators import Encoder

    if isinstance(estimator, Encoder):
        return inputs if estimator.inputs else inputs[0]
    return writable(flatten(inputs[0]))


def clusterer_input(estimator: Any, inputs: list[Any]) -> Any:
    """Features, or images; a list only where it declares several inputs."""
    if _is_convolutional(estimator) and not hasattr(estimator, "inputs"):
        return np.divide(inputs[0].transpose(0, 3, 1, 2), 255, dtype=np.float32, order="C")
    return writable(inputs[0]) if len(inputs) == 1 else inputs


def fit_transform(estimator: Any, inputs: list[Any]) -> np.ndarray:
    if hasattr(estimator, "fit_transform"):
        return _features(estimator.fit_transform(encoder_input(estimator, inputs)), inputs)
    estimator.fit(encoder_input(estimator, inputs))
    return transform(estimator, inputs)


def transform(estimator: Any, inputs: list[Any]) -> np.ndarray:
    return _features(estimator.transform(encoder_input(estimator, inputs)), inputs)


def fit_predict(estimator: Any, inputs: list[Any]) -> np.ndarray:
    return _labels(estimator.fit_predict(clusterer_input(estimator, inputs)), inputs, "fit_predict")


def predict(estimator: Any, inputs: list[Any]) -> np.ndarray:
    return _labels(estimator.predict(clusterer_input(estimator, inputs)), inputs, "predict")


def count_rows(inputs: list[Any]) -> int:
    return next(len(data) for data in inputs if data is not None)


def _as_array(result: Any) -> np.ndarray:
    if hasattr(result, "detach"):  # a torch tensor, perhaps on a GPU
        result = result.detach().cpu()
    return np.asarray(result.toarray() if hasattr(result, "toarray") else result)


def _labels(result: Any, inputs: list[Any], verb: str) -> np.ndarray:
    labels, count = _as_array(result), count_rows(inputs)
    if labels.shape != (count,):
        raise BrokenContract(f"{verb} returned shape {labels.shape}; expected ({count},)")
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise BrokenContract(f"{verb} returned NaN or infinite labels")
    if labels.dtype.kind not in "biuf" or (labels != labels.astype(np.int64)).any():
        raise BrokenContract(f"{verb} returned {labels.dtype} labels; expected whole numbers")
    return labels.astype(np.int64)


def _features(result: Any, inputs: list[Any]) -> np.ndarray:
    features, count = _as_array(result), count_rows(inputs)
    if features.ndim != 2 or len(features) != count or not features.size:
        raise BrokenContract(
            f"transform returned shape {features.shape}; expected ({count}, n_features)"
        )
    features = features.astype(np.float32, copy=False)
    if not all(np.isfinite(block).all() for block in batches(features)):
        raise BrokenContract("transform returned NaN or infinite features")
    return features
