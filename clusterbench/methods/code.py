"""All the code behind a module, found and hashed without importing it."""

import contextlib
import functools
import importlib.util
import os
import pkgutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..files.digest import digest
from .packages import is_released, locate, search_folders
from .syntax import read_syntax

_CORE = __name__.partition(".")[0]


@dataclass(frozen=True)
class Code:
    digest: str
    modules: tuple[tuple[str, str], ...]  # each module that counts, with its own hash
    libraries: frozenset[str]  # the top-level names that they import
    direct: frozenset[str]  # those that the first module imports itself
    unfound: frozenset[str] = frozenset()  # imports that may need a change to `sys.path` first


def inspect_code(*roots: str, own_package: str = "") -> Code:
    """Hash modules with all that they import, however indirectly, from outside released libraries.

    `own_package` counts even if it is released.
    """
    walk = _Walk(own_package)
    if own_package and not walk.folders(own_package):
        raise ModuleNotFoundError(f"No module named '{own_package}'")
    walk.follow(list(roots))
    modules, unfound = tuple(sorted(walk.hashes.items())), frozenset(walk.unfound)
    walk.follow_path_additions()
    direct = (name for root in roots for name in (root, *walk.imports.get(root, ())))
    libraries = frozenset(map(_package, walk.seen))
    return Code(
        digest(sorted(walk.hashes.items())),
        modules,
        libraries,
        frozenset(map(_package, direct)),
        unfound,
    )


class _Walk:
    def __init__(self, own_package: str) -> None:
        self.own_package, self.folders = own_package, functools.cache(search_folders)
        self.seen: set[str] = set()
        self.unfound: set[str] = set()
        self.hashes: dict[str, str] = {}
        self.imports: dict[str, list[str]] = {}
        self._added: dict[Path, None] = {}  # folders that the code may put on `sys.path`

    def follow(self, pending: list[str]) -> None:
        while pending:
            if (name := pending.pop()) not in self.seen:
                self.seen.add(name)
                pending += self._visit(name)

    def follow_path_additions(self) -> None:
        usual = self.folders
        self.folders = functools.cache(
            lambda package: usual(package) or [folder / package for folder in self._added]
        )
        self.seen -= self.unfound
        self.follow(list(self.unfound) if self._added else [])
        self.seen |= self.unfound

    def _visit(self, name: str) -> list[str]:
        package = _package(name)
        if package in ("", "__main__") or (package == _CORE and self.own_package != _CORE):
            return []
        if not (folders := self.folders(package)):
            self.unfound.update([name] * (package not in sys.stdlib_module_names))
            return []
        is_library = is_released(package, folders)
        if is_library and package != self.own_package:
            return []
        if name.endswith(".*"):
            inside = [folder.joinpath(*name.split(".")[1:-1]) for folder in folders]
            return [name[:-2], *([] if is_library else _modules_in(inside, name[:-1]))]
        file = locate(name, folders)
        if not file or (is_library and file.suffix != ".py"):
            return []
        syntax = read_syntax(file)
        self.hashes[name] = syntax.digest
        # The packages above it are run too. What they import is for their other modules.
        for above in _packages_above(name):
            if init := locate(above, folders):
                self.hashes[above] = read_syntax(init).digest
        for text in syntax.path_additions:
            bases = Path.cwd(), file.parent, file.parent.parent
            self._added |= dict.fromkeys(base / text for base in bases)
        parent = name if file.stem == "__init__" else name.rpartition(".")[0]
        self.imports[name] = list(_absolute(syntax.imports, parent))
        if "*" in syntax.imports and not is_library:
            return self.imports[name] + _modules_in([file.parent], f"{parent}." * bool(parent))
        return self.imports[name]


def _package(name: str) -> str:
    return name.partition(".")[0]


def _packages_above(name: str) -> Iterator[str]:
    while name := name.rpartition(".")[0]:
        yield name


def _modules_in(folders: list[Path], prefix: str) -> list[str]:
    found = pkgutil.iter_modules(list(map(str, folders)), prefix)
    return [module.name + ".*" * module.ispkg for module in found]


def _absolute(names: list[str], parent: str) -> Iterator[str]:
    for name in names:
        with contextlib.suppress(ImportError):
            yield from [importlib.util.resolve_name(name, parent)] * (name != "*")


def code_of(module: str) -> Code:
    return inspect_code(module, own_package=module.partition(".")[0])


@functools.cache
def core_digest(*modules: str) -> str:
    """A hash of just these modules of ours, for the keys of what they compute."""
    folder = Path(__file__).parent.parent
    return digest(
        [read_syntax(folder / f"{module.replace('.', '/')}.py").digest for module in modules]
    )


def files_of(code: Code) -> dict[str, Path | None]:
    """Where this process would find each module."""
    folders = functools.cache(search_folders)
    return {name: locate(name, folders(name.partition(".")[0])) for name, _ in code.modules}


def is_same_here(code: Code) -> bool:
    files = files_of(code)
    return all(
        (file := files[name]) and read_syntax(file).digest == known for name, known in code.modules
    )


def drop_doubtful_bytecode(code: Code) -> None:
    """Python takes a file for unchanged if it is edited within a second and keeps its size."""
    for file in filter(None, files_of(code).values()):
        with contextlib.suppress(OSError):
            bytecode = importlib.util.cache_from_source(str(file))
            if os.stat(bytecode).st_mtime < file.stat().st_mtime + 1:
                os.unlink(bytecode)
