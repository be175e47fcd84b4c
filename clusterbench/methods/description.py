"""What planning needs to know about a part. Learnt in a worker, then kept under its code's hash."""

import contextlib
import inspect
import json
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import platformdirs

from ..errors import InputError
from ..files.cache import Cache
from ..files.digest import digest
from ..plugin import contract
from .building import Setup, build, chosen_params, open_settings
from .code import core_digest, inspect_code
from .fingerprint import fingerprint
from .parts import Part, default_params, params_of

_DESCRIBING = ("methods.description", "methods.building", "plugin.contract", "plugin.estimators")


@dataclass(frozen=True)
class Description:
    params: dict[str, Any]  # with defaults and the budget filled in
    takes_n_clusters: bool
    chooses_count: bool
    deterministic: bool
    outside_data: bool | str
    pinned: dict[str, Any]
    hidden_code: str  # a hash of the imports that are found only once it has changed `sys.path`
    image_size: int | None
    upscale: bool
    framing: str
    per_image: bool
    learns: bool
    inputs: list[str]
    accepts_features: bool
    takes_unseen: bool  # it has `transform`, or `predict` if it is a clusterer


def describe(part: Part, budget: str, device: str) -> Description:
    """Build the estimator, let it check its settings, and read its declarations."""
    from ..plugin.estimators import Encoder, Method

    if "random_state" in part.stage.params:
        raise InputError(f"{part}: random_state comes from the run's seed; use --seeds")
    left_open = open_settings(part)
    estimator = build(part, Setup(budget, n_clusters=2, random_state=0, device=device))
    params = {**default_params(estimator.__class__), **params_of(estimator)}
    params |= chosen_params(part, budget)
    params = {k: v for k, v in params.items() if k not in left_open and v is not inspect._empty}
    pinned = {}
    try:
        if isinstance(estimator, Method):
            estimator.check()
            for name, value in (pinned := estimator.pinned()).items():
                setattr(estimator, name, value)
        elif hasattr(estimator, "_parameter_constraints"):
            estimator._validate_params()
    except ValueError as error:
        raise InputError(f"{part}: {error}") from error

    def declared(name: str, default: Any) -> Any:
        return contract.declared(estimator, name, default)

    if declared("framing", "stretch") not in ("stretch", "crop"):
        raise InputError(f"{part}: framing must be 'stretch' or 'crop'")
    hidden = inspect_code(*part.code.unfound)
    is_encoder, per_image = part.kind == "encoder", contract.is_per_image(estimator)
    fits = [getattr(type(estimator), verb, None) for verb in ("fit", "fit_transform")]
    return Description(
        params=json.loads(json.dumps(params, default=fingerprint)),
        takes_n_clusters="n_clusters" in left_open,
        chooses_count=bool(declared("chooses_count", False)),
        deterministic=bool(declared("deterministic", False)),
        outside_data=declared("outside_data", False),
        pinned=pinned,
        hidden_code=hidden.digest if hidden.modules else "",
        image_size=declared("image_size", None),
        upscale=declared("upscale", True),
        framing=declared("framing", "stretch"),
        per_image=per_image,
        learns=not per_image and fits != [Encoder.fit, Encoder.fit_transform],
        inputs=contract.declared_inputs(estimator),
        accepts_features=declared("accepts_features", is_encoder),
        takes_unseen=hasattr(estimator, "transform" if is_encoder else "predict"),
    )


class Descriptions:
    """Descriptions by part, asking a worker only for those that this user has not seen before.

    They name code to run, so they live in the user's own cache and never in a results folder.
    """

    def __init__(self, ask: Callable[[Part], Description], budget: str, device: str) -> None:
        self._ask, self._device = ask, device
        self._context = [budget, device, sys.prefix, core_digest(*_DESCRIBING)]
        self._disk = Cache(Path(platformdirs.user_cache_dir("clusterbench")) / "descriptions")
        self._known: dict[str, Description] = {}

    def __call__(self, part: Part) -> Description:
        key = digest(self._context, part.kind, part.identity, str(part))
        if key not in self._known:
            stored = self._disk.meta(key)
            self._known[key] = Description(**stored) if stored else self._learn(key, part)
        return self._known[key]

    def _learn(self, key: str, part: Part) -> Description:
        description = self._ask(part)
        # Outside data and GPUs can change while the code stays the same, and so can the defaults
        # of someone's own code, which may come from a file or a variable.
        is_settled = part.package == "clusterbench" or part.is_from_a_library
        if is_settled and not description.outside_data and self._device in ("auto", "cpu"):
            with contextlib.suppress(OSError):  # a read-only home costs only time
                self._disk.write_meta(key, asdict(description))
        return description
