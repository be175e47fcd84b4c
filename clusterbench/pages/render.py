"""Pages that are one file: they fetch nothing, and users' text in them stays text."""

import base64
import dataclasses
import io
import json
import re
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup
from PIL import Image

from ..files.text import printable


def render_page(package: str | None, template: str, **context: Any) -> str:
    """Fill in a template of `package` that extends `base.html`."""
    loader = jinja2.ChoiceLoader(
        [jinja2.PackageLoader(str(owner), ".") for owner in (package, __package__)]
    )
    environment = jinja2.Environment(
        loader=loader,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.globals["inline"] = lambda name: Markup(loader.get_source(environment, name)[0])
    environment.globals["embed"] = embed
    environment.filters["breakable"] = _breakable
    return environment.get_template(template).render(context)


def embed(name: str, value: Any) -> Markup:
    """An element from which a script gets `value` with `embedded(name)`."""
    text = json.dumps(value, separators=(",", ":"), allow_nan=False, default=_plain)
    element = Markup('<script type="application/json" id="{}">{}</script>')
    return element.format(name, Markup(text.replace("<", "\\u003c")))


def _breakable(name: str) -> Markup:
    """A long name that wraps between its parts, not inside a word."""
    return Markup("<wbr>").join(re.split(r"(?<=[/+,=])(?![\d ])|(?=\[)", printable(name)))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def picture_address(picture: Image.Image, format: str = "jpeg", **options: Any) -> str:
    """For an `src` or a CSS `url()`. The options are those of Pillow's `save`."""
    stream = io.BytesIO()
    picture.save(stream, format, **options)
    return f"data:image/{format};base64,{base64.b64encode(stream.getvalue()).decode()}"
