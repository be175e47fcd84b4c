"""Where modules are, and which of them come from released libraries. Nothing is imported."""

import ast
import contextlib
import functools
import importlib.util
import os
import site
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

_PYTHON = (sys.base_prefix, sys.base_exec_prefix)


def see_current_folder() -> None:
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    importlib.invalidate_caches()  # a file may have been written since the last import


def search_folders(package: str) -> list[Path]:
    """The folders that hold a top-level module or package; none if there is no such thing."""
    try:
        spec = importlib.util.find_spec(package)
    except ValueError:  # made in memory
        return []
    if spec and spec.submodule_search_locations:
        return [Path(folder) for folder in spec.submodule_search_locations]
    return (
        [Path(spec.origin).parent / package] if spec and spec.has_location and spec.origin else []
    )


def locate(module: str, folders: list[Path]) -> Path | None:
    stems = [folder.joinpath(*module.split(".")[1:]) for folder in folders]
    endings = ("/__init__.py", *EXTENSION_SUFFIXES, ".py")
    candidates = (f"{stem}{ending}" for stem in stems for ending in endings)
    return next(map(Path, filter(os.path.isfile, candidates)), None)


def is_released(package: str, folders: list[Path]) -> bool:
    """Installed from an index, as against someone's own folder, repository or build."""
    if package in sys.stdlib_module_names and any(map(folders[0].is_relative_to, _PYTHON)):
        return True
    sites = site_folders()
    return all(str(f.parent) in sites for f in folders) and package not in _installed_directly()


def site_folders() -> list[str]:
    return [*site.getsitepackages(), site.getusersitepackages()]


@functools.cache
def _installed_directly() -> set[str]:
    names = set()
    for folder in site_folders():
        for note in Path(folder).glob("*.dist-info/direct_url.json"):
            with contextlib.suppress(OSError):
                # Conda's packages keep the note of the machine that built them.
                if "conda" not in note.with_name("INSTALLER").read_text():
                    lines = note.with_name("RECORD").read_text(errors="replace").splitlines()
                    names |= {line.partition("/")[0].partition(".")[0] for line in lines}
    return names


def first_doc_line(target: str) -> str:
    """The first line of the docstring of `module:Name`."""
    module, _, name = target.partition(":")
    with contextlib.suppress(ImportError, SyntaxError, ValueError):
        file = locate(module, search_folders(module.partition(".")[0]))
        for node in ast.parse(file.read_bytes() if file else "").body:
            if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == name:
                return (ast.get_docstring(node) or "").partition("\n")[0]
    return ""
