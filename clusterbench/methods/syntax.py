"""What one source file says and imports. Comments, docstrings and layout make no difference."""

import ast
import contextlib
import functools
import hashlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import platformdirs

from ..files.cache import Cache
from ..files.digest import digest


@dataclass(frozen=True)
class Syntax:
    digest: str
    imports: list[str]  # `a.*` is any module of `a`, and `*` any module beside this one
    path_additions: list[str]  # the text in calls that change `sys.path`


def read_syntax(file: Path) -> Syntax:
    content = file.read_bytes()
    key = hashlib.sha256(content).hexdigest()[:20]
    if file.name.endswith(tuple(EXTENSION_SUFFIXES)):
        return Syntax(key, [], [])
    # Parsing a package the size of scikit-learn takes seconds, so it is done once for each user.
    memory = Cache(Path(platformdirs.user_cache_dir("clusterbench")) / "syntax")
    key = digest(key, _parser_digest())
    if (known := memory.meta(key)) is None:
        tree = _without_prose(ast.parse(content, str(file)))
        known = digest(ast.unparse(tree)), sorted(set(_imports(tree))), list(_path_additions(tree))
        with contextlib.suppress(OSError):  # a read-only home costs only time
            memory.write_meta(key, known)
    return Syntax(*known)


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
                yield from (alias.name for alias in names)
                yield from (alias.name.partition(".")[0] for alias in names if not alias.asname)
            case ast.ImportFrom(module, names, level):
                base = "." * level + (module or "")
                yield base
                yield from (base + "." * bool(module) + alias.name for alias in names)
            case ast.Call(
                ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
                [name, *others],
                keywords,
            ):
                anchors = [*others, *(keyword.value for keyword in keywords)]
                package = next(iter(_texts(anchors[0])), "") if anchors else ""
                pattern = _pattern(name)
                yield package + pattern if pattern.startswith(".") else pattern


def _pattern(name: ast.expr) -> str:
    """For a name that is worked out as the code runs: all that it could be."""
    if isinstance(name, ast.Constant):
        return str(name.value)
    start = name
    while isinstance(start, ast.JoinedStr | ast.BinOp):
        start = start.values[0] if isinstance(start, ast.JoinedStr) else start.left
    package, dot, _ = str(start.value if isinstance(start, ast.Constant) else "").rpartition(".")
    return f"{package}{dot}*"


def _path_additions(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and isinstance(call := node.func, ast.Attribute):
            is_path = isinstance(call.value, ast.Attribute) and call.value.attr == "path"
            if is_path and call.attr in ("insert", "append"):
                yield "/".join(_texts(node))


def _texts(tree: ast.AST) -> list[str]:
    constants = [node for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    constants.sort(key=lambda node: (node.lineno, node.col_offset))
    return [node.value for node in constants if isinstance(node.value, str)]
