"""Source code, found and hashed without importing it. Comments and layout make no difference."""

import ast
import contextlib
import functools
import hashlib
import importlib.util
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import platformdirs

from ..files.cache import Cache
from ..files.digest import digest
from .packages import is_released, locate, search_folders

_CORE = __name__.partition(".")[0]


@dataclass(frozen=True)
class Code:
    digest: str
    modules: tuple[tuple[str, str], ...]  # each module that counts, with its own hash
    libraries: frozenset[str]  # the top-level names that they import
    unfound: frozenset[str] = frozenset()  # imports that may need a change to `sys.path` first


def inspect_code(*roots: str, own_package: str = "") -> Code:
    """Hash modules with all that they import, however indirectly, from outside released libraries.

    `own_package` counts even if it is released.
    """
    folders = functools.cache(search_folders)
    if own_package and not folders(own_package):
        raise ModuleNotFoundError(f"No module named '{own_package}'")
    seen: set[str] = set()
    hashes, unfound, pending = {}, set(), list(roots)
    while pending:
        name = pending.pop()
        package = name.partition(".")[0]
        if name in seen or not package:
            continue
        seen.add(name)
        if package != own_package and package in (_CORE, "__main__", *sys.stdlib_module_names):
            continue
        if not folders(package):
            unfound.add(name)
        elif package == own_package or not is_released(package, folders(package)):
            file = locate(name, folders(package))
            if file and (file.suffix == ".py" or not is_released(package, folders(package))):
                hashes[name], imports = _read(file)
                parent = name if file.stem == "__init__" else name.rpartition(".")[0]
                pending.extend(_absolute(imports, parent))
    modules = tuple(sorted(hashes.items()))
    libraries = frozenset(name.partition(".")[0] for name in seen)
    return Code(digest(modules), modules, libraries, frozenset(unfound))


def code_of(module: str) -> Code:
    return inspect_code(module, own_package=module.partition(".")[0])


@functools.cache
def core_digest(*modules: str) -> str:
    """A hash of just these modules of ours, for the keys of what they compute."""
    folder = Path(__file__).parent.parent
    return digest([_read(folder / f"{module.replace('.', '/')}.py")[0] for module in modules])


def files_of(code: Code) -> dict[str, Path | None]:
    """Where this process would find each module."""
    folders = functools.cache(search_folders)
    return {name: locate(name, folders(name.partition(".")[0])) for name, _ in code.modules}


def is_same_here(code: Code) -> bool:
    files = files_of(code)
    return all((file := files[name]) and _read(file)[0] == known for name, known in code.modules)


def drop_doubtful_bytecode(code: Code) -> None:
    """Python takes a file for unchanged if it is edited within a second and keeps its size."""
    for file in filter(None, files_of(code).values()):
        with contextlib.suppress(OSError):
            bytecode = importlib.util.cache_from_source(str(file))
            if os.stat(bytecode).st_mtime < file.stat().st_mtime + 1:
                os.unlink(bytecode)


def _read(file: Path) -> tuple[str, list[str]]:
    content = file.read_bytes()
    key = hashlib.sha256(content).hexdigest()[:20]
    if file.name.endswith(tuple(EXTENSION_SUFFIXES)):
        return key, []
    # Parsing a package the size of scikit-learn takes seconds, so it is done once for each user.
    memory = Cache(Path(platformdirs.user_cache_dir(_CORE)) / "syntax")
    key = digest(key, _parser_digest())
    if (known := memory.meta(key)) is None:
        tree = ast.parse(content, str(file))
        known = [digest(ast.unparse(_without_prose(tree))), sorted(set(_imports(tree)))]
        with contextlib.suppress(OSError):  # a read-only home costs only time
            memory.write_meta(key, known)
    return known[0], known[1]


@functools.cache
def _parser_digest() -> str:
    return digest(Path(__file__).read_text(encoding="utf-8"), sys.version_info[:2])


def _without_prose(tree: ast.Module) -> ast.Module:
    def does_nothing(node: ast.AST) -> bool:
        is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        return is_text or isinstance(node, ast.Pass)

    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [statement for statement in body if not does_nothing(statement)]
    return tree


def _imports(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                for alias in names:
                    yield from (alias.name, alias.name.partition(".")[0])[: 1 + (not alias.asname)]
            case ast.ImportFrom(module, names, level):
                base = "." * level + (module or "")
                yield base
                yield from (base + "." * bool(module) + alias.name for alias in names)
            case ast.Call(
                ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
                [ast.Constant(str(name)), *_],
            ):
                yield name


def _absolute(names: Iterable[str], parent: str) -> Iterator[str]:
    for name in names:
        with contextlib.suppress(ImportError):
            yield importlib.util.resolve_name(name, parent)
