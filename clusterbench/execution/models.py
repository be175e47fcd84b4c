"""Fitted methods, kept in the cache and ready for new images.

They are pickles, and so code. Each is signed with a key that only this user has, and one with
another signature is not opened unless the user says so.
"""

import contextlib
import functools
import hmac
import os
import pickle
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from ..data.decode import Files
from ..data.frames import Conversion
from ..data.intake import Intake
from ..errors import InputError
from ..files.atomic import atomic
from ..files.cache import Cache
from ..files.locks import locked
from ..methods.building import Setup, build
from ..methods.code import is_same_here
from ..methods.packages import see_current_folder
from ..methods.parts import Part
from ..plugin import contract

_SIGNATURE_BYTES = 32


@dataclass(frozen=True)
class Blueprint:
    key: str  # the step's
    part: Part
    setup: Setup
    inputs: list[str | Intake | None]  # other models' keys; None for a clustering
    signing_key: bytes = field(repr=False)  # for this one model, so that it may go to a worker


def signing_key(key: str) -> bytes:
    return hmac.digest(
        _secret(platformdirs.user_config_dir("clusterbench")), key.encode(), "sha256"
    )


@functools.cache
def _secret(folder: str) -> bytes:
    path, secret = Path(folder, "signing-key"), secrets.token_bytes(32)
    with contextlib.suppress(OSError):  # with a read-only home, models last as long as we do
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with locked(path.with_suffix(".lock")):
                if not path.exists():
                    with atomic(path) as file:
                        os.chmod(file.name, 0o600)
                        file.write(secret)
        secret = path.read_bytes()
    return secret


def save_model(cache: Cache, blueprint: Blueprint, estimator: Any) -> list[str]:
    """With no estimator, it is built anew when it is needed. Returns the files written."""
    import cloudpickle

    path = cache.root / f"{blueprint.key}.model"
    try:
        state = None if estimator is None else cloudpickle.dumps(estimator)
    except Exception:  # it holds a lock, a file or the like: the run itself is none the worse
        path.unlink(missing_ok=True)
        return []
    content = pickle.dumps((blueprint.part, blueprint.setup, blueprint.inputs, state))
    with atomic(path) as file:
        file.write(hmac.digest(blueprint.signing_key, content, "sha256"))
        file.write(content)
    return [path.name]


class Model:
    """A fitted encoder or end-to-end method, with all that feeds it.

    It takes arrays, lists of files or a folder, and prepares them as the run did its own.
    Any other attribute is the `estimator`'s.
    """

    def __init__(
        self,
        cache: Cache,
        key: str,
        trust: bool = False,
        conversion: Conversion | None = None,
        feature_names: Sequence[str] = (),
    ) -> None:
        """The last two are the data set's, which may share its pixels with an earlier one."""
        try:
            content = memoryview((cache.root / f"{key}.model").read_bytes())
        except FileNotFoundError:
            raise InputError(
                f"the fitted model is not in {cache.root}: the cache was deleted, or the method "
                "cannot be pickled. Use `clusterbench remove` on the run, and run it again"
            ) from None
        signature, content = content[:_SIGNATURE_BYTES], content[_SIGNATURE_BYTES:]
        expected = hmac.digest(signing_key(key), content, "sha256")
        if not (trust or hmac.compare_digest(signature, expected)):
            raise InputError(
                f"the model in {cache.root} is damaged, or was not made by this user on this "
                "machine. Opening it runs its maker's code: pass trust=True if you accept that"
            )
        self._part, self._setup, inputs, self._state = pickle.loads(content)
        see_current_folder()
        if not is_same_here(self._part.code):
            raise InputError(f"the code of '{self._part}' is missing, or has changed since the run")
        self._inputs = [Model(cache, i, trust) if isinstance(i, str) else i for i in inputs]
        self._conversion, self._feature_names = conversion, feature_names
        self.key, self.signature = key, signature.hex()

    @functools.cached_property
    def estimator(self) -> Any:
        return build(self._part, self._setup) if self._state is None else pickle.loads(self._state)

    def lineage(self) -> list[str]:
        """Its key, and those of the models that feed it."""
        return [self.key, *(k for i in self._inputs if isinstance(i, Model) for k in i.lineage())]

    def transform(self, images: Any) -> np.ndarray:
        """The features of new images."""
        return self._apply(images, "transform")

    def predict(self, images: Any) -> np.ndarray:
        """The clusters of new images, for an end-to-end method."""
        return self._apply(images, "predict")

    def encode_block(self, block: Files | np.ndarray, verb: str = "transform") -> np.ndarray:
        inputs = [
            source.encode_block(block)
            if isinstance(source, Model)
            else source and source.read(block)
            for source in self._inputs
        ]
        if self._state is None and not vars(self).get("_is_fitted"):
            self.estimator.fit(contract.encoder_input(self.estimator, inputs))
            self._is_fitted = True
        return getattr(contract, verb)(self.estimator, inputs)

    def _apply(self, images: Any, verb: str) -> np.ndarray:
        if not hasattr(self.estimator, verb):
            raise InputError(f"'{self._part}' has no {verb}()")
        intake = self._first_intake()
        intake = Intake(intake.frame, self._conversion or intake.conversion)
        blocks = intake.blocks(images, self._feature_names)
        return np.concatenate([self.encode_block(block, verb) for block in blocks])

    def _first_intake(self) -> Intake:
        source = next(filter(None, self._inputs))
        return source._first_intake() if isinstance(source, Model) else source

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "estimator":
            raise AttributeError(name)
        return getattr(self.estimator, name)

    def __repr__(self) -> str:
        return f"Model({self._part})"
