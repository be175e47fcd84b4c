import os
import re
import shlex
import string
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError

_FILES = {
    "pyproject.toml.in": "pyproject.toml",
    "hooks.py.in": "{module}/__init__.py",
    "encoder.py.in": "{module}/encoder.py",
    "test.py.in": "tests/test_{module}.py",
}


def new_plugin(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The new encoder's name.")],
) -> None:
    """Write a working plugin package, with a test, into the folder NAME."""
    from ..methods.registry import Registry

    folder = Path(name)
    name = folder.name
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise InputError(
            f"'{name}' cannot name a plugin: use letters, digits, - and _, as in my-method"
        )
    if name in Registry().offers["encoder"]:
        raise InputError(f"there is an encoder called '{name}' already")
    if folder.exists():
        raise InputError(f"{folder} exists already")
    words = re.split("[-_]", name)
    values = {
        "name": name,
        "module": "_".join(["clusterbench", *words]).lower(),
        "package": "-".join(["clusterbench", *words]).lower(),
        "class_name": "".join(word.capitalize() for word in words) + "Encoder",
    }
    for source, target in _FILES.items():
        template = string.Template((Path(__file__).parent / "template" / source).read_text())
        path = folder / target.format(**values)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(template.substitute(values))
    print(
        f"Written to {folder}. Edit {folder / values['module'] / 'encoder.py'}, then:\n\n"
        f"    pip install -e {shlex.quote(os.path.join('.', folder))}\n"
        f"    clusterbench check-plugin {name}\n"
        f"    clusterbench run --encoders raw,{name}"
    )
