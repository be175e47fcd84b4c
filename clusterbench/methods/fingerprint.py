"""Hashes that identify values, and live objects such as classes defined in a notebook."""

import hashlib
import io
import json
import pickle
import sys
import types
from collections.abc import Iterator
from typing import Any

from .code import inspect_source


def digest(*values: Any) -> str:
    """A short hash of JSON-like values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]


def is_importable(thing: Any) -> bool:
    """Whether another process would find this class or function under its own name."""
    module = sys.modules.get(thing.__module__)
    if thing.__module__ == "__main__" or getattr(module, "__spec__", None) is None:
        return False
    return getattr(module, thing.__qualname__, None) is thing


def fingerprint(thing: Any) -> str:
    """A hash of an object's state and code that is the same in the next Python process."""
    stream = io.BytesIO()
    _Describer(stream).dump(thing)
    return hashlib.sha256(stream.getvalue()).hexdigest()[:16]


class _Describer(pickle.Pickler):
    """Writes code by what it does, leaving out line numbers and cell names. Never read back."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.seen: dict[int, int] = {}

    def persistent_id(self, thing: Any) -> Any:
        # As bytes, text escapes pickle's memo, which tells equal strings apart by their identity.
        if type(thing) is str:
            return bytearray(thing.encode(errors="replace"))
        if isinstance(thing, set | frozenset):
            return sorted(map(repr, thing))
        if isinstance(thing, types.ModuleType):
            return [thing.__name__]
        if isinstance(thing, types.CodeType):
            return [thing.co_code, thing.co_consts, thing.co_names]
        if isinstance(thing, staticmethod | classmethod):
            return [thing.__func__]
        if isinstance(thing, property):
            return [thing.fget]
        if not isinstance(thing, type | types.FunctionType):
            return None
        if id(thing) in self.seen:
            return self.seen[id(thing)]
        self.seen[id(thing)] = len(self.seen)
        return [thing.__qualname__, self._definition(thing)]

    @staticmethod
    def _definition(thing: Any) -> Any:
        if thing.__module__ != "__main__" and is_importable(thing):
            is_method = any(hasattr(thing, verb) for verb in ("fit", "fit_predict"))
            is_plugin = is_method and thing.__module__.partition(".")[0] != "clusterbench"
            return inspect_source(thing.__module__).digest if is_plugin else thing.__module__
        if isinstance(thing, type):
            members = {k: v for k, v in vars(thing).items() if _is_behaviour(k, v)}
            return thing.__bases__, sorted(members.items())
        names = sorted(set(_names(thing.__code__)) & set(thing.__globals__))
        cells = [cell.cell_contents for cell in thing.__closure__ or ()]
        used = [thing.__globals__[name] for name in names]
        return thing.__code__, thing.__defaults__, thing.__kwdefaults__, cells, used


def _is_behaviour(name: str, member: Any) -> bool:
    if isinstance(member, types.FunctionType | staticmethod | classmethod | property):
        return True
    return not name.startswith(("__", "_abc", "_sklearn")) and not hasattr(member, "__get__")


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)
