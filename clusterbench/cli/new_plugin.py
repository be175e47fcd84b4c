import os
import re
import shlex
import string
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError, unknown
from .arguments import option

_FILES = {
    "pyproject.toml.in": "pyproject.toml",
    "hooks.py.in": "{module}/__init__.py",
    "{kind}.py.in": "{module}/{kind}.py",
    "test_{kind}.py.in": "tests/test_{module}.py",
}
# Under what it is offered, and how to try it.
_KINDS = {
    "encoder": ("encoder", "run --encoders raw,{}"),
    "clusterer": ("clusterer", "run --encoders raw --clusterers kmeans,{}"),
    "method": ("clusterer", "run --methods raw/kmeans,{}"),
    "dataset": ("dataset", "run --encoders raw,hog --datasets {}"),
    "metric": ("metric", "report --metrics acc,{}"),
}


def new_plugin(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The new plugin's name.")],
    kind: Annotated[
        str, option("|".join(_KINDS), "A method is end-to-end. Default: encoder.")
    ] = "encoder",
) -> None:
    """Write a working plugin package, with a test, into the folder NAME."""
    from ..methods.registry import Registry

    kind = "method" if kind == "end-to-end" else kind
    if kind not in _KINDS:
        raise unknown("--kind", kind, _KINDS)
    offered_as, trial = _KINDS[kind]
    folder = Path(name)
    name = folder.name
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise InputError(
            f"'{name}' cannot name a plugin: use letters, digits, - and _, as in my-method"
        )
    if name in Registry().offers[offered_as]:
        raise InputError(f"the {offered_as} '{name}' exists already")
    if folder.exists():
        raise InputError(f"{folder} exists already")
    words = re.split("[-_]", name)
    values = {
        "name": name,
        "module": "_".join(["clusterbench", *words]).lower(),
        "package": "-".join(["clusterbench", *words]).lower(),
        "class_name": "".join(word.capitalize() for word in words) + kind.capitalize(),
        "kind": kind,
        "hook": f"{offered_as}s",
    }
    for source, target in _FILES.items():
        template = string.Template(
            (Path(__file__).parent / "template" / source.format(**values)).read_text()
        )
        path = folder / target.format(**values)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(template.substitute(values))
    print(
        f"Written to {folder}. Edit {folder / values['module'] / kind}.py, then:\n\n"
        f"    pip install -e {shlex.quote(os.path.join('.', folder))}\n"
        f"    clusterbench check-plugin {name}\n"
        f"    clusterbench {trial.format(name)}"
    )
