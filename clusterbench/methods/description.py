"""What planning needs to know about a part. Learnt in a worker, then kept under its source hash."""

import contextlib
import json
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import platformdirs

from ..errors import InputError
from ..files.cache import Cache
from . import parts
from .code import inspect_source
from .fingerprint import digest, fingerprint


@dataclass(frozen=True)
class Description:
    params: dict[str, Any]  # with defaults and the budget filled in
    takes_n_clusters: bool
    deterministic: bool
    outside_data: bool | str
    image_size: int | None
    upscale: bool
    inputs: list[str]
    accepts_features: bool
    can_transform: bool


def describe(part: parts.Part, budget: str, device: str) -> Description:
    """Build the estimator, let it check its settings, and read its declarations."""
    from ..plugin.estimators import Method

    if "random_state" in part.stage.params:
        raise InputError(f"{part}: random_state comes from the run's seed; use --seeds")
    left_open = parts.open_settings(part)
    estimator = parts.build(part, budget, device=device, n_clusters=2, random_state=0)
    try:
        if isinstance(estimator, Method):
            estimator.check()
        elif hasattr(estimator, "_parameter_constraints"):
            estimator._validate_params()
    except ValueError as error:
        raise InputError(f"{part}: {error}") from error
    resolved = estimator.get_params(deep=False) if isinstance(estimator, Method) else {}
    params = {k: v for k, v in {**part.stage.params, **resolved}.items() if k not in left_open}
    return Description(
        params=json.loads(json.dumps(params, default=fingerprint)),
        takes_n_clusters="n_clusters" in left_open,
        deterministic=_declared(estimator, "deterministic", False),
        outside_data=_declared(estimator, "outside_data", False),
        image_size=_declared(estimator, "image_size", None),
        upscale=_declared(estimator, "upscale", True),
        inputs=list(_declared(estimator, "inputs", ())),
        accepts_features=_declared(estimator, "accepts_features", True),
        can_transform=hasattr(estimator, "transform"),
    )


def _declared(estimator: Any, name: str, default: Any) -> Any:
    # Another library's `deterministic` or `image_size` parameter is not a declaration to us.
    return getattr(estimator, name, default) if hasattr(estimator, "budgets") else default


class Descriptions:
    """Descriptions by part, asking a worker only for those that this user has not seen before.

    They name code to run, so they live in the user's own cache and never in a results folder.
    """

    def __init__(self, ask: Callable[[parts.Part], Description], budget: str, device: str) -> None:
        self._ask = ask
        self._context = [budget, device, sys.prefix, inspect_source(__name__).digest]
        self._disk = Cache(Path(platformdirs.user_cache_dir("clusterbench")) / "descriptions")
        self._known: dict[str, Description] = {}

    def __call__(self, part: parts.Part) -> Description:
        key = digest(self._context, part.kind, part.code, str(part))
        if key not in self._known:
            stored = self._disk.meta(key)
            self._known[key] = Description(**stored) if stored else self._learn(key, part)
        return self._known[key]

    def _learn(self, key: str, part: parts.Part) -> Description:
        description = self._ask(part)
        # Outside data and GPUs can change while the source stays the same.
        is_lasting = not description.outside_data and self._context[1] in ("auto", "cpu")
        if is_lasting:
            with contextlib.suppress(OSError):  # a read-only home costs only time
                self._disk.write_meta(key, asdict(description))
        return description
