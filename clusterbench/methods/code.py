"""A plugin's source code, found and hashed without importing it."""

import ast
import contextlib
import hashlib
import importlib.util
import os
import re
import site
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# Parsing only these statements is what makes hashing a package the size of scikit-learn quick.
_IMPORT = re.compile(
    r"(?:^|[:;])[ \t]*(from[ \t]+\S+[ \t]+import[ \t]*(?:\([^)]*\)|(?:.*\\\n)*.*)|import[ \t]+.*)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Source:
    digest: str
    libraries: frozenset[str]  # the top-level names that it imports


def see_current_folder() -> None:
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())


def inspect_source(module: str) -> Source:
    """Hash a module with everything that it imports, however indirectly, from its own package."""
    package = module.partition(".")[0]
    roots, has_siblings = _search_path(package)
    seen: set[str] = set()
    digests, pending = {}, [module]
    while pending:
        name = pending.pop()
        if name in seen:
            continue
        seen.add(name)
        is_own = has_siblings or name.partition(".")[0] == package
        if is_own and (file := _locate(name, roots)):
            content = file.read_bytes().replace(b"\r\n", b"\n")
            digests[name] = hashlib.sha256(content).hexdigest()
            parent = name if file.stem == "__init__" else name.rpartition(".")[0]
            pending.extend(_imports(content.decode(errors="replace"), parent))
    return Source(
        hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()[:16],
        frozenset(name.partition(".")[0] for name in seen),
    )


def first_doc_line(target: str) -> str:
    """The first line of the docstring of `module:Name`."""
    module, _, name = target.partition(":")
    with contextlib.suppress(ImportError, SyntaxError):
        file = _locate(module, _search_path(module.partition(".")[0])[0])
        for node in ast.parse(file.read_bytes() if file else "").body:
            if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == name:
                return (ast.get_docstring(node) or "").partition("\n")[0]
    return ""


def _search_path(package: str) -> tuple[list[Path], bool]:
    """The folders that hold `package`, and whether the modules beside it count as its own."""
    spec = importlib.util.find_spec(package)
    if spec is None:
        raise ModuleNotFoundError(f"No module named '{package}'")
    if spec.submodule_search_locations:
        return [Path(folder).parent for folder in spec.submodule_search_locations], False
    folder = Path(spec.origin or "").parent
    return [folder], str(folder) not in [*site.getsitepackages(), site.getusersitepackages()]


def _locate(module: str, roots: list[Path]) -> Path | None:
    stems = [root.joinpath(*module.split(".")) for root in roots]
    candidates = (file for stem in stems for file in (stem / "__init__.py", Path(f"{stem}.py")))
    return next((file for file in candidates if file.is_file()), None)


def _imports(text: str, parent: str) -> Iterator[str]:
    for statement in _IMPORT.findall(re.sub(r"#.*", "", text)):
        with contextlib.suppress(SyntaxError, ImportError):  # prose that only looks like an import
            for node in ast.parse(statement).body:
                if isinstance(node, ast.Import):
                    yield from (alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom):
                    relative = "." * node.level + (node.module or "")
                    base = importlib.util.resolve_name(relative, parent)
                    yield base
                    yield from (f"{base}.{alias.name}" for alias in node.names)
