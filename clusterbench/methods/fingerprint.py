"""Hashes of live objects, such as estimators and the classes of a script or notebook."""

import dis
import functools
import hashlib
import io
import pickle
import sys
import types
from collections.abc import Iterator
from typing import Any

from ..files.digest import digest
from .code import Code, code_of, inspect_code

_WRAPPERS = staticmethod | classmethod | property | functools.cached_property


def is_importable(thing: Any) -> bool:
    """Whether another process would find this class or function under its own name."""
    module = sys.modules.get(thing.__module__)
    if thing.__module__ == "__main__" or getattr(module, "__spec__", None) is None:
        return False
    return getattr(module, thing.__qualname__, None) is thing


def fingerprint(thing: Any) -> str:
    return inspect_object(thing).digest


def inspect_object(thing: Any) -> Code:
    """An object's state and code, hashed alike in the next Python process."""
    stream = io.BytesIO()
    describer = _Describer(stream)
    describer.dump(thing)
    found = [inspect_code(*describer.modules), *map(code_of, describer.method_modules)]
    modules = tuple(sorted({module for code in found for module in code.modules}))
    return Code(
        digest(hashlib.sha256(stream.getvalue()).hexdigest(), modules),
        modules,
        frozenset(name for code in found for name in code.libraries),
        frozenset(name for code in found for name in code.direct),
    )


class _Describer(pickle.Pickler):
    """Writes code by what it does, without docstrings, lines or cell names. Never read back."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.seen: dict[int, int] = {}
        self.modules: set[str] = set()
        self.method_modules: set[str] = set()  # these count even in a released library

    def persistent_id(self, thing: Any) -> Any:
        # As bytes, text escapes pickle's memo, which tells equal strings apart by their identity.
        if type(thing) is str:
            return bytearray(thing.encode(errors="replace"))
        if isinstance(thing, set | frozenset):
            return sorted(map(repr, thing))
        if isinstance(thing, types.ModuleType):
            self.modules.add(thing.__name__)
            return [thing.__name__]
        if isinstance(thing, types.CodeType):
            return [thing.co_varnames, thing.co_argcount, list(self._instructions(thing))]
        if isinstance(thing, _WRAPPERS):
            return [getattr(thing, name, None) for name in ("__func__", "fget", "fset", "func")]
        if isinstance(thing, type | types.FunctionType):
            if id(thing) in self.seen:
                return self.seen[id(thing)]
            self.seen[id(thing)] = len(self.seen)
            return [thing.__qualname__, self._definition(thing)]
        if hasattr(type(thing), "cache_info"):  # functools.cache, which pickles as its name alone
            return [thing.__wrapped__]
        return None

    def _definition(self, thing: Any) -> Any:
        if is_importable(thing):
            is_method = any(hasattr(thing, verb) for verb in ("fit", "fit_predict"))
            is_plugin = is_method and thing.__module__.partition(".")[0] != "clusterbench"
            (self.method_modules if is_plugin else self.modules).add(thing.__module__)
            return thing.__module__
        if isinstance(thing, type):
            members = {k: v for k, v in vars(thing).items() if _is_behaviour(k, v)}
            return thing.__bases__, sorted(members.items())
        names = set(_names(thing.__code__))
        cells = [cell.cell_contents for cell in thing.__closure__ or ()]
        used = [thing.__globals__[name] for name in sorted(names & set(thing.__globals__))]
        for module in used + cells:
            if isinstance(module, types.ModuleType):
                self.modules.update(_submodules(module.__name__, names))
        return thing.__code__, thing.__defaults__, thing.__kwdefaults__, cells, used

    def _instructions(self, code: types.CodeType) -> Iterator[list[Any]]:
        module = ""
        for instruction in dis.get_instructions(code):
            if instruction.opname == "IMPORT_NAME":
                self.modules.add(module := instruction.argval)
            elif instruction.opname == "IMPORT_FROM":
                self.modules.add(f"{module}.{instruction.argval}")
            yield [instruction.opname, instruction.argval]


def _submodules(module: str, names: set[str]) -> Iterator[str]:
    for name in names:
        if (inner := f"{module}.{name}") in sys.modules:
            yield from (inner, *_submodules(inner, names))


def _is_behaviour(name: str, member: Any) -> bool:
    if isinstance(member, types.FunctionType | _WRAPPERS) or hasattr(member, "cache_info"):
        return True
    return not name.startswith(("__", "_abc", "_sklearn")) and not hasattr(member, "__get__")


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)
